/* SHA-256 of many texts that begin alike, at the cost of their endings alone. */
#pragma once

#include "common/arena.h"
#include "common/crypto.h"

struct sha256_prefix;

/* It lives in `arena`. */
struct sha256_prefix *sha256_prefix_new(struct arena *arena, struct slice prefix);
/* The digest of the prefix and then `ending`. */
void sha256_prefix_finish(struct sha256_prefix *prefix, struct slice ending,
                          uint8_t out[SHA256_SIZE]);
