/* DNS on the loop, so that one tenant's slow names hold up no other's. */
#pragma once

#include "common/address.h"
#include "common/config.h"

extern const struct setting resolver_settings[];
MUST_CHECK int resolver_configure(struct error *err);

#define MOST_ADDRESSES_OF_A_FAMILY 4

struct addresses {
    struct address items[2 * MOST_ADDRESSES_OF_A_FAMILY];
    size_t count;
};

/* Suspends. Gives at least one, with IPv4 and IPv6 taking turns. Uses no search domain. */
MUST_CHECK int resolver_look_up(const char *name, struct addresses *ret, struct error *err);
