/* The operations that make, show, change and delete webhooks. */
#include <inttypes.h>

#include "common/crypto.h"
#include "ops/account/access.h"
#include "ops/event/settings.h"
#include "ops/event/type.h"
#include "ops/secret/vault.h"
#include "ops/webhook/credentials.h"
#include "ops/webhook/destination.h"
#include "ops/webhook/operations.h"
#include "protocol/errors.h"

struct change_request {
    struct webhook webhook;
    const cJSON *events;
    const char *secret;
    const cJSON *headers;
};

#define AT(member) offsetof(struct change_request, member)

/* clang-format off */
#define CHANGE_FIELDS(needs_url) {                                                          \
    {"url", FIELD_NAME, AT(webhook.url), needs_url, .min = 1, .max = 2048},                 \
    {"events", FIELD_WORDS, AT(events), .max = 4096},                                       \
    {"secret", FIELD_NAME, AT(secret), .max = 1024},                                        \
    {"headers", FIELD_MAP, AT(headers), .max = 8 * KiB},                                    \
    {"enabled", FIELD_BOOL, AT(webhook.is_enabled)},                                        \
    {"retry_count", FIELD_INT, AT(webhook.retry_count), .max = 100},                        \
    {"retry_delay_ms", FIELD_INT, AT(webhook.retry_delay_ms), .max = 3600000},              \
    {"timeout_ms", FIELD_INT, AT(webhook.timeout_ms), .min = 1, .max = 120000},             \
    {0},                                                                                    \
}
/* clang-format on */

static const struct field create_fields[] = CHANGE_FIELDS(true);
static const struct field update_fields[] = CHANGE_FIELDS(false);

static int refuse_as_unknown(const struct call *call, struct error *err)
{
    return error_api(err, ERROR_WEBHOOK_NOT_FOUND, "there is no webhook \"%.64s\"", call->item_id);
}

int webhook_load_for(struct call *call, struct webhook *ret, struct error *err)
{
    if (!crypto_could_be_id(call->item_id))
        return refuse_as_unknown(call, err);
    json_add_text(call->event_details, "webhook_id", call->item_id);
    int r = webhook_load(call->arena, call->caller.actor.org_id, call->item_id, ret, err);
    return r == -ENOENT ? refuse_as_unknown(call, err) : r;
}

static void describe(struct arena *arena, const struct webhook *webhook, cJSON *out)
{
    json_add_text(out, "id", webhook->id);
    json_add_text(out, "url", webhook->url);
    /* Older clients refuse a star within a list. */
    if (streq(webhook->selection, EVENT_SELECT_CATALOG)) {
        json_add_text(out, "events", webhook->selection);
    } else {
        cJSON *events = json_add_array(out, "events");
        for (char *rest = arena_strdup(arena, webhook->selection); rest;)
            cJSON_AddItemToArray(events, cJSON_CreateString(strsep(&rest, ",")));
    }
    json_add_bool(out, "enabled", webhook->is_enabled);
    json_add_raw(out, "header_names", webhook->header_names);
    json_add_int(out, "retry_count", webhook->retry_count);
    json_add_int(out, "retry_delay_ms", webhook->retry_delay_ms);
    json_add_int(out, "timeout_ms", webhook->timeout_ms);
    json_add_time(out, "created_at", webhook->created_at);
}

/* Its event names only the host, since a path is often a credential. */
static int check_url(struct call *call, const char *url, struct error *err)
{
    struct destination destination = {0};
    struct error fault;
    if (destination_read(call->arena, url, &destination, &fault) < 0)
        return error_field(err, "url", "url cannot be used: %s", fault.message);
    json_add_text(call->event_details, "host", destination.target.host);
    return 0;
}

/* Completes the request's webhook. A secret is in the result only of the call that sets it. */
static int read_changes(struct call *call, bool is_new, struct error *err)
{
    struct change_request *request = call->request;
    struct webhook *webhook = &request->webhook;
    struct arena *arena = call->arena;
    /* A webhook is a way to read the log. */
    int r = access_check_scope(&call->caller, SCOPE_AUDIT_READ, err);
    if (r == 0 && !vault_is_configured())
        r = error_api(err, ERROR_FEATURE_DISABLED,
                      "webhooks are off, since their secrets cannot be kept; the operator turns "
                      "them on by setting SECRET_ENCRYPTION_KEY");
    if (r == 0 && webhook->url)
        r = check_url(call, webhook->url, err);
    if (r == 0 && (is_new || request->events))
        r = event_selection_read(arena, "events", request->events, &webhook->selection, err);
    if (r == 0 && (is_new || request->headers))
        r = credentials_seal_headers(arena, request->headers, webhook, err);
    if (r < 0 || !(is_new || request->secret))
        return r;

    const char *given = request->secret && *request->secret ? request->secret : NULL;
    const char *standard = NULL;
    r = credentials_seal_key(arena, given, webhook, &standard, err);
    json_add_text(call->result, "secret", given ?: standard);
    json_add_text(call->result, "signing_secret", standard);
    return r;
}

static int create(struct call *call, struct error *err)
{
    struct webhook *webhook = &((struct change_request *)call->request)->webhook;
    webhook->id = crypto_random_id("whk", arena_alloc(call->arena, ID_SIZE), ID_SIZE);
    webhook->org_id = call->caller.actor.org_id;
    webhook->created_at = clock_unix_ms();
    int r = read_changes(call, true, err);
    if (r < 0)
        return r;

    json_add_text(call->event_details, "webhook_id", webhook->id);
    describe(call->arena, webhook, call->result);
    int64_t limit = event_config.most_webhooks_per_org;
    struct journal journal = call_journal(call);
    if ((r = webhook_insert(webhook, limit, &journal, err)) != -EDQUOT)
        return r;
    r = error_api(err, ERROR_LIMIT_EXCEEDED,
                  "an organization may have %" PRId64 " webhooks (MAX_WEBHOOKS_PER_ORG)", limit);
    error_details(err, "{\"limit\":%" PRId64 "}", limit);
    return r;
}

/* It is not replayable, because a reply that is kept for replaying would hold the secret. */
const struct operation op_webhook_create = {
    .name = "webhook.create",
    .run = create,
    .fields = create_fields,
    .request_size = sizeof(struct change_request),
    .defaults =
        &(const struct change_request){
            {.is_enabled = true, .retry_count = 3, .retry_delay_ms = 1000, .timeout_ms = 30000}},
    .scope = SCOPE_ACCOUNT_WRITE,
    .audit = "webhook.create",
    .needs_admin = true,
};

static int update(struct call *call, struct error *err)
{
    struct webhook *changes = &((struct change_request *)call->request)->webhook;
    changes->id = call->item_id;
    changes->org_id = call->caller.actor.org_id;
    struct webhook webhook;
    int r = webhook_load_for(call, &webhook, err) ?: read_changes(call, false, err);
    if (r < 0)
        return r;

    bool switches = json_get_given(call->input, "enabled");
    if (switches)
        json_add_bool(call->event_details, "enabled", changes->is_enabled);
    struct journal journal = call_journal(call);
    if ((r = webhook_update(call->arena, changes, switches, &journal, &webhook, err)) == 0)
        describe(call->arena, &webhook, call->result);
    return r == -ENOENT ? refuse_as_unknown(call, err) : r;
}

const struct operation op_webhook_update = {
    .name = "webhook.update",
    .run = update,
    .fields = update_fields,
    .request_size = sizeof(struct change_request),
    .defaults =
        &(const struct change_request){{.retry_count = -1, .retry_delay_ms = -1, .timeout_ms = -1}},
    .scope = SCOPE_ACCOUNT_WRITE,
    .audit = "webhook.update",
    .needs_admin = true,
};

static int list(struct call *call, struct error *err)
{
    const struct page_request *request = call->request;
    struct webhook_page page = {0};
    int r = webhook_list(call->arena, call->caller.actor.org_id, request->limit, request->offset,
                         &page, err);
    if (r < 0)
        return r;
    cJSON *items = json_add_array(call->result, "webhooks");
    for (size_t i = 0; i < page.count; i++)
        describe(call->arena, &page.items[i], json_append_object(items));
    call_describe_page(call, request->limit, request->offset, (int64_t)page.count, page.total);
    return 0;
}

const struct operation op_webhook_list = {
    .name = "webhook.list",
    .run = list,
    TAKES_PAGE(100),
    .scope = SCOPE_ACCOUNT_READ,
    .needs_admin = true,
};

static int get(struct call *call, struct error *err)
{
    struct webhook webhook = {0};
    int r = webhook_load_for(call, &webhook, err);
    if (r == 0)
        describe(call->arena, &webhook, call->result);
    return r;
}

const struct operation op_webhook_get = {
    .name = "webhook.get",
    .run = get,
    .scope = SCOPE_ACCOUNT_READ,
    .needs_admin = true,
};

static int discard(struct call *call, struct error *err)
{
    struct webhook webhook = {0};
    int r = webhook_load_for(call, &webhook, err);
    if (r < 0)
        return r;
    json_add_bool(call->result, "success", true);
    struct journal journal = call_journal(call);
    r = webhook_delete(webhook.org_id, webhook.id, &journal, err);
    return r == -ENOENT ? refuse_as_unknown(call, err) : r;
}

const struct operation op_webhook_delete = {
    .name = "webhook.delete",
    .run = discard,
    .scope = SCOPE_ACCOUNT_WRITE,
    .audit = "webhook.delete",
    .needs_admin = true,
    .is_replayable = true,
};
