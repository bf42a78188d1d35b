#include "ops/account/authenticate.h"

#include <inttypes.h>

#include "common/cache.h"
#include "common/gate.h"
#include "common/text.h"
#include "ops/account/address_limit.h"
#include "ops/account/key_use.h"
#include "ops/account/token.h"
#include "ops/settings.h"
#include "protocol/errors.h"

#define TRUSTED_MS 1000
#define TRUSTED_AGAIN_MS (TRUSTED_MS - AUTHENTICATE_AGAIN_MS - 100)
#define MOST_STRANGERS 2
#define STRANGER_PATIENCE_MS 5000
#define MOST_CACHED_KEYS 10000
/* How long an unused key is no stranger, at the least. */
#define KNOWN_MS 300000

/* One key or token that is being looked for. */
struct search {
    struct arena *arena;
    const char *name; /* in the cache; a key's is its hash */
    const struct token_claims *token;
    int64_t trusted_ms;
};

static void copy_strings(struct arena *arena, void *record)
{
    struct api_key *key = record;
    key->actor = actor_copy(arena, &key->actor);
    arena_adopt(arena, &key->user_role, &key->scopes, &key->plan.name);
}

static bool is_spent(const void *record, int64_t age_ms)
{
    return age_ms > MAX(ops_config.key_outage_grace_ms, KNOWN_MS);
}

static struct cache cache = {MOST_CACHED_KEYS, sizeof(struct api_key), copy_strings, is_spent};

char *api_key_hash(const char *key, char out[SHA256_HEX_SIZE])
{
    uint8_t digest[SHA256_SIZE];
    crypto_sha256((struct slice[]){slice_of(key)}, 1, digest);
    text_to_hex(digest, sizeof digest, out);
    return out;
}

static bool has_expired(int64_t expires_at)
{
    return expires_at && expires_at <= clock_unix_ms();
}

static int refuse_unknown(const struct token_claims *token, struct error *err)
{
    if (!token)
        return error_api(err, ERROR_AUTH_INVALID_API_KEY, "the API key is unknown or revoked");
    bool is_undated = token->generation == NO_GENERATION && !token->issued_at;
    return error_api(err, ERROR_AUTH_INVALID_API_KEY,
                     "the token's user is unknown or removed, or has logged out; %s",
                     is_undated ? "after a logout, a token needs a later iat" : "log in again");
}

static int load(const struct search *search, struct api_key *ret, struct error *err)
{
    struct arena *arena = search->arena;
    struct cache_moment asked_at = cache_now(&cache);
    int r = search->token ? api_key_load_for_token(arena, search->token, ret, err)
                          : api_key_load(arena, search->name, ret, err);
    if (r == -ENOENT) {
        cache_remove(&cache, search->name);
        return refuse_unknown(search->token, err);
    }
    if (r < 0)
        return cache_get(&cache, arena, search->name, ops_config.key_outage_grace_ms, ret) ? 0 : r;
    cache_put(&cache, search->name, ret, asked_at);
    if (ret->is_last_use_old && !has_expired(ret->expires_at) && !ret->is_suspended)
        key_use_note(ret->actor.key_id);
    return 0;
}

static int find(const struct search *search, struct api_key *ret, struct error *err)
{
    return cache_get(&cache, search->arena, search->name, search->trusted_ms, ret)
               ? 0
               : load(search, ret, err);
}

/* Anyone can send unknown keys and tickets, so they get few of the connections that known keys
 * need. */
static struct gate strangers = {MOST_STRANGERS};
/* An address that sent too many bad ones waits apart. It is never turned away unheard, since good
 * callers may share it. */
static struct gate suspects = {1};

static struct gate *gate_for(const struct client_address *client)
{
    return address_sends_bad_keys(client) ? &suspects : &strangers;
}

static int admit_stranger(struct gate *gate, struct error *err)
{
    if (gate_enter(gate, deadline_in(STRANGER_PATIENCE_MS)) < 0)
        return error_api(err, ERROR_UNAVAILABLE, "too many new keys are being checked; try again");
    return 0;
}

static int find_stranger(const struct search *search, const struct client_address *client,
                         struct api_key *ret, struct error *err)
{
    struct gate *gate = gate_for(client);
    int r = admit_stranger(gate, err);
    if (r < 0)
        return r;
    r = find(search, ret, err);
    gate_leave(gate);
    return r;
}

static int prepare(struct search *search, const struct claimant *claimant, struct error *err)
{
    const char *credential = claimant->credential;
    if (claimant->grant) {
        search->name = claimant->grant->key_hash;
        search->token = claimant->grant->token;
    } else if (!credential || !*credential) {
        return error_api(err, ERROR_UNAUTHORIZED,
                         "no API key was given; send the header Authorization: ApiKey <key>");
    } else if (token_is_shaped(credential)) {
        struct token_claims *token = arena_alloc(search->arena, sizeof *token);
        int r = token_read(search->arena, credential, token, err);
        if (r < 0)
            return r;
        search->token = token;
    } else {
        search->name = api_key_hash(credential, arena_alloc(search->arena, SHA256_HEX_SIZE));
    }

    const struct token_claims *token = search->token;
    if (!token)
        return 0;
    if (has_expired(token->expires_at))
        return error_api(err, ERROR_AUTH_INVALID_API_KEY, "the token has expired; log in again");
    search->name = arena_printf(search->arena, "%s %s %" PRId64 " %" PRId64, token->org_id,
                                token->user_id, token->generation, token->issued_at);
    return 0;
}

static int identify(struct arena *arena, const struct claimant *claimant, struct api_key *ret,
                    struct error *err)
{
    struct search search = {arena,
                            .trusted_ms = claimant->is_again ? TRUSTED_AGAIN_MS : TRUSTED_MS};
    int r = prepare(&search, claimant, err);
    if (r != 0)
        return r;
    struct api_key key;
    r = cache_has(&cache, search.name) ? find(&search, &key, err)
                                       : find_stranger(&search, claimant->address, &key, err);
    if (r != 0)
        return r;
    if (has_expired(key.expires_at))
        return error_api(err, ERROR_AUTH_INVALID_API_KEY, "the API key has expired");
    if ((r = authenticate_refuse_if_suspended(key.is_suspended, err)) < 0)
        return r;
    if ((key.token = search.token))
        key.expires_at = key.token->expires_at;
    *ret = key;
    return 0;
}

int authenticate_claimant(struct arena *arena, struct claimant claimant, struct api_key *ret,
                          struct error *err)
{
    int r = identify(arena, &claimant, ret, err);
    if (r < 0 && err->kind == &ERROR_AUTH_INVALID_API_KEY)
        return address_count_bad_key(claimant.address, err) ?: r;
    return r;
}

int authenticate(struct arena *arena, const char *credential, struct api_key *ret,
                 struct error *err)
{
    return authenticate_claimant(arena, (struct claimant){credential}, ret, err);
}

bool authenticate_has_refused(const struct error *err)
{
    return err->kind == &ERROR_AUTH_INVALID_API_KEY || err->kind == &ERROR_ORGANIZATION_SUSPENDED;
}

int authenticate_refuse_if_demoted(const struct api_key *now, struct error *err)
{
    if (streq(now->user_role, ROLE_NAME_ADMIN))
        return 0;
    return error_api(err, ERROR_FORBIDDEN,
                     "the caller was an admin when this call began, and is not now; call again");
}

int authenticate_refuse_if_suspended(bool is_suspended, struct error *err)
{
    if (!is_suspended)
        return 0;
    return error_api(err, ERROR_ORGANIZATION_SUSPENDED,
                     "this organization is suspended; ask the operator");
}

int authenticate_ticket(struct arena *arena, const char *ticket, const char *origin,
                        const struct client_address *client, struct ticket_grant *ret,
                        struct error *err)
{
    struct gate *gate = gate_for(client);
    int r = admit_stranger(gate, err);
    if (r < 0)
        return r;
    char hash[SHA256_HEX_SIZE];
    r = ticket_spend(arena, api_key_hash(ticket, hash), origin, ret, err);
    gate_leave(gate);
    return r;
}

static bool is_about(const void *record, const void *id)
{
    const struct actor *actor = &((const struct api_key *)record)->actor;
    return streq(actor->user_id, id) || (actor->key_id && streq(actor->key_id, id));
}

void authenticate_doubt(const char *id)
{
    cache_doubt_if(&cache, is_about, id);
}
