/* E2B's network settings, as an egress policy and a tunnel to every port. */
#pragma once

#include "request.h"

enum port_access {
    PORTS_CLOSED,
    PORTS_PRIVATE,
    PORTS_PUBLIC,
};

/* Adds to the input of a create what the request asks of the network. */
MUST_CHECK int network_read_for_create(struct e2b_request *request, cJSON *create,
                                       enum port_access *ret, struct error *err);

/* The rest are about the request's sandbox, and suspend. */

MUST_CHECK int network_find_port_access(struct e2b_request *request, enum port_access *ret,
                                        struct error *err);
/* They stay closed if tunnels are off, or if the caller's key may not make one. */
MUST_CHECK int network_open_ports(struct e2b_request *request, enum port_access access,
                                  struct error *err);
/* Adds `network` and `allowInternetAccess`. */
MUST_CHECK int network_describe(struct e2b_request *request, cJSON *out, struct error *err);
