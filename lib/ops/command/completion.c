#include "ops/command/completion.h"

#include "common/log.h"
#include "common/map.h"
#include "common/service.h"
#include "ops/agent.h"
#include "ops/command/output.h"
#include "ops/settings.h"

#define MOST_REMEMBERED 4096
#define CLOCK_SLACK_MS 60000
#define PAUSE_MS 100
/* With pauses that grow, about a minute without an exec proxy or an agent. */
#define MOST_FAILURES 35

struct watch {
    struct arena arena;
    struct actor actor;
    struct sandbox sandbox;
    const char *execution_id;
};

/* By execution id, so that a caller who keeps leaving cannot pile them up. */
static struct map watches;

/* Spares Postgres, and the count of an outage's events, most repeats. */
static struct map recorded = {.limit = MOST_REMEMBERED};

/* Every reader of a command sees its end, so the event's id and time come from the command. */
static void record(const struct actor *actor, const struct sandbox *sandbox,
                   const char *execution_id, const cJSON *exit_record)
{
    if (map_get(&recorded, execution_id))
        return;
    map_put(&recorded, execution_id, &recorded);

    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_text(details, "execution_id", execution_id);
    output_describe_exit(exit_record, "exit_code", details);

    int64_t ended_at = json_get_int(exit_record, "ended_at", 0);
    bool is_plausible = ended_at > sandbox->created_at - CLOCK_SLACK_MS &&
                        ended_at < clock_unix_ms() + CLOCK_SLACK_MS;
    event_submit_lazily(&(struct event){
        *actor,
        sandbox->id,
        .action = "command.complete",
        .details = details,
        .id = arena_printf(&arena, "end%s", execution_id),
        .time = is_plausible ? ended_at : 0,
    });
}

void completion_record(const struct call *call, const char *execution_id, const cJSON *exit_record)
{
    record(&call->caller.actor, call->sandbox, execution_id, exit_record);
}

/* Fails with -EAGAIN if the command is still running. */
static int await_exit(const struct watch *watch, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "sandbox_id", watch->sandbox.id);
    json_add_text(json, "process_id", watch->execution_id);
    json_add_int(json, "max_bytes", 0);
    json_add_int(json, "heartbeat_ms", ops_config.heartbeat_ms);
    json_add_bool(json, "skip_dropped", true);
    json_add_bool(json, "passive", true);

    cleanup_agent_call struct agent_call agent = {0};
    struct agent_request request = {&watch->sandbox.pod, MESSAGE_EXEC, json,
                                    .patience_ms = 3 * ops_config.heartbeat_ms, .is_endless = true};
    struct agent_reply reply = {0};
    int r = agent_call_open(&agent, &request, err) ?: agent_call_receive(&agent, &reply, err);
    if (r < 0)
        return r;
    if (reply.type != MESSAGE_EXEC_RESULT)
        return error_set(err, -EAGAIN, "wait for a command");
    record(&watch->actor, &watch->sandbox, watch->execution_id, reply.json);
    return 0;
}

static void run_watch(void *argument)
{
    cleanup_free struct watch *watch = argument;
    struct error err;
    int failures = 0;
    int r;
    do {
        r = await_exit(watch, &err);
        bool is_away = agent_was_lost(r, &err);
        if (r != -EAGAIN && !is_away)
            break;
        failures = is_away ? failures + 1 : 0;
        /* No client slows this reader down, so it must not keep up with an agent that babbles. */
    } while (failures < MOST_FAILURES && task_sleep((int64_t)(failures + 1) * PAUSE_MS) == 0);
    if (r < 0)
        log_debug("the end of a command was not seen", LOG_ERROR(&err));
    map_remove(&watches, watch->execution_id);
    arena_clear(&watch->arena);
}

void completion_watch(const struct call *call, const char *execution_id)
{
    if (map_get(&watches, execution_id))
        return;
    struct watch *watch = xzalloc(sizeof *watch);
    watch->actor = actor_copy(&watch->arena, &call->caller.actor);
    watch->sandbox = sandbox_copy(&watch->arena, call->sandbox);
    watch->execution_id = arena_strdup(&watch->arena, execution_id);
    map_put(&watches, execution_id, watch);
    service_spawn(run_watch, watch);
}
