/* Compares the runtime's pods with their rows: ends sandboxes whose pod died, and removes pods that
 * have no row. */
#pragma once

#include "common/error.h"

/* Suspends. */
MUST_CHECK int reconcile_sweep(struct error *err);
