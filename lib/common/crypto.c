#include "common/crypto.h"

#include <mbedtls/md.h>
#include <sys/random.h>

/* With these digests, mbedTLS fails only for lack of memory. */
static void must(int result)
{
    if (result != 0)
        abort();
}

static void digest(mbedtls_md_type_t type, const struct slice *key, const struct slice *parts,
                   size_t count, uint8_t *out)
{
    mbedtls_md_context_t context;
    mbedtls_md_init(&context);
    must(mbedtls_md_setup(&context, mbedtls_md_info_from_type(type), key != NULL));
    must(key ? mbedtls_md_hmac_starts(&context, (const uint8_t *)key->data, key->size)
             : mbedtls_md_starts(&context));
    for (size_t i = 0; i < count; i++)
        must(mbedtls_md_update(&context, (const uint8_t *)parts[i].data, parts[i].size));
    must(key ? mbedtls_md_hmac_finish(&context, out) : mbedtls_md_finish(&context, out));
    mbedtls_md_free(&context);
}

void crypto_sha256(const struct slice *parts, size_t count, uint8_t out[SHA256_SIZE])
{
    digest(MBEDTLS_MD_SHA256, NULL, parts, count, out);
}

void crypto_hmac(struct slice key, const struct slice *parts, size_t count,
                 uint8_t out[SHA256_SIZE])
{
    digest(MBEDTLS_MD_SHA256, &key, parts, count, out);
}

void crypto_sha1(const struct slice *parts, size_t count, uint8_t out[SHA1_SIZE])
{
    digest(MBEDTLS_MD_SHA1, NULL, parts, count, out);
}

bool crypto_equal(const void *a, const void *b, size_t size)
{
    const volatile uint8_t *left = a;
    const volatile uint8_t *right = b;
    uint8_t difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= left[i] ^ right[i];
    return difference == 0;
}

void crypto_random(void *out, size_t size)
{
    /* Every request takes an id, so one system call serves many. */
    static uint8_t pool[256];
    static size_t left;

    for (uint8_t *byte = out; size > 0; size--, byte++) {
        if (left == 0) {
            if (getrandom(pool, sizeof pool, 0) != sizeof pool)
                abort();
            left = sizeof pool;
        }
        *byte = pool[--left];
        pool[left] = 0;
    }
}

int64_t crypto_jitter(int64_t milliseconds)
{
    uint32_t random;
    crypto_random(&random, sizeof random);
    return milliseconds - random % (milliseconds / 2 + 1);
}

char *crypto_random_id(const char *prefix, char *out, size_t size)
{
    static const char alphabet[] = "0123456789abcdefghjkmnpqrstvwxyz";
    size_t start = strlen(prefix);
    assert(start < size);

    memcpy(out, prefix, start + 1);
    crypto_random(out + start, size - start);
    for (size_t i = start; i < size - 1; i++)
        out[i] = alphabet[out[i] & 31];
    out[size - 1] = '\0';
    return out;
}

bool crypto_could_be_id(const char *text)
{
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");
    return size > 0 && size < ID_SIZE && text[size] == '\0';
}
