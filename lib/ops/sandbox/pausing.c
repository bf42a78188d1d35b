#include "ops/sandbox/pausing.h"

#include "common/log.h"
#include "common/metrics.h"
#include "ops/sandbox/describe.h"
#include "ops/sandbox/end.h"
#include "protocol/agent_call.h"
#include "protocol/process_limits.h"
#include "store/sandbox_pause.h"

/* More than the agent allows itself. */
#define FREEZE_PATIENCE_MS 30000
#define THAW_PATIENCE_MS 3000

struct pause_config pause_config;

const struct setting pause_settings[] = {
    {"MAX_PAUSED_PER_ORG", SETTING_INT, &pause_config.most_per_org, "1000",
     "With this many paused sandboxes, an organization can ask for no more pauses.", .min = 1},
    {"PAUSED_RETENTION_SECONDS", SETTING_INT, &pause_config.retention_seconds, "2592000",
     "How long a paused sandbox is kept.", .min = 1, .max = INT32_MAX},
    {"PAUSE_TIMEOUT_MS", SETTING_INT, &pause_config.timeout_ms, "120000",
     "How long a pause may go without a worker before it is called off.", .min = 100,
     .max = INT32_MAX},
    {"PAUSE_RETRY_SECONDS", SETTING_INT, &pause_config.retry_seconds, "60",
     "How long a sandbox runs on, at least, after a pause that failed.", .min = 1,
     .max = INT32_MAX},
    {0},
};

static struct metric pauses = {
    "emberpod_pauses_total", METRIC_COUNTER, "Pauses, by how they ended.", {"outcome"}};

METRICS_AT_START(declare_metrics)
{
    metric_declare(&pauses, "paused");
    metric_declare(&pauses, "failed");
}

int pausing_begin(struct sandbox *sandbox, const struct journal *journal, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *input = json_new_object(&arena);
    json_add_text(input, "sandbox_id", sandbox->id);
    json_add_int(input, "turn", sandbox->turn + 1);
    struct new_job job = {PAUSE_JOB, journal->event.actor, .input = input};
    return sandbox_begin_pause(sandbox, clock_unix_ms() + pause_config.timeout_ms, &job, journal,
                               err);
}

int pausing_begin_unasked(const struct sandbox *sandbox, const char *reason, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_text(details, "reason", reason);
    struct journal journal = {
        .event = {{sandbox->org_id}, sandbox->id, .action = "sandbox.pause", .details = details}};
    struct sandbox copy = *sandbox;
    return pausing_begin(&copy, &journal, err);
}

/* `json` has the request's other fields. Fails with FEATURE_DISABLED if the agent has no such call.
 */
static int tell_agent(struct agent_call *call, const struct sandbox *sandbox, cJSON *json,
                      int64_t patience_ms, struct agent_reply *ret, struct error *err)
{
    json_add_text(json, "sandbox_id", sandbox->id);
    json_add_int(json, "turn", sandbox->turn);
    struct agent_request request = {&sandbox->pod, MESSAGE_FREEZE, json,
                                    .patience_ms = patience_ms};
    int r = agent_call_open(call, &request, err)
                ?: agent_call_expect(call, MESSAGE_FREEZE_REPLY, ret, err);
    if (r < 0 && err->kind == &ERROR_VALIDATION)
        return error_api(err, ERROR_FEATURE_DISABLED,
                         "its agent is of a release that cannot pause");
    return r;
}

static int thaw(const struct sandbox *sandbox, bool is_overdue, const char *spent_ids,
                struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_bool(json, "thaw", true);
    json_add_bool(json, "overdue", is_overdue);
    json_add_text(json, "spent_ids", spent_ids);
    cleanup_agent_call struct agent_call call = {0};
    return tell_agent(&call, sandbox, json, THAW_PATIENCE_MS, &(struct agent_reply){0}, err);
}

int pausing_freeze(struct arena *arena, const struct sandbox *sandbox, const char **ret_spent_ids,
                   struct error *err)
{
    cleanup_agent_call struct agent_call call = {0};
    struct agent_reply reply = {0};
    int r = tell_agent(&call, sandbox, json_new_object(arena), FREEZE_PATIENCE_MS, &reply, err);
    if (r < 0)
        return r;
    const char *ids = json_get_text(reply.json, "spent_ids", "");
    size_t size = strspn(ids, " 0123456789abcdefghijklmnopqrstuvwxyz");
    if (ids[size] || size > SPENT_IDS_BYTES)
        return agent_misbehaved("something other than ids of commands", err);
    *ret_spent_ids = size ? arena_strdup(arena, ids) : NULL;
    return 0;
}

int pausing_commit(const struct sandbox *sandbox, const char *checkpoint_id, const char *spent_ids,
                   const struct actor *actor, struct error *err)
{
    struct sandbox paused = *sandbox;
    paused.state = SANDBOX_PAUSED;
    paused.pause_phase = PAUSE_NONE;
    paused.pod = (struct pod_endpoint){0};
    paused.checkpoint_id = checkpoint_id;
    paused.paused_at = clock_unix_ms();
    paused.expires_at = paused.paused_at + pause_config.retention_seconds * 1000;

    cleanup_arena struct arena arena = {0};
    cJSON *response = json_new_object(&arena);
    sandbox_describe(&paused, response);
    struct journal journal = {{*actor, sandbox->id, .action = "sandbox.paused"},
                              {.response = json_print(&arena, response).data}};
    int r = sandbox_set_paused(&paused, spent_ids, &journal, err);
    if (r < 0)
        return r;
    metric_record(&pauses, 1, "paused");
    sandbox_leave_pod(sandbox);
    return 0;
}

static int report_failure(const struct sandbox *sandbox, const struct error *cause,
                          struct error *err)
{
    bool is_public = cause->kind && cause->kind != &ERROR_NOT_BOUND;
    cleanup_arena struct arena arena = {0};
    cJSON *error = json_new_object(&arena);
    json_add_text(error, "code", (is_public ? cause->kind : &ERROR_UNAVAILABLE)->code);
    json_add_bytes(error, "message",
                   slice_of(is_public ? cause->message : "its files could not be saved"));

    struct journal journal = {.event = {{sandbox->org_id},
                                        sandbox->id,
                                        "sandbox.paused",
                                        .has_failed = true,
                                        .details = error}};
    int r = sandbox_fail_pause(sandbox, json_print(&arena, error).data,
                               clock_unix_ms() + THAW_PATIENCE_MS, &journal, err);
    if (r < 0)
        return r;
    metric_record(&pauses, 1, "failed");
    log_warn("a pause failed, and the sandbox runs on", LOG_TEXT("sandbox", sandbox->id),
             LOG_ERROR(cause));
    return 0;
}

int pausing_undo(const struct sandbox *sandbox, const struct error *cause, struct error *err)
{
    int64_t overtime_ms = 0;
    int r = sandbox_load_overtime(sandbox->id, &overtime_ms, err);
    if (r < 0)
        return r;
    /* Its files would be gone by now if it had been paused in time. */
    if (overtime_ms > pause_config.retention_seconds * 1000)
        return sandbox_end_unasked(sandbox, "expired",
                                   "it could not be paused within PAUSED_RETENTION_SECONDS", err);

    int64_t next_try = clock_unix_ms() + THAW_PATIENCE_MS;
    r = sandbox->pause_phase == PAUSE_SAVING
            ? report_failure(sandbox, cause, err)
            : sandbox_renew(sandbox->id, sandbox->turn, next_try, err);
    if (r < 0)
        return r;
    r = thaw(sandbox, overtime_ms > 0, NULL, err);
    if (r < 0 && err->kind != &ERROR_FEATURE_DISABLED && err->kind != &ERROR_NOT_BOUND)
        return r;
    return sandbox_forget_pause(sandbox, clock_unix_ms() + pause_config.retry_seconds * 1000, err);
}

int resuming_recall_commands(const struct sandbox *sandbox, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *ids = NULL;
    int r = sandbox_load_spent_ids(&arena, sandbox->id, &ids, err);
    return r == 0 && ids ? thaw(sandbox, false, ids, err) : r;
}

int resuming_undo(const struct sandbox *sandbox, const char *detail, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_bytes(details, "message", slice_of(detail ?: "it did not start"));
    struct journal journal = {.event = {{sandbox->org_id},
                                        sandbox->id,
                                        "sandbox.ready",
                                        .has_failed = true,
                                        .details = details}};
    int r = sandbox_fail_resume(sandbox, &journal, err);
    if (r == 0)
        sandbox_leave_pod(sandbox);
    return r;
}
