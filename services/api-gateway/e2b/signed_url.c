/* Such a URL need not name its sandbox, so every pass that is in use is tried on its signature. */
#include "signed_url.h"

#include <inttypes.h>
#include <limits.h>

#include "common/base64.h"
#include "common/crypto.h"
#include "common/gate.h"
#include "common/map.h"
#include "common/sha256_prefix.h"
#include "ops/account/address_limit.h"
#include "store/pass.h"

#include "../client.h"
#include "../input.h"
#include "pass.h"

#define PATIENCE_MS 5000
#define TRIES_BETWEEN_YIELDS 200
#define MOST_RECENT 100
#define NO_EXPIRY INT64_MAX

struct signed_url {
    const char *path;
    const char *user;
    const char *signature;
    int64_t expires_at;                /* in seconds */
    struct sha256_prefix *before_pass; /* so that a long path makes no try dearer */
};

#define AT(member) offsetof(struct signed_url, member)

static const struct field fields[] = {
    {"path", FIELD_TEXT, AT(path), .max = PATH_MAX - 1},
    {"username", FIELD_TEXT, AT(user), .max = NAME_MAX},
    {"signature", FIELD_TEXT, AT(signature)},
    {"signature_expiration", FIELD_INT, AT(expires_at)},
    {0},
};

/* Anyone can send one, so they get one of the database's connections. */
static struct gate strangers = {.room = 1};
/* An address that sent too many bad ones waits apart, and holds up nobody else. */
static struct gate suspects = {.room = 1};

/* The hashes of the keys that last signed, by sandbox. Finding one here grants nothing yet. */
static struct map recent = {MOST_RECENT, free};

static bool is_signed_with(const struct signed_url *url, const struct ticket_grant *grant)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer text = {0};
    buffer_append_text(&text, pass_issue(&arena, PASS_ACCESS, grant));
    if (url->expires_at != NO_EXPIRY)
        buffer_printf(&text, ":%" PRId64, url->expires_at);
    uint8_t digest[SHA256_SIZE];
    sha256_prefix_finish(url->before_pass, buffer_slice(&text), digest);

    cleanup_buffer struct buffer expected = {0};
    buffer_append_text(&expected, "v1_");
    base64_append(&expected, (struct slice){(const char *)digest, sizeof digest});
    size_t unpadded = strcspn(buffer_text(&expected), "=");
    return strlen(url->signature) == unpadded &&
           crypto_equal(url->signature, expected.data, unpadded);
}

static const struct ticket_grant *remember(struct arena *arena, const struct ticket_grant *found)
{
    struct ticket_grant *grant = arena_alloc(arena, sizeof *grant);
    *grant = (struct ticket_grant){arena_strdup(arena, found->key_hash),
                                   arena_strdup(arena, found->sandbox_id)};
    map_put(&recent, grant->sandbox_id, xstrdup(grant->key_hash));
    return grant;
}

static const struct ticket_grant *find_recent(struct arena *arena, const struct signed_url *url,
                                              const char *sandbox_id)
{
    map_for_each(entry, &recent) {
        const struct ticket_grant each = {entry->value, entry->key};
        if ((!sandbox_id || streq(sandbox_id, each.sandbox_id)) && is_signed_with(url, &each))
            return remember(arena, &each);
    }
    return NULL;
}

static int search(struct arena *arena, const struct signed_url *url, const char *sandbox_id,
                  const struct ticket_grant **ret, struct error *err)
{
    cleanup_arena struct arena scratch = {0};
    struct pass_list passes;
    int r = pass_list(&scratch, sandbox_id, &passes, err);
    if (r != 0)
        return r;
    for (size_t i = 0; i < passes.count; i++) {
        const struct ticket_grant *each = &passes.items[i];
        if (is_signed_with(url, each)) {
            *ret = remember(arena, each);
            return 0;
        }
        if ((i + 1) % TRIES_BETWEEN_YIELDS == 0 && task_sleep(0) < 0)
            return error_set(err, -ECANCELED, "check a signature");
    }
    return error_api(err, ERROR_UNAUTHORIZED,
                     "the signature does not fit this request, or its sandbox is not running");
}

int signed_url_find_grant(struct http_exchange *exchange, const char *sandbox_id,
                          const struct ticket_grant **ret, struct error *err)
{
    struct signed_url url = {"", "", NULL, NO_EXPIRY};
    struct field_source query;
    int r = input_read_query(exchange, &query, err)
                ?: fields_read(fields, query, &exchange->arena, &url, err);
    if (r < 0)
        return r;
    if (!url.signature)
        return error_api(err, ERROR_UNAUTHORIZED,
                         "/files needs the header X-Access-Token, or a signed URL");
    if (url.expires_at < clock_unix_ms() / 1000)
        return error_api(err, ERROR_UNAUTHORIZED, "the signature has expired");
    const struct client_address *client = client_address_of(exchange);
    if ((r = address_admit_anonymous(client, err)) < 0)
        return r;
    const char *deed = streq(exchange->method, "POST") ? "write" : "read";
    const char *start = arena_printf(&exchange->arena, "%s:%s:%s:", url.path, deed, url.user);
    url.before_pass = sha256_prefix_new(&exchange->arena, slice_of(start));
    if ((*ret = find_recent(&exchange->arena, &url, sandbox_id)))
        return 0;

    struct gate *gate = address_sends_bad_keys(client) ? &suspects : &strangers;
    if (gate_enter(gate, deadline_in(PATIENCE_MS)) < 0)
        return error_api(err, ERROR_UNAVAILABLE,
                         "too many signed URLs are being checked; try again");
    r = search(&exchange->arena, &url, sandbox_id, ret, err);
    gate_leave(gate);
    if (r < 0 && err->kind == &ERROR_UNAUTHORIZED)
        return address_count_bad_key(client, err) ?: r;
    return r;
}
