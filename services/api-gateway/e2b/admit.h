/* Who a request is from. Each function sets its `caller`, and suspends. */
#pragma once

#include "request.h"

#define E2B_KEY_PREFIX "e2b_"
#define E2B_TRAFFIC_HEADER "e2b-traffic-access-token"

MUST_CHECK int admit_by_key(struct e2b_request *request, struct error *err);
/* For the request's sandbox. */
MUST_CHECK int admit_by_pass(struct e2b_request *request, struct error *err);
MUST_CHECK int admit_by_either_pass(struct e2b_request *request, struct error *err);
/* By a pass, or by a URL that was signed with one, which then also tells the sandbox. */
MUST_CHECK int admit_to_files(struct e2b_request *request, struct error *err);

/* Whether the traffic pass that it shows lets it connect to the sandbox's ports. Counts no request.
 */
bool admit_to_ports(struct http_exchange *exchange, const char *sandbox_id);
