/* The control plane's routes about sandboxes that exist. */
#include "common/text.h"
#include "ops/sandbox/operations.h"
#include "protocol/errors.h"

#include "description.h"
#include "handlers.h"
#include "network.h"
#include "snapshots.h"

#define LARGEST_PAGE 100
#define MOST_METADATA_PAIRS 100

int e2b_get(struct e2b_request *request, struct error *err)
{
    const cJSON *sandbox = NULL;
    int r = e2b_call(request, &op_sandbox_get, NULL, &sandbox, err);
    if (r < 0)
        return r;
    description_add_listing(sandbox, request->reply);
    json_add_text(request->reply, "domain", description_domain(request->arena));
    cJSON *lifecycle = json_add_object(request->reply, "lifecycle");
    json_add_text(lifecycle, "onTimeout", json_get_text(sandbox, "on_expiry", "kill"));
    json_add_bool(lifecycle, "autoResume", false);
    return network_describe(request, request->reply, err);
}

struct list_query {
    const char *metadata;
    const char *states;
    const char *template;
    const char *started_after;
    const char *order;
    int64_t limit;
    const char *next_token;
};

#define AT(member) offsetof(struct list_query, member)

static const struct field list_fields[] = {
    {"metadata", FIELD_TEXT, AT(metadata)},
    {"state", FIELD_NAME, AT(states)},
    {"template", FIELD_NAME, AT(template)},
    {"startedAfter", FIELD_NAME, AT(started_after)},
    {"order", FIELD_CHOICE, AT(order), .choices = (const char *const[]){"asc", "desc", NULL}},
    {"limit", FIELD_INT, AT(limit), .min = 1, .max = LARGEST_PAGE},
    {"nextToken", FIELD_NAME, AT(next_token)},
    {0},
};

/* The SDKs encode each key and value, and then the pairs as a form. */
static bool decode_twice(char *text)
{
    return text_percent_decode(text, true) && text_percent_decode(text, false) &&
           utf8_is_valid(slice_of(text));
}

static int add_metadata_filter(struct arena *arena, const char *pairs, cJSON *input,
                               struct error *err)
{
    cJSON *metadata = json_add_object(input, "metadata");
    for (char *rest = arena_strdup(arena, pairs); rest && *rest;) {
        char *value = strsep(&rest, "&");
        char *key = strsep(&value, "=");
        if (!value || !decode_twice(key) || !decode_twice(value) || json_get(metadata, key) ||
            cJSON_GetArraySize(metadata) == MOST_METADATA_PAIRS)
            return error_field(
                err, "metadata",
                "metadata must be up to %d percent-encoded pairs with different keys, such as a=1&b=2",
                MOST_METADATA_PAIRS);
        json_add_text(metadata, key, value);
    }
    return 0;
}

static int add_state_filter(struct arena *arena, const char *states, cJSON *input,
                            struct error *err)
{
    bool wants_running = false;
    bool wants_paused = false;
    for (char *rest = arena_strdup(arena, states); rest && *rest;) {
        const char *state = strsep(&rest, ",");
        if (!streq(state, "running") && !streq(state, "paused"))
            return error_field(err, "state", "state must be running, paused, or both with a comma");
        *(streq(state, "paused") ? &wants_paused : &wants_running) = true;
    }
    json_add_text(input, "status", wants_paused && !wants_running ? "paused" : NULL);
    json_add_bool(input, "include_paused", wants_paused == wants_running);
    return 0;
}

int e2b_list(struct e2b_request *request, struct error *err)
{
    struct list_query query = {.order = "desc", .limit = LARGEST_PAGE};
    cJSON *input = json_new_object(request->arena);
    int r = e2b_read(request, list_fields, &query, err)
                ?: add_metadata_filter(request->arena, query.metadata, input, err)
                ?: add_state_filter(request->arena, query.states, input, err);
    if (r < 0)
        return r;
    if (query.template && *query.template)
        json_add_text(input, "template",
                      description_is_default_template(query.template) ? "" : query.template);
    json_add_text(input, "created_from", query.started_after);
    json_add_text(input, "order", streq(query.order, "asc") ? "oldest" : "newest");
    json_add_text(input, "after", query.next_token);
    json_add_int(input, "limit", query.limit);
    const cJSON *page = NULL;
    if ((r = e2b_call(request, &op_sandbox_list, input, &page, err)) < 0)
        return r;

    cJSON *list = e2b_reply_list(request);
    const char *last_id = "";
    const cJSON *sandbox;
    cJSON_ArrayForEach(sandbox, json_get(page, "sandboxes")) {
        description_add_listing(sandbox, json_append_object(list));
        last_id = json_get_text(sandbox, "sandbox_id", "");
    }
    description_add_next_token(request, page, last_id);
    return 0;
}

int e2b_kill(struct e2b_request *request, struct error *err)
{
    return e2b_call(request, &op_sandbox_delete, NULL, NULL, err);
}

int e2b_set_timeout(struct e2b_request *request, struct error *err)
{
    static const struct field fields[] = {
        {"timeout", FIELD_INT, .is_required = true, .max = INT32_MAX}, {0}};
    int64_t seconds = 0;
    int r = e2b_read(request, fields, &seconds, err);
    if (r < 0)
        return r;
    cJSON *input = json_new_object(request->arena);
    json_add_int(input, "remaining_seconds", MAX(seconds, 1));
    return e2b_call(request, &op_sandbox_extend, input, NULL, err);
}

static int get_status(struct e2b_request *request, const char **ret, struct error *err)
{
    const cJSON *sandbox = NULL;
    int r = e2b_call(request, &op_sandbox_status, NULL, &sandbox, err);
    *ret = json_get_text(sandbox, "status", "");
    return r;
}

int e2b_pause(struct e2b_request *request, struct error *err)
{
    static const struct e2b_gap gaps[] = {{"memory", SNAPSHOTS_HOLD_NO_MEMORY}, {0}};
    const char *status = "";
    int r = e2b_refuse_gaps(request->input.object, gaps, err);
    if (r == 0 && e2b_may_call(request, &op_sandbox_status))
        r = get_status(request, &status, err);
    if (r < 0)
        return r;
    if (streq(status, "paused"))
        return error_api(err, ERROR_SANDBOX_INVALID_STATE, "the sandbox is paused already");

    r = e2b_call(request, &op_sandbox_pause, NULL, NULL, err);
    /* The SDKs take every 409 to mean that it was paused already. */
    if (r < 0 && err->kind && err->kind->status == ERROR_SANDBOX_INVALID_STATE.status)
        err->kind = &ERROR_VALIDATION;
    return r;
}

int e2b_health(struct e2b_request *request, struct error *err)
{
    const char *status;
    int r = get_status(request, &status, err);
    if (r == 0 && !streq(status, "running"))
        return error_api(err, ERROR_SANDBOX_NOT_RUNNING, "the sandbox is %s", status);
    return r;
}

static void describe_sample(const cJSON *usage, cJSON *out)
{
    const cJSON *cpu = json_get(usage, "cpu");
    const cJSON *memory = json_get(usage, "memory");
    const cJSON *disk = json_get(usage, "disk");
    int64_t millis = (int64_t)(1000 * cJSON_GetNumberValue(json_get(cpu, "limit_cores")));
    json_add_reference(out, "timestamp", json_get(usage, "sampled_at"));
    json_add_int(out, "timestampUnix", description_time(usage, "sampled_at") / 1000);
    json_add_int(out, "cpuCount", howmany(millis, 1000));
    json_add_reference(out, "cpuUsedPct", json_get(cpu, "recent_percent"));
    json_add_int(out, "memUsed", json_get_int(memory, "used_bytes", 0));
    json_add_int(out, "memTotal", json_get_int(memory, "limit_bytes", 0));
    json_add_int(out, "memCache", json_get_int(memory, "cache_bytes", 0));
    json_add_int(out, "diskUsed", json_get_int(disk, "used_bytes", 0));
    json_add_int(out, "diskTotal", json_get_int(disk, "limit_bytes", 0));
}

/* No history is kept, so there is one sample at most: the present one. */
int e2b_metrics(struct e2b_request *request, struct error *err)
{
    struct span {
        int64_t start;
        int64_t end;
    } span = {0, INT64_MAX};
    static const struct field fields[] = {
        {"start", FIELD_INT, offsetof(struct span, start)},
        {"end", FIELD_INT, offsetof(struct span, end)},
        {0},
    };
    /* The SDKs round to seconds, so their "now" may be the one before or after ours. */
    int64_t now = clock_unix_ms() / 1000;
    const cJSON *usage = NULL;
    int r = e2b_read(request, fields, &span, err)
                ?: e2b_call(request, &op_sandbox_usage, NULL, &usage, err);
    cJSON *list = e2b_reply_list(request);
    if (r == 0 && span.start <= now + 1 && now - 1 <= span.end)
        describe_sample(usage, json_append_object(list));
    return r < 0 && err->kind == &ERROR_SANDBOX_NOT_RUNNING ? 0 : r;
}
