#include "ops/agent_session/calls.h"

#include "common/log.h"
#include "common/text.h"
#include "ops/command/launch.h"
#include "ops/command/record.h"
#include "ops/nested.h"
#include "protocol/agent_call.h"
#include "protocol/errors.h"
#include "store/agent_session_call.h"

#define AGENT_PATIENCE_MS 10000
/* From a command's admission until its agent must have heard of it. */
#define LONGEST_LAUNCH_MS 30000

static bool is_command(const struct session_step *step)
{
    return step->inner.operation == &op_command_execute;
}

static struct session_call identify(struct call *call, const struct agent_session *session,
                                    const struct session_step *step)
{
    struct arena *arena = call->arena;
    struct session_call record = {session->id, .tool = step->tool};
    if (!call->idempotency_key) {
        record.id = crypto_random_id("cal", arena_alloc(arena, ID_SIZE), ID_SIZE);
        return record;
    }
    const char *content[] = {call->operation->name, call->caller.actor.user_id,
                             json_print(arena, call->input).data};
    record.fingerprint = call_digest(call, content, ARRAY_SIZE(content));
    record.id =
        arena_printf(arena, "cal%.*s", ID_SIZE - 4, call_digest(call, &call->idempotency_key, 1));
    return record;
}

/* A command always gets a key, so that its id is known, and recorded, before it starts. */
static void aim(struct call *call, struct session_step *step, struct session_call *record)
{
    record->sandbox_id = step->inner.sandbox_id = call->sandbox->id;
    record->timeout_ms = step->timeout_ms;
    if (!is_command(step))
        return;
    const char *key = arena_printf(call->arena, "%s/%s", record->session_id, record->id);
    step->inner.idempotency_key = key;
    record->execution_id = launch_choose_id(
        &(struct call){.arena = call->arena, .sandbox = call->sandbox, .idempotency_key = key});
}

static cJSON *describe_start(struct call *call, const struct session_step *step,
                             const struct session_call *record)
{
    struct call described = {.arena = call->arena, .event_details = json_new_object(call->arena)};
    json_add_text(described.event_details, "call_id", record->id);
    json_add_text(described.event_details, "execution_id", record->execution_id);
    if (!step->tool)
        launch_describe_for_event(&described,
                                  &(struct launch){json_get(step->inner.input, "command")});
    return described.event_details;
}

static int admit(struct call *call, struct agent_session *session, struct session_step *step,
                 struct session_call *record, enum call_verdict *ret, struct error *err)
{
    while (session->sandbox_id) {
        aim(call, step, record);
        int r = session_call_admit(record, describe_start(call, step, record), ret, err);
        if (r < 0 || *ret != CALL_REFUSED)
            return r;
        r = session_find(call, ROLE_OPERATOR, session, err)
                ?: session_await_rotation(call, ROLE_OPERATOR, session, err);
        if (r != 0)
            return r;
        if (session->status != SESSION_RUNNING)
            break;
    }
    return session_refuse(session, err);
}

static void complete_input(struct arena *arena, const struct agent_session *session,
                           struct session_step *step, int64_t timeout_ms)
{
    cJSON *input = (cJSON *)step->inner.input;
    const char *directory = session_resolve_path(arena, session, step->working_dir);
    json_set(input, "timeout", cJSON_CreateNumber((double)timeout_ms));
    json_set(input, "cwd", NULL);
    json_set_text(input, "working_dir", directory);
}

static struct call_outcome outcome_of_exit(struct arena *arena, int64_t code, const char *outcome)
{
    cJSON *payload = json_new_object(arena);
    json_add_int(payload, "exit_code", code);
    json_add_text(payload, "outcome", outcome);
    return (struct call_outcome){payload, .has_succeeded = code == 0};
}

static struct call_outcome outcome_of_result(struct arena *arena, const struct session_step *step)
{
    const cJSON *result = step->inner.result;
    if (!is_command(step))
        return (struct call_outcome){.has_succeeded = !cJSON_IsTrue(json_get(result, "isError"))};
    /* A stream's last event has another name for it. */
    const cJSON *code = json_get(result, "exit_code") ?: json_get(result, "code");
    return outcome_of_exit(arena, strtoll(json_print(arena, code).data, NULL, 10),
                           json_get_text(result, "outcome", NULL));
}

static struct call_outcome outcome_of_failure(struct arena *arena, const struct error *failure)
{
    char *message = arena_strdup(arena, failure->kind ? failure->message : "it was cut off");
    utf8_mend(message);
    return (struct call_outcome){
        .failure = message,
        .is_void = failure->kind == &ERROR_VALIDATION || failure->kind == &ERROR_BLOCKED_BY_RULE,
    };
}

int session_run_step(struct call *call, struct agent_session *session, struct session_step *step,
                     struct error *err)
{
    struct session_call record = identify(call, session, step);
    enum call_verdict verdict = CALL_REFUSED;
    int r = admit(call, session, step, &record, &verdict, err);
    if (r < 0)
        return r;
    if (verdict == CALL_DIFFERS || verdict == CALL_GONE)
        return error_api(
            err, ERROR_IDEMPOTENCY_KEY_REUSED, "%s; use a new key",
            verdict == CALL_DIFFERS
                ? "this Idempotency-Key was used for a different request"
                : "the call with this Idempotency-Key was made, and its result is gone");
    if (verdict == CALL_REREADS)
        step->inner.resume_execution_id = record.execution_id;
    complete_input(call->arena, session, step, record.timeout_ms);
    json_add_text(call->event_details, "call_id", record.id);
    call_record_now(call);

    r = nested_call(call, &step->inner, err);
    /* A command outlives its caller, and a repeat's failure says nothing of the first call. */
    bool may_run_on = is_command(step) && r < 0 && (!err->kind || err->kind->status >= 500);
    if (may_run_on || (r < 0 && verdict != CALL_ADMITTED))
        return r;
    struct call_outcome outcome =
        r < 0 ? outcome_of_failure(call->arena, err) : outcome_of_result(call->arena, step);
    struct error other;
    if (session_call_end(&record, &outcome, &other) < 0)
        log_warn("the end of a session's call is recorded later", LOG_ERROR(&other));
    return r;
}

/* Fails with -EAGAIN while it runs. */
static int ask_agent(struct arena *arena, const struct sandbox *sandbox,
                     const struct session_call *call, bool kills, struct call_outcome *ret,
                     struct error *err)
{
    cJSON *json = json_new_object(arena);
    json_add_text(json, "sandbox_id", sandbox->id);
    json_add_int(json, "heartbeat_ms", AGENT_PATIENCE_MS);
    json_add_text(json, "op", kills ? "kill" : "get");
    json_add_text(json, "process_id", call->execution_id);
    struct agent_request request = {&sandbox->pod, MESSAGE_PROCESS, json,
                                    .patience_ms = AGENT_PATIENCE_MS};
    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply;
    int r = agent_call_open(&agent, &request, err)
                ?: agent_call_expect(&agent, MESSAGE_PROCESS_REPLY, &reply, err);
    if (r != 0 || !record_has_ended(reply.json))
        return r ?: -EAGAIN;
    *ret = outcome_of_exit(arena, json_get_int(reply.json, "exit_code", -1),
                           record_outcome(reply.json));
    return 0;
}

struct settling {
    struct arena *arena;
    bool kills;
    bool has_missed_agent; /* so that one that is silent is waited for only once */
};

/* Likewise. It leaves `ret` alone if nothing knows how the call ended. */
static int find_outcome(struct settling *settling, const struct session_call *call,
                        struct call_outcome *ret, struct error *err)
{
    struct arena *arena = settling->arena;
    struct sandbox sandbox;
    int r = sandbox_load(arena, call->sandbox_id, &sandbox, err);
    if (r != 0 || sandbox.state != SANDBOX_RUNNING || sandbox.resumed_at > call->started_at)
        return r == -ENOENT ? 0 : r;
    if (!call->execution_id)
        return settling->kills || call->is_overdue ? 0 : -EAGAIN;
    if (settling->has_missed_agent)
        return call->is_overdue ? 0 : -EAGAIN;

    r = ask_agent(arena, &sandbox, call, settling->kills, ret, err);
    if (r == 0 || r == -EAGAIN || r == -ECANCELED)
        return r;
    settling->has_missed_agent = err->kind != &ERROR_PROCESS_NOT_FOUND;
    bool is_unknown =
        !settling->has_missed_agent && clock_unix_ms() - call->started_at > LONGEST_LAUNCH_MS;
    return is_unknown || call->is_overdue ? 0 : -EAGAIN;
}

int session_settle_calls(struct arena *arena, const char *session_id, bool kills,
                         cJSON **ret_running, struct error *err)
{
    struct session_call *calls = NULL;
    size_t count = 0;
    struct settling settling = {arena, kills};
    cJSON *running = *ret_running = json_add_array(json_new_object(arena), "calls");
    int r = session_call_list_open(arena, session_id, &calls, &count, err);
    for (size_t i = 0; r == 0 && i < count; i++) {
        struct call_outcome outcome = {.failure = "it was cut off, or its result was lost"};
        r = find_outcome(&settling, &calls[i], &outcome, err)
                ?: session_call_end(&calls[i], &outcome, err);
        if (r != -EAGAIN)
            continue;
        cJSON *described = json_append_object(running);
        json_add_text(described, "call_id", calls[i].id);
        json_add_text(described, "execution_id", calls[i].execution_id);
        json_add_time(described, "started_at", calls[i].started_at);
        r = 0;
    }
    return r;
}

int session_drain(const struct agent_session *session, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *running = NULL;
    int r = session_settle_calls(&arena, session->id, session->drain_until <= clock_unix_ms(),
                                 &running, err);
    return r == 0 && running->child ? -EAGAIN : r;
}
