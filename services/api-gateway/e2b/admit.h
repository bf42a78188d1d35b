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

/* What its traffic pass grants, if that is the sandbox's ports; or NULL. Counts no request. */
const struct ticket_grant *admit_to_ports(struct http_exchange *exchange, const char *sandbox_id);
/* Fails only if that right is known to be lost, and not for an outage. */
MUST_CHECK int admit_to_ports_again(const struct ticket_grant *grant, struct error *err);
