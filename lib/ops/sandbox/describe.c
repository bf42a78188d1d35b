#include "ops/sandbox/describe.h"

#include "ops/sandbox/budget.h"
#include "ops/template/lookup.h"
#include "ops/time_bound.h"
#include "store/sandbox_search.h"

#define DEFAULT_PAGE_SIZE 100

/* Older clients require one. A pod behind a Unix socket has no address but its own loopback. */
static struct slice ip_of(const char *address)
{
    if (after_prefix(address, "unix:"))
        return slice_of("127.0.0.1");
    if (*address == '[')
        return (struct slice){address + 1, strcspn(address + 1, "]")};
    return (struct slice){address, strcspn(address, ":")};
}

static void describe_pauses(const struct sandbox *sandbox, cJSON *object)
{
    if (sandbox->pauses_on_expiry)
        json_add_text(object, "on_expiry", "pause");
    if (sandbox->pause_phase == PAUSE_SAVING)
        json_add_bool(object, "pausing", true);
    if (sandbox->pause_error)
        json_add_raw(object, "pause_error", sandbox->pause_error);
    if (sandbox->paused_at)
        json_add_time(object, "paused_at", sandbox->paused_at);
    if (sandbox->resumed_at)
        json_add_time(object, "resumed_at", sandbox->resumed_at);
}

void sandbox_describe(const struct sandbox *sandbox, cJSON *object)
{
    cJSON_Delete(take_pointer(&object->child));
    json_add_text(object, "sandbox_id", sandbox->id);
    json_add_text(object, "org_id", sandbox->org_id);
    json_add_text(object, "session_id", sandbox->session_id);
    json_add_text(object, "status", sandbox_state_name(sandbox->state));
    json_add_time(object, "created_at", sandbox->created_at);
    json_add_time(object, "expires_at", sandbox->expires_at);
    pod_spec_to_json(&sandbox->spec, object);
    json_add_text(object, "resource_class", "dedicated");
    json_add_raw(object, "metadata", sandbox->metadata);
    json_add_text(object, "template", sandbox->template);
    json_add_bool(object, "private", sandbox->is_private);
    if (sandbox->idle_timeout_seconds)
        json_add_int(object, "idle_timeout_seconds", sandbox->idle_timeout_seconds);
    if (sandbox_has_budget(sandbox))
        sandbox_describe_budget(sandbox, json_add_object(object, "budget"));
    describe_pauses(sandbox, object);
    if (sandbox->pod.address)
        json_add_bytes(object, "pod_ip", ip_of(sandbox->pod.address));
    if (sandbox->startup_metrics)
        json_add_raw(object, "startup_metrics", sandbox->startup_metrics);
}

struct sandbox_filter sandbox_filter_for(const struct call *call, const cJSON *metadata)
{
    return (struct sandbox_filter){
        .org_id = call->caller.actor.org_id,
        .user_id = call_is_by_admin(call) ? NULL : call->caller.actor.user_id,
        .metadata = metadata ? json_print(call->arena, metadata).data : "{}",
        .limit = DEFAULT_PAGE_SIZE,
    };
}

static int get(struct call *call, struct error *err)
{
    sandbox_describe(call->sandbox, call->result);
    return 0;
}

const struct operation op_sandbox_get = {
    .name = "sandbox.get",
    .run = get,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
};

static int get_status(struct call *call, struct error *err)
{
    json_add_text(call->result, "sandbox_id", call->sandbox->id);
    json_add_text(call->result, "status", sandbox_state_name(call->sandbox->state));
    json_add_time(call->result, "expires_at", call->sandbox->expires_at);
    return 0;
}

const struct operation op_sandbox_status = {
    .name = "sandbox.status",
    .run = get_status,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
};

struct list_request {
    int64_t limit;
    int64_t offset;
    const char *status;
    const cJSON *metadata;
    bool includes_paused;
    const char *template;
    const char *created_from;
    const char *order;
    const char *after;
};

static const struct field list_fields[] = {
    PAGE_FIELDS(struct list_request),
    {"status", FIELD_CHOICE, offsetof(struct list_request, status),
     .choices = (const char *const[]){"creating", "running", "paused", NULL}},
    SANDBOX_METADATA_FIELD(offsetof(struct list_request, metadata)),
    {"include_paused", FIELD_BOOL, offsetof(struct list_request, includes_paused)},
    {"template", FIELD_NAME, offsetof(struct list_request, template), .max = TEMPLATE_LONGEST_NAME},
    {"created_from", FIELD_NAME, offsetof(struct list_request, created_from)},
    {"order", FIELD_CHOICE, offsetof(struct list_request, order),
     .choices = (const char *const[]){"newest", "oldest", NULL}},
    {"after", FIELD_NAME, offsetof(struct list_request, after), .max = 128},
    {0},
};

static int list(struct call *call, struct error *err)
{
    const struct list_request *request = call->request;
    struct sandbox_filter filter = sandbox_filter_for(call, request->metadata);
    filter.status = request->status;
    filter.limit = request->limit ?: filter.limit;
    filter.offset = request->offset;
    filter.includes_paused = request->includes_paused;

    int64_t from_us = 0;
    int r =
        time_bound_read(call->arena, "created_from", request->created_from, false, &from_us, err);
    if (r < 0)
        return r;
    const char *template = request->template;
    const struct sandbox_search search = {
        .filter = filter,
        .template = template ? template_clean_name(call->arena, template) ?: template : NULL,
        .created_from = from_us / 1000,
        .after_id = request->after && *request->after ? request->after : NULL,
        .is_oldest_first = streq(request->order ?: "", "oldest"),
    };
    struct sandbox_list found;
    int64_t total;
    r = sandbox_search(call->arena, &search, &found, &total, err);
    if (r < 0)
        return r;

    cJSON *sandboxes = json_add_array(call->result, "sandboxes");
    for (size_t i = 0; i < found.count; i++)
        sandbox_describe(&found.items[i], json_append_object(sandboxes));
    call_describe_page(call, filter.limit, filter.offset, (int64_t)found.count, total);
    return 0;
}

const struct operation op_sandbox_list = {
    .name = "sandbox.list",
    .run = list,
    .fields = list_fields,
    .request_size = sizeof(struct list_request),
    .scope = SCOPE_READ,
};
