/* The operations that make, list and revoke API keys. */
#include "ops/account/api_key.h"

#include <strings.h>

#include "common/buffer.h"
#include "common/text.h"
#include "ops/account/access.h"
#include "ops/account/authenticate.h"
#include "ops/account/operations.h"
#include "ops/account/strength.h"
#include "protocol/errors.h"
#include "store/key_record.h"

#define KEY_SIZE (sizeof API_KEY_PREFIX + 32)
#define SHOWN_KEY_BYTES (sizeof API_KEY_PREFIX - 1 + 4)
#define MOST_KEYS_PER_USER 1000
#define DAY_SECONDS INT64_C(86400)
#define MOST_DAYS 3650

static const char *const all_scopes[] = {
    SCOPE_ALL,          SCOPE_CREATE,       SCOPE_READ,          SCOPE_WRITE,
    SCOPE_EXECUTE,      SCOPE_ACCOUNT_READ, SCOPE_ACCOUNT_WRITE, SCOPE_SECRET_READ,
    SCOPE_SECRET_WRITE, SCOPE_AUDIT_READ,
};

const char *api_key_new(struct arena *arena)
{
    return crypto_random_id(API_KEY_PREFIX, arena_alloc(arena, KEY_SIZE), KEY_SIZE);
}

const char *api_key_prefix(struct arena *arena, const char *key)
{
    return arena_copy(arena, (struct slice){key, SHOWN_KEY_BYTES});
}

void api_key_describe_scopes(struct arena *arena, const char *scopes, cJSON *out)
{
    cJSON *list = json_add_array(out, "scopes");
    for (char *rest = arena_strdup(arena, scopes); rest;) {
        const char *scope = strsep(&rest, " ");
        if (*scope)
            cJSON_AddItemToArray(list, cJSON_CreateString(scope));
    }
}

static void describe(struct arena *arena, const struct key_record *key, cJSON *out)
{
    json_add_text(out, "id", key->id);
    json_add_text(out, "name", key->name);
    json_add_text(out, "key_prefix", key->prefix);
    json_add_text(out, "user_id", key->user_id);
    api_key_describe_scopes(arena, key->scopes, out);
    json_add_time(out, "created_at", key->created_at);
    if (key->last_used_at)
        json_add_time(out, "last_used_at", key->last_used_at);
    if (key->expires_at)
        json_add_time(out, "expires_at", key->expires_at);
}

struct create_request {
    const char *name;
    const cJSON *scopes;
    int64_t days;
    int64_t seconds;
};

#define AT(member) offsetof(struct create_request, member)

static const struct field create_fields[] = {
    {"name", FIELD_NAME, AT(name), true, .min = 1, .max = 200},
    {"scopes", FIELD_WORDS, AT(scopes), .min = 1, .max = 1000},
    {"expires_in_days", FIELD_INT, AT(days), .min = 1, .max = MOST_DAYS},
    {"expires_in", FIELD_INT, AT(seconds), .min = 1, .max = MOST_DAYS * DAY_SECONDS},
    {0},
};

static int refuse_scope(const char *word, struct error *err)
{
    cleanup_buffer struct buffer known = {0};
    for (size_t i = 0; i < ARRAY_SIZE(all_scopes); i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", all_scopes[i]);
    return error_field(err, "scopes", "scopes has \"%.60s\", but each must be one of %s", word,
                       buffer_text(&known));
}

/* `text` may name several, with commas or spaces between them. */
static int mark_scopes(const char *text, bool *is_wanted, struct error *err)
{
    cleanup_free char *copy = xstrdup(text);
    char *rest;
    char *word = strtok_r(copy, ", \t\r\n", &rest);
    if (!word)
        return refuse_scope(text, err);
    for (; word; word = strtok_r(NULL, ", \t\r\n", &rest)) {
        size_t i = 0;
        while (i < ARRAY_SIZE(all_scopes) && strcasecmp(word, all_scopes[i]) != 0)
            i++;
        if (i == ARRAY_SIZE(all_scopes))
            return refuse_scope(word, err);
        is_wanted[i] = true;
    }
    return 0;
}

static int choose_scopes(const struct call *call, const cJSON *given, const char **ret,
                         struct error *err)
{
    if (!given) {
        *ret = arena_copy(call->arena, text_trim(slice_of(call->caller.scopes)));
        return 0;
    }
    bool is_wanted[ARRAY_SIZE(all_scopes)] = {0};
    int r = cJSON_IsString(given) ? mark_scopes(given->valuestring, is_wanted, err) : 0;
    for (const cJSON *item = given->child; r == 0 && item; item = item->next)
        r = mark_scopes(item->valuestring, is_wanted, err);

    *ret = "";
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(all_scopes); i++) {
        if (!is_wanted[i])
            continue;
        if (access_check_scope(&call->caller, all_scopes[i], err) < 0)
            return error_api(err, ERROR_FORBIDDEN, "%s, so it cannot give it to another",
                             err->message);
        *ret = arena_printf(call->arena, "%s%s%s", *ret, **ret ? " " : "", all_scopes[i]);
    }
    return r;
}

static int choose_expiry(const struct call *call, struct key_record *key, struct error *err)
{
    const struct create_request *request = call->request;
    if (request->days && request->seconds)
        return error_field(err, "expires_in", "give expires_in or expires_in_days, not both");
    int64_t horizon = 0;
    int r = strength_find_horizon(call, &horizon, err);
    if (r < 0)
        return r;
    int64_t seconds = request->seconds ?: request->days * DAY_SECONDS;
    key->expires_at = seconds ? key->created_at + seconds * 1000 : horizon;
    return horizon && key->expires_at > horizon
               ? strength_refuse(call, "make a key that outlives it", err)
               : 0;
}

/* Unknown fields are ignored, but ignoring one of these would make a stronger key than was meant.
 */
static int refuse_misnamed_bounds(const cJSON *input, struct error *err)
{
    static const char *const names[] = {"scope",     "permissions", "expires",       "expires_at",
                                        "expiresAt", "expiresIn",   "expiresInDays", "ttl"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (json_get_given(input, names[i]))
            return error_field(err, names[i],
                               "%s is no field; a key is limited by scopes, and by expires_in_days "
                               "or expires_in (seconds)",
                               names[i]);
    return 0;
}

static int create(struct call *call, struct error *err)
{
    const struct create_request *request = call->request;
    const char *secret = api_key_new(call->arena);
    char id[ID_SIZE];
    struct key_record key = {
        .id = crypto_random_id("key", id, sizeof id),
        .user_id = call->caller.actor.user_id,
        .name = request->name,
        .prefix = api_key_prefix(call->arena, secret),
        .created_at = clock_unix_ms(),
    };
    int r = refuse_misnamed_bounds(call->input, err);
    r = r ?: choose_scopes(call, request->scopes, &key.scopes, err);
    r = r ?: choose_expiry(call, &key, err);
    if (r < 0)
        return r;

    json_add_text(call->event_details, "api_key_id", key.id);
    json_add_text(call->event_details, "name", key.name);
    api_key_describe_scopes(call->arena, key.scopes, call->event_details);
    if (key.expires_at)
        json_add_time(call->event_details, "expires_at", key.expires_at);
    char hash[SHA256_HEX_SIZE];
    struct journal journal = call_journal(call);
    r = key_record_insert(&key, call->caller.actor.org_id, api_key_hash(secret, hash),
                          MOST_KEYS_PER_USER, &journal, err);
    if (r == -EDQUOT)
        return error_api(err, ERROR_LIMIT_EXCEEDED, "a user may have %d API keys; revoke one first",
                         MOST_KEYS_PER_USER);
    if (r < 0)
        return r;
    describe(call->arena, &key, json_add_object(call->result, "api_key"));
    json_add_text(call->result, "key", secret);
    return 0;
}

/* Not replayable, since that would store the key itself. */
const struct operation op_api_key_create = {
    .name = "api_key.create",
    .run = create,
    .fields = create_fields,
    .request_size = sizeof(struct create_request),
    .scope = SCOPE_ACCOUNT_WRITE,
    .audit = "api_key.create",
};

static struct key_holder reach_of(const struct call *call)
{
    const struct actor *actor = &call->caller.actor;
    return (struct key_holder){actor->org_id, call_is_by_admin(call) ? NULL : actor->user_id};
}

static int list(struct call *call, struct error *err)
{
    const struct page_request *request = call->request;
    struct key_page page;
    int r =
        key_record_list(call->arena, reach_of(call), request->limit, request->offset, &page, err);
    if (r != 0)
        return r;
    cJSON *keys = json_add_array(call->result, "api_keys");
    for (size_t i = 0; i < page.count; i++)
        describe(call->arena, &page.items[i], json_append_object(keys));
    call_describe_page(call, request->limit, request->offset, (int64_t)page.count, page.total);
    return 0;
}

const struct operation op_api_key_list = {
    .name = "api_key.list",
    .run = list,
    TAKES_PAGE(100),
    .scope = SCOPE_ACCOUNT_READ,
};

static int revoke_key(struct call *call, struct error *err)
{
    const char *id = call->item_id;
    if (after_prefix(id, API_KEY_PREFIX))
        return error_api(err, ERROR_API_KEY_NOT_FOUND,
                         "name the key by its id, from GET /api-keys, and not by the key itself");
    int r = -ENOENT;
    if (utf8_is_valid(slice_of(id))) {
        json_add_text(call->event_details, "api_key_id", id);
        struct journal journal = call_journal(call);
        r = key_record_revoke(id, reach_of(call), &journal, err);
    }
    if (r == -ENOENT) {
        /* It may be a secret in the wrong place. */
        call->event_details = json_new_object(call->arena);
        return error_api(err, ERROR_API_KEY_NOT_FOUND,
                         "no API key has this id; GET /api-keys lists those that you may revoke");
    }
    if (r < 0)
        return r;
    authenticate_doubt(id);
    json_add_bool(call->result, "success", true);
    json_add_text(call->result, "id", id);
    return 0;
}

const struct operation op_api_key_revoke = {
    .name = "api_key.revoke",
    .run = revoke_key,
    .scope = SCOPE_ACCOUNT_WRITE,
    .audit = "api_key.revoke",
};
