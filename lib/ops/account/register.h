/* New organizations. */
#pragma once

#include "common/error.h"

/* Makes the admin organization for BOOTSTRAP_API_KEY, unless that was done before. Suspends. */
MUST_CHECK int register_bootstrap(struct error *err);
