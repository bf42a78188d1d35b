/* Serves E2B's SDKs by translating their requests onto operations. docs/e2b.md says how far. */
#pragma once

#include "common/http.h"

/* Both suspend, and give false for a request that is not theirs. This one is for the hosts
 * {port}-{sandbox}, as far as they are more than a tunnel. */
bool e2b_answer_host(struct http_exchange *exchange);
/* This one is for the API's own host. */
bool e2b_answer(struct http_exchange *exchange);
