/* A sealed value is "v1.GENERATION.BASE64". */
#include "ops/secret/vault.h"

#include <inttypes.h>

#include "common/crypto.h"
#include "ops/secret/keyring.h"
#include "protocol/errors.h"

#define FORMAT "v1."

/* A key for each organization keeps each far below GCM's bound on random nonces. */
static void key_for(const struct data_key *key, const char *org_id, uint8_t out[CIPHER_KEY_SIZE])
{
    const struct slice parts[] = {slice_of("organization:"), slice_of(org_id)};
    crypto_hmac((struct slice){(const char *)key->bytes, sizeof key->bytes}, parts,
                ARRAY_SIZE(parts), out);
}

static const char *context_of(struct arena *arena, const char *org_id, const char *label)
{
    return arena_printf(arena, FORMAT "%s.%s", org_id, label);
}

int vault_seal(struct arena *arena, const char *org_id, const char *label, struct slice plain,
               const char **ret, struct error *err)
{
    struct data_key data_key;
    int r = keyring_latest(&data_key, err);
    if (r < 0)
        return r;

    uint8_t key[CIPHER_KEY_SIZE];
    key_for(&data_key, org_id, key);
    cleanup_buffer struct buffer text = {0};
    buffer_printf(&text, FORMAT "%" PRId64 ".", data_key.generation);
    cipher_seal(key, context_of(arena, org_id, label), plain, &text);
    *ret = arena_copy(arena, buffer_slice(&text));
    return 0;
}

struct opened {
    size_t size;
    char bytes[];
};

static void wipe(void *argument)
{
    struct opened *opened = argument;
    explicit_bzero(opened->bytes, opened->size);
    free(opened);
}

static int refuse_as_damaged(const char *label, struct error *err)
{
    return error_api(err, ERROR_SECRET_DAMAGED,
                     "the sealed value of %.300s is damaged, or was moved from elsewhere; the "
                     "encryption key is the right one",
                     label);
}

int vault_open(struct arena *arena, const char *org_id, const char *label, const char *sealed,
               struct slice *ret, struct error *err)
{
    const char *number = after_prefix(sealed, FORMAT);
    if (!number)
        return error_api(err, ERROR_SECRET_DAMAGED,
                         "the sealed value of %.300s is damaged, or is from a later release",
                         label);
    char *end;
    struct data_key data_key;
    int r = keyring_find(strtoll(number, &end, 10), &data_key, err);
    if (r < 0)
        return r;

    uint8_t key[CIPHER_KEY_SIZE];
    key_for(&data_key, org_id, key);
    struct opened *opened = xzalloc(sizeof *opened + strlen(end) + 1);
    arena_defer(arena, wipe, opened);
    if (*end != '.' ||
        !cipher_open(key, context_of(arena, org_id, label), end + 1, opened->bytes, &opened->size))
        return refuse_as_damaged(label, err);
    *ret = (struct slice){opened->bytes, opened->size};
    return 0;
}

int vault_open_json(struct arena *arena, const char *org_id, const char *label, const char *sealed,
                    cJSON **ret, struct error *err)
{
    struct slice text;
    return vault_open(arena, org_id, label, sealed, &text, err)
               ?: json_parse(arena, text, ret, err);
}
