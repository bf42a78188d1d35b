/* URLs of /files that an SDK has signed with its pass. */
#pragma once

#include "common/http.h"
#include "store/ticket.h"

/* `sandbox_id` is NULL if the request names none. The grant lives as long as the exchange.
 * Suspends. */
MUST_CHECK int signed_url_find_grant(struct http_exchange *exchange, const char *sandbox_id,
                                     const struct ticket_grant **ret, struct error *err);
