/* API keys. Each is checked against Postgres at most once a second, so a revocation takes no
 * longer. */
#pragma once

#include "common/crypto.h"
#include "store/account.h"

/* Suspends. `credential` may be NULL. Strings live in `arena`. */
MUST_CHECK int authenticate(struct arena *arena, const char *credential, struct api_key *ret,
                            struct error *err);

/* How a key is stored. Returns `out`. */
char *api_key_hash(const char *key, char out[SHA256_HEX_SIZE]);
