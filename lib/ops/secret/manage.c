/*
 * The operations that store, list and delete secrets. None is replayable, since the digest of a
 * request would let a weak value be guessed. Changes are for admins: a variable such as BASH_ENV
 * runs code in every sandbox of the organization.
 */
#include <inttypes.h>

#include "common/crypto.h"
#include "ops/secret/operations.h"
#include "ops/secret/request.h"
#include "ops/secret/secret.h"
#include "protocol/errors.h"

#define MOST_SECRETS 200

/* Beside the variables of a sandbox and of a command, that fits in a message and in execve(). */
static const struct secret_quota quota = {MOST_SECRETS, 256 * KiB};

static void add_lines(cJSON *out, const char *key, const char *lines)
{
    cleanup_arena struct arena arena = {0};
    cJSON *items = *lines ? json_add_array(out, key) : NULL;
    struct slice line;
    while (secret_next_line(&lines, &line))
        cJSON_AddItemToArray(items, cJSON_CreateString(arena_copy(&arena, line)));
}

static void describe_terms(const struct secret *secret, cJSON *out)
{
    json_add_text(out, "name", secret->name);
    json_add_text(out, "scope", secret->scope);
    add_lines(out, "hosts", secret->hosts);
    add_lines(out, "allowed_sandbox_patterns", secret->patterns);
    if (secret->expires_at)
        json_add_time(out, "expires_at", secret->expires_at);
}

static void describe(const struct secret *secret, cJSON *out)
{
    json_add_text(out, "id", secret->id);
    describe_terms(secret, out);
    json_add_text(out, "placeholder", secret_is_bound(secret) ? secret->placeholder : NULL);
    json_add_time(out, "created_at", secret->created_at);
    json_add_time(out, "updated_at", secret->updated_at);
}

static int refuse_as_full(const struct secret *secret, struct secret_quota in_use,
                          struct error *err)
{
    bool is_count = in_use.count >= quota.count;
    int r = is_count
                ? error_api(err, ERROR_LIMIT_EXCEEDED,
                            "an organization may have %" PRId64 " secrets; delete one first",
                            quota.count)
                : error_api(err, ERROR_LIMIT_EXCEEDED,
                            "the names and values of an organization's secrets may take "
                            "%" PRId64 " bytes; the others take %" PRId64 ", and this one %" PRId64,
                            quota.bytes, in_use.bytes, secret->bytes);
    error_details(err, "{\"limit\":%" PRId64 "}", is_count ? quota.count : quota.bytes);
    return r;
}

static int save(struct call *call, struct secret *secret, typeof(secret_insert) *write,
                struct error *err)
{
    int r = secret_apply_request(call->arena, call->request, call->input, secret, err);
    if (r < 0)
        return r;
    secret->created_at = secret->created_at ?: secret->updated_at;

    call->event_details = json_new_object(call->arena);
    json_add_text(call->event_details, "secret_id", secret->id);
    describe_terms(secret, call->event_details);
    struct journal journal = call_journal(call);
    struct secret_quota in_use = {0};
    if ((r = write(secret, quota, &journal, &in_use, err)) < 0)
        return r == -EDQUOT ? refuse_as_full(secret, in_use, err) : r;

    /* Some clients read it at the top, and some under `secret`. */
    describe(secret, call->result);
    describe(secret, json_add_object(call->result, "secret"));
    return 0;
}

static int create(struct call *call, struct error *err)
{
    const struct secret_request *request = call->request;
    if (!request->name)
        return error_field(err, "name", "name must not be empty");

    char id[ID_SIZE];
    char placeholder[SECRET_PLACEHOLDER_LENGTH + 1];
    struct secret secret = {
        .id = crypto_random_id("sec", id, sizeof id),
        .org_id = call->caller.actor.org_id,
        .name = request->name,
        .scope = SECRET_SCOPE_SANDBOX,
        .hosts = "",
        .patterns = "",
        .placeholder = crypto_random_id(SECRET_PLACEHOLDER_PREFIX, placeholder, sizeof placeholder),
    };
    int r = save(call, &secret, secret_insert, err);
    if (r != -EEXIST)
        return r;
    return error_api(err, ERROR_NAME_TAKEN, "secret %s exists; change it with PUT /secrets/%s",
                     secret.name, secret.name);
}

const struct operation op_secret_create = {
    .name = "secret.create",
    .run = create,
    .fields = secret_create_fields,
    .request_size = sizeof(struct secret_request),
    .scope = SCOPE_SECRET_WRITE,
    .audit = "secret.create",
    .needs_admin = true,
};

/* It always takes a new value, so the old one never goes where it was not meant to. */
static int update(struct call *call, struct error *err)
{
    const char *name = call->item_id;
    int r = secret_could_be_name(name) ? -ESTALE : -ENOENT;
    while (r == -ESTALE) {
        struct secret secret;
        r = secret_load(call->arena, call->caller.actor.org_id, name, &secret, err);
        r = r ?: save(call, &secret, secret_update, err);
    }
    return r == -ENOENT ? secret_refuse_unknown(name, err) : r;
}

const struct operation op_secret_update = {
    .name = "secret.update",
    .run = update,
    .fields = SECRET_UPDATE_FIELDS,
    .request_size = sizeof(struct secret_request),
    .scope = SCOPE_SECRET_WRITE,
    .audit = "secret.update",
    .needs_admin = true,
};

static int delete_one(struct call *call, struct error *err)
{
    const char *name = call->item_id;
    if (!secret_could_be_name(name))
        return secret_refuse_unknown(name, err);

    json_add_text(call->event_details, "name", name);
    struct journal journal = call_journal(call);
    int r = secret_delete(call->caller.actor.org_id, name, &journal, err);
    if (r < 0)
        return r == -ENOENT ? secret_refuse_unknown(name, err) : r;
    json_add_bool(call->result, "success", true);
    json_add_text(call->result, "name", name);
    return 0;
}

const struct operation op_secret_delete = {
    .name = "secret.delete",
    .run = delete_one,
    .scope = SCOPE_SECRET_WRITE,
    .audit = "secret.delete",
    .needs_admin = true,
};

static int list(struct call *call, struct error *err)
{
    const struct page_request *request = call->request;
    struct secret_list secrets;
    int r = secret_list(call->arena, call->caller.actor.org_id, &secrets, err);
    if (r < 0)
        return r;

    int64_t total = (int64_t)secrets.count;
    int64_t count = MAX(MIN(total - request->offset, request->limit), 0);
    cJSON *items = json_add_array(call->result, "secrets");
    for (int64_t i = 0; i < count; i++)
        describe(&secrets.items[request->offset + i], json_append_object(items));
    call_describe_page(call, request->limit, request->offset, count, total);
    return 0;
}

const struct operation op_secret_list = {
    .name = "secret.list",
    .run = list,
    TAKES_PAGE(MOST_SECRETS),
    .scope = SCOPE_SECRET_READ,
};
