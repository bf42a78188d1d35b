/* Hashes, signatures and random values. */
#pragma once

#include "common/base.h"

#define SHA1_SIZE 20
#define SHA256_SIZE 32
#define SHA256_HEX_SIZE (2 * SHA256_SIZE + 1)

/* Both digest the parts as one run of bytes. */
void crypto_sha256(const struct slice *parts, size_t count, uint8_t out[SHA256_SIZE]);
void crypto_hmac(struct slice key, const struct slice *parts, size_t count,
                 uint8_t out[SHA256_SIZE]);
/* Only for protocols that prescribe it, such as the WebSocket handshake. */
void crypto_sha1(const struct slice *parts, size_t count, uint8_t out[SHA1_SIZE]);

/* Takes the same time wherever the two differ. */
bool crypto_equal(const void *a, const void *b, size_t size);

/* For the loop's thread only. */
void crypto_random(void *out, size_t size);
/* From half of it to all of it, so that those who failed together do not come back together. */
int64_t crypto_jitter(int64_t milliseconds);

/* `prefix`, then random lower-case letters and digits until `size` is full. Returns `out`. */
char *crypto_random_id(const char *prefix, char *out, size_t size);

/* Room for every id that we make: a prefix of three letters and 100 random bits. */
#define ID_SIZE 24

/* False for text that cannot be one of our ids, so that it need not be looked up. */
bool crypto_could_be_id(const char *text);
