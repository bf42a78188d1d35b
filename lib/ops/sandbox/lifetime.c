/* The operations that move a sandbox's end. */
#include "ops/sandbox/describe.h"
#include "ops/sandbox/end.h"
#include "ops/sandbox/lookup.h"
#include "protocol/errors.h"

struct extend_request {
    int64_t additional_seconds;
    int64_t remaining_seconds;
};

static const struct field extend_fields[] = {
    {"additional_seconds", FIELD_INT, offsetof(struct extend_request, additional_seconds), .min = 1,
     .max = 86400},
    {"remaining_seconds", FIELD_INT, offsetof(struct extend_request, remaining_seconds), .min = 1,
     .max = INT32_MAX},
    {0},
};

static int extend(struct call *call, struct error *err)
{
    const struct extend_request *request = call->request;
    struct sandbox *sandbox = call->sandbox;

    if (!request->additional_seconds == !request->remaining_seconds)
        return error_field(err, "additional_seconds",
                           "either additional_seconds or remaining_seconds is required, not both");
    if (sandbox->pause_phase == PAUSE_SAVING)
        return error_api(err, ERROR_SANDBOX_NOT_RUNNING,
                         "sandbox %s is being paused; resume it for a new lifetime", sandbox->id);

    /* The plan caps the whole lifetime, but a smaller plan never takes back what was granted. */
    int64_t latest = (sandbox->resumed_at ?: sandbox->created_at) +
                     call->caller.plan.max_lifetime_seconds * 1000;
    int64_t now = clock_unix_ms();
    int64_t wanted = request->remaining_seconds
                         ? now + request->remaining_seconds * 1000
                         : MAX(sandbox->expires_at, now) + request->additional_seconds * 1000;
    sandbox->expires_at = MIN(wanted, MAX(sandbox->expires_at, latest));
    sandbox_describe(sandbox, call->result);
    call->event_details = json_new_object(call->arena);
    json_add_time(call->event_details, "expires_at", sandbox->expires_at);

    struct journal journal = call_journal(call);
    int r = sandbox_set_expiry(sandbox, &journal, err);
    if (r < 0)
        return r;
    sandbox->revision++;
    sandbox_remember(sandbox);
    return 0;
}

const struct operation op_sandbox_extend = {
    .name = "sandbox.extend",
    .run = extend,
    .fields = extend_fields,
    .request_size = sizeof(struct extend_request),
    .scope = SCOPE_WRITE,
    .role = ROLE_OWNER,
    .audit = "sandbox.extend",
    .needs_credit = true,
    .needs_agent = true,
    .is_replayable = true,
};

static int stop(struct call *call, struct error *err)
{
    json_add_bool(call->result, "success", true);
    json_add_text(call->result, "sandbox_id", call->sandbox->id);
    struct journal journal = call_journal(call);
    return sandbox_end(call->sandbox, "stopped", NULL, &journal, err);
}

const struct operation op_sandbox_stop = {
    .name = "sandbox.stop",
    .run = stop,
    .scope = SCOPE_WRITE,
    .role = ROLE_OWNER,
    .audit = "sandbox.stop",
    .is_replayable = true,
};

const struct operation op_sandbox_delete = {
    .name = "sandbox.delete",
    .run = stop,
    .scope = SCOPE_WRITE,
    .role = ROLE_OWNER,
    .audit = "sandbox.delete",
    .is_replayable = true,
};

struct stop_many_request {
    const cJSON *metadata;
};

static const struct field stop_many_fields[] = {
    SANDBOX_METADATA_FIELD(offsetof(struct stop_many_request, metadata)),
    {0},
};

static int stop_many(struct call *call, struct error *err)
{
    const struct stop_many_request *request = call->request;
    if (!request->metadata || !request->metadata->child)
        return error_api(err, ERROR_VALIDATION,
                         "say which sandboxes to stop, with metadata.KEY=VALUE");

    struct sandbox_filter filter = sandbox_filter_for(call, request->metadata);
    filter.must_own = filter.includes_paused = true;
    struct journal journal = call_journal(call);
    cJSON *stopped = json_add_array(call->result, "sandbox_ids");

    /* One that changes meanwhile is in the next page. The count keeps new ones from holding us
     * here. */
    for (int64_t tries_left = INT64_MAX; tries_left > 0;) {
        cleanup_arena struct arena arena = {0};
        struct sandbox_list page;
        int64_t total;
        int r = sandbox_list(&arena, &filter, &page, &total, err);
        if (r < 0)
            return r;
        tries_left = page.count ? MIN(tries_left, 4 * total) - (int64_t)page.count : 0;

        for (const struct sandbox *sandbox = page.items; sandbox < page.items + page.count;
             sandbox++) {
            journal.event.sandbox_id = sandbox->id;
            r = sandbox_end(sandbox, "stopped", NULL, &journal, err);
            if (r == 0)
                cJSON_AddItemToArray(stopped, cJSON_CreateString(sandbox->id));
            else if (r != -ESTALE)
                return r;
        }
    }
    json_add_int(call->result, "stopped", cJSON_GetArraySize(stopped));
    json_add_bool(call->result, "success", true);
    return 0;
}

const struct operation op_sandbox_stop_many = {
    .name = "sandbox.stop_many",
    .run = stop_many,
    .fields = stop_many_fields,
    .request_size = sizeof(struct stop_many_request),
    .scope = SCOPE_WRITE,
    .audit = "sandbox.stop",
};
