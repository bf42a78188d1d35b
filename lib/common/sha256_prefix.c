#include "common/sha256_prefix.h"

#include <mbedtls/md.h>

struct sha256_prefix {
    mbedtls_md_context_t begun;
    mbedtls_md_context_t copy;
};

static void release(void *argument)
{
    struct sha256_prefix *prefix = argument;
    mbedtls_md_free(&prefix->begun);
    mbedtls_md_free(&prefix->copy);
}

struct sha256_prefix *sha256_prefix_new(struct arena *arena, struct slice prefix)
{
    const mbedtls_md_info_t *sha256 = mbedtls_md_info_from_type(MBEDTLS_MD_SHA256);
    struct sha256_prefix *made = arena_alloc(arena, sizeof *made);
    mbedtls_md_init(&made->begun);
    mbedtls_md_init(&made->copy);
    if (mbedtls_md_setup(&made->begun, sha256, 0) || mbedtls_md_setup(&made->copy, sha256, 0) ||
        mbedtls_md_starts(&made->begun) ||
        mbedtls_md_update(&made->begun, (const uint8_t *)prefix.data, prefix.size))
        abort();
    arena_defer(arena, release, made);
    return made;
}

void sha256_prefix_finish(struct sha256_prefix *prefix, struct slice ending,
                          uint8_t out[SHA256_SIZE])
{
    if (mbedtls_md_clone(&prefix->copy, &prefix->begun) ||
        mbedtls_md_update(&prefix->copy, (const uint8_t *)ending.data, ending.size) ||
        mbedtls_md_finish(&prefix->copy, out))
        abort();
}
