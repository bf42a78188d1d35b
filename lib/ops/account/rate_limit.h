/* Each organization's requests a minute, over all gateways; or in this one while Redis is down. */
#pragma once

#include "store/account.h"

/* Counts one request, or refuses it with a 429. May suspend. */
MUST_CHECK int rate_limit_admit(const struct api_key *caller, struct error *err);
