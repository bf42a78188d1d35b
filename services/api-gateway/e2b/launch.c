/* The routes that give an SDK a sandbox to use: create, connect and fork. */
#include "common/log.h"
#include "common/task.h"
#include "ops/sandbox/operations.h"
#include "protocol/errors.h"

#include "description.h"
#include "handlers.h"
#include "network.h"
#include "snapshots.h"

#define DEFAULT_TIMEOUT_SECONDS 300
#define CREATED 201

struct wish {
    int64_t timeout_seconds;
    int64_t count;
    const char *template;
    int64_t cpus;
    int64_t mebibytes;
    bool pauses;
    const cJSON *metadata;
    const cJSON *env;
};

#define AT(member) offsetof(struct wish, member)

static const struct field fields[] = {
    {"timeout", FIELD_INT, AT(timeout_seconds), .max = INT32_MAX},
    {"count", FIELD_INT, AT(count), .min = 1},
    {"templateID", FIELD_NAME, AT(template)},
    {"cpuCount", FIELD_INT, AT(cpus), .min = 1},
    {"memoryMB", FIELD_INT, AT(mebibytes), .min = 1, .max = INT32_MAX},
    {"autoPause", FIELD_BOOL, AT(pauses)},
    {"metadata", FIELD_MAP, AT(metadata), .max = MiB},
    {"envVars", FIELD_MAP, AT(env), .max = MiB},
    {0},
};

static int read_wish(struct e2b_request *request, const struct e2b_gap *gaps, struct wish *ret,
                     struct error *err)
{
    *ret = (struct wish){DEFAULT_TIMEOUT_SECONDS, 1, ""};
    int r =
        e2b_refuse_gaps(request->input.object, gaps, err) ?: e2b_read(request, fields, ret, err);
    ret->timeout_seconds = MAX(ret->timeout_seconds, 1);
    return r;
}

/* Nobody will learn its id, so it would hold a slot of the quota for nothing. */
static void abandon(struct e2b_request *request, const cJSON *sandbox)
{
    struct error err;
    request->sandbox_id = json_get_text(sandbox, "sandbox_id", "");
    if (e2b_call(request, &op_sandbox_delete, NULL, NULL, &err) < 0)
        log_warn("a sandbox that could not be handed over is left to expire", LOG_ERROR(&err));
}

static int hand_over(struct e2b_request *request, const cJSON *sandbox, enum port_access access,
                     cJSON *out, struct error *err)
{
    request->sandbox_id = json_get_text(sandbox, "sandbox_id", "");
    return network_open_ports(request, access, err)
               ?: description_add_connection(request, sandbox, out, err);
}

static int refuse_auto_resume(const cJSON *body, struct error *err)
{
    if (!cJSON_IsTrue(json_get(json_get(body, "autoResume"), "enabled")))
        return 0;
    return error_api(err, ERROR_FEATURE_DISABLED,
                     "Emberpod does not support autoResume: connect to the sandbox to resume it");
}

int e2b_create(struct e2b_request *request, struct error *err)
{
    static const struct e2b_gap gaps[] = {
        {"autoPauseMemory", SNAPSHOTS_HOLD_NO_MEMORY},
        {"pausedRetentionSeconds", "PAUSED_RETENTION_SECONDS is for all sandboxes"},
        {"volumeMounts", "use snapshots, or /api/v1/artifacts"},
        {"mcp", "start MCP servers at /api/v1/sandbox/{id}/mcp"},
        {"iam", "bind a secret to the host at /api/v1/secrets"},
        {0},
    };
    struct wish wish;
    enum port_access access = PORTS_CLOSED;
    cJSON *input = json_new_object(request->arena);
    int r = read_wish(request, gaps, &wish, err) ?: refuse_auto_resume(request->input.object, err)
                ?: network_read_for_create(request, input, &access, err)
                ?: snapshots_resolve(request, wish.template, input, err);
    if (r < 0)
        return r;
    json_add_int(input, "timeout_seconds", wish.timeout_seconds);
    json_add_text(input, "on_expiry", wish.pauses ? "pause" : NULL);
    json_add_reference(input, "metadata", wish.metadata);
    json_add_reference(input, "env", wish.env && wish.env->child ? wish.env : NULL);
    if (wish.cpus)
        json_add_int(input, "cpus", wish.cpus);
    if (wish.mebibytes)
        json_add_int(input, "memory", wish.mebibytes * MiB);

    TASK_SHIELD();
    struct call call = {&op_sandbox_create, request->arena, .input = input,
                        .idempotency_key = http_header(request->exchange, "idempotency-key")};
    if ((r = e2b_dispatch(&request->caller, &call, err)) < 0)
        return r;
    /* With a key, a repeat will ask for this very sandbox. */
    if ((r = hand_over(request, call.result, access, request->reply, err)) < 0 &&
        !call.idempotency_key)
        abandon(request, call.result);
    return r;
}

/* The SDKs ask for the default on every connect, and that must not shut a viewer out. */
static int lengthen(struct e2b_request *request, const cJSON *sandbox, int64_t seconds,
                    struct error *err)
{
    bool is_default = seconds == DEFAULT_TIMEOUT_SECONDS;
    if (description_time(sandbox, "expires_at") >= clock_unix_ms() + seconds * 1000 ||
        (is_default && !e2b_may_call(request, &op_sandbox_extend)))
        return 0;
    cJSON *input = json_new_object(request->arena);
    json_add_int(input, "remaining_seconds", seconds);
    int r = e2b_call(request, &op_sandbox_extend, input, NULL, err);
    return r < 0 && is_default && err->kind == &ERROR_FORBIDDEN ? 0 : r;
}

int e2b_connect(struct e2b_request *request, struct error *err)
{
    static const struct e2b_gap gaps[] = {
        {"memory", SNAPSHOTS_HOLD_NO_MEMORY},
        {"cpuCount", "a sandbox keeps its size; create one from a snapshot"},
        {"memoryMB", "a sandbox keeps its size; create one from a snapshot"},
        {0},
    };
    struct wish wish;
    const cJSON *sandbox = NULL;
    int r = read_wish(request, gaps, &wish, err)
                ?: e2b_call(request, &op_sandbox_get, NULL, &sandbox, err);
    if (r < 0)
        return r;

    if (streq(json_get_text(sandbox, "status", ""), "running") && !json_get(sandbox, "pausing")) {
        r = lengthen(request, sandbox, wish.timeout_seconds, err);
    } else {
        cJSON *input = json_new_object(request->arena);
        json_add_int(input, "timeout_seconds", wish.timeout_seconds);
        request->status = CREATED;
        r = e2b_call(request, &op_sandbox_resume, input, &sandbox, err);
    }
    return r < 0 ? r : description_add_connection(request, sandbox, request->reply, err);
}

int e2b_fork(struct e2b_request *request, struct error *err)
{
    struct wish wish;
    enum port_access access = PORTS_CLOSED;
    int r = read_wish(request, &(struct e2b_gap){0}, &wish, err)
                ?: network_find_port_access(request, &access, err);
    if (r < 0)
        return r;
    cJSON *input = json_new_object(request->arena);
    json_add_int(input, "count", wish.count);
    json_add_int(input, "timeout_seconds", wish.timeout_seconds);

    TASK_SHIELD();
    const cJSON *brood = NULL;
    if ((r = e2b_call(request, &op_sandbox_fork, input, &brood, err)) < 0)
        return r;
    cJSON *list = e2b_reply_list(request);
    const cJSON *fork;
    cJSON_ArrayForEach(fork, json_get(brood, "sandboxes"))
        if (r == 0)
            r = hand_over(request, fork, access,
                          json_add_object(json_append_object(list), "sandbox"), err);
    cJSON_ArrayForEach(fork, json_get(brood, "sandboxes"))
        if (r < 0)
            abandon(request, fork);
    return r;
}
