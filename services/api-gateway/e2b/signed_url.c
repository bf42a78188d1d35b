/* Such a URL need not name its sandbox, so every pass that is in use is tried on its signature. */
#include "signed_url.h"

#include <inttypes.h>
#include <limits.h>

#include "common/base64.h"
#include "common/crypto.h"
#include "common/gate.h"
#include "store/pass.h"

#include "../client.h"
#include "../input.h"
#include "pass.h"

#define PATIENCE_MS 5000
#define TRIES_BETWEEN_YIELDS 200
#define NO_EXPIRY INT64_MAX

struct signed_url {
    const char *path;
    const char *user;
    const char *signature;
    int64_t expires_at; /* in seconds */
    const char *deed;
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
static struct gate searches = {.room = 1};

static bool is_signed_with(const struct signed_url *url, const struct ticket_grant *grant)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer text = {0};
    buffer_printf(&text, "%s:%s:%s:%s", url->path, url->deed, url->user,
                  pass_issue(&arena, PASS_ACCESS, grant));
    if (url->expires_at != NO_EXPIRY)
        buffer_printf(&text, ":%" PRId64, url->expires_at);
    uint8_t digest[SHA256_SIZE];
    crypto_sha256((struct slice[]){buffer_slice(&text)}, 1, digest);

    cleanup_buffer struct buffer expected = {0};
    buffer_append_text(&expected, "v1_");
    base64_append(&expected, (struct slice){(const char *)digest, sizeof digest});
    size_t unpadded = strcspn(buffer_text(&expected), "=");
    return strlen(url->signature) == unpadded &&
           crypto_equal(url->signature, expected.data, unpadded);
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
            struct ticket_grant *grant = arena_alloc(arena, sizeof *grant);
            *grant = (struct ticket_grant){arena_strdup(arena, each->key_hash),
                                           arena_strdup(arena, each->sandbox_id)};
            *ret = grant;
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
    struct signed_url url = {"", "", NULL, NO_EXPIRY,
                             streq(exchange->method, "POST") ? "write" : "read"};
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
    if ((r = address_admit_anonymous(client_address_of(exchange), err)) < 0)
        return r;

    if (gate_enter(&searches, deadline_in(PATIENCE_MS)) < 0)
        return error_api(err, ERROR_UNAVAILABLE,
                         "too many signed URLs are being checked; try again");
    r = search(&exchange->arena, &url, sandbox_id, ret, err);
    gate_leave(&searches);
    return r;
}
