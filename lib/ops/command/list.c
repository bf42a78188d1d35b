/* The records of a sandbox's processes: one, or a page of them. */
#include "common/budget.h"
#include "ops/command/process.h"
#include "ops/command/record.h"
#include "protocol/process_limits.h"

#define DEFAULT_PAGE_SIZE 100

static int get(struct call *call, struct error *err)
{
    cJSON *json = NULL;
    return process_begin_request(call, "get", &json, err)
               ?: process_ask(call, json, REPEATABLE, err);
}

const struct operation op_process_get = {
    .name = "process.get",
    .run = get,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .needs_agent = true,
    .is_cancellable = true,
};

struct list_request {
    int64_t limit;
    int64_t offset;
    const char *status;
    const char *name;
    bool is_background;
};

#define AT(member) offsetof(struct list_request, member)

static const struct field list_fields[] = {
    {"limit", FIELD_INT, AT(limit), .min = 1, .max = PROCESS_MOST_LISTED},
    {"offset", FIELD_INT, AT(offset), .max = INT32_MAX},
    {"status", FIELD_CHOICE, AT(status), .choices = record_statuses},
    {"name", FIELD_NAME, AT(name), .max = PROCESS_LONGEST_NAME},
    {"background", FIELD_BOOL, AT(is_background)},
    {0},
};

static cJSON *describe_for_agent(const struct call *call)
{
    const struct list_request *request = call->request;
    cJSON *json = json_new_object(call->arena);
    json_add_text(json, "op", "list");
    json_add_int(json, "limit", request->limit);
    json_add_int(json, "offset", request->offset);
    json_add_text(json, "name", request->name);
    if (request->status)
        json_add_text(json, "outcomes", record_outcomes_of(call->arena, request->status));
    if (json_get_given(call->input, "background"))
        json_add_bool(json, request->is_background ? "skip_executions" : "skip_background", true);
    return json;
}

/* As text, since a tree of many short words takes far more memory than the budget would see. */
static int add_to_page(struct budgeted_buffer *page, const cJSON *record, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *process = json_new_object(&arena);
    int r = record_describe(record, process, err);
    if (r < 0)
        return r;
    struct slice text = json_print(&arena, process);
    /* Twice, since the reply is printed from it. */
    if ((r = budget_charge(page, 2 * text.size, err)) < 0)
        return r;
    buffer_append_text(&page->bytes, page->bytes.size > 1 ? "," : "");
    buffer_append(&page->bytes, text.data, text.size);
    return 0;
}

static int list(struct call *call, struct error *err)
{
    const struct list_request *request = call->request;
    struct budgeted_buffer *page = budget_new_buffer(call->arena, call->caller.actor.org_id);
    buffer_append_text(&page->bytes, "[");

    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply = {0};
    int64_t count = 0;
    int r = agent_open(call, &agent, MESSAGE_PROCESS, describe_for_agent(call), err);
    while (r == 0 && (r = agent_receive(&agent, &reply, err)) == 0 &&
           reply.type != MESSAGE_DATA_END)
        r = count++ < request->limit
                ? add_to_page(page, reply.json, err)
                : agent_misbehaved("more processes than it was asked for", err);
    if (r < 0) {
        budget_release(page);
        return r;
    }

    buffer_append_text(&page->bytes, "]");
    json_add_raw(call->result, "processes", buffer_text(&page->bytes));
    int64_t total = record_count(reply.json, "total");
    call_describe_page(call, request->limit, request->offset, count, total);
    return 0;
}

const struct operation op_process_list = {
    .name = "process.list",
    .run = list,
    .fields = list_fields,
    .request_size = sizeof(struct list_request),
    .defaults = &(const struct list_request){.limit = DEFAULT_PAGE_SIZE},
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .needs_agent = true,
    .is_cancellable = true,
};
