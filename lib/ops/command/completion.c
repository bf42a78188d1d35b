#include "ops/command/completion.h"

#include "common/log.h"
#include "common/map.h"
#include "common/service.h"
#include "ops/command/output.h"
#include "ops/settings.h"

struct watch {
    struct arena arena;
    struct actor actor;
    struct sandbox sandbox;
    const char *execution_id;
};

/* By execution id, so that a caller who keeps leaving cannot pile them up. */
static struct map watches;

static void record(const struct actor *actor, const char *sandbox_id, const char *execution_id,
                   const cJSON *exit_record)
{
    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_text(details, "execution_id", execution_id);
    output_describe_exit(exit_record, "exit_code", details);
    event_submit_lazily(
        &(struct event){*actor, sandbox_id, .action = "command.complete", .details = details});
}

void completion_record(const struct call *call, const char *execution_id, const cJSON *exit_record)
{
    record(&call->caller.actor, call->sandbox->id, execution_id, exit_record);
}

static int await_exit(struct watch *watch, struct error *err)
{
    cJSON *json = json_new_object(&watch->arena);
    json_add_text(json, "sandbox_id", watch->sandbox.id);
    json_add_text(json, "process_id", watch->execution_id);
    json_add_int(json, "max_bytes", 0);
    json_add_int(json, "heartbeat_ms", ops_config.heartbeat_ms);
    json_add_bool(json, "skip_dropped", true);

    cleanup_agent_call struct agent_call agent = {0};
    struct agent_request request = {&watch->sandbox.pod, MESSAGE_EXEC, json,
                                    .patience_ms = 3 * ops_config.heartbeat_ms};
    struct agent_reply reply = {0};
    int r = agent_call_open(&agent, &request, err);
    while (r == 0 && reply.type != MESSAGE_EXEC_RESULT)
        r = agent_call_receive(&agent, &reply, err);
    if (r == 0)
        record(&watch->actor, watch->sandbox.id, watch->execution_id, reply.json);
    return r;
}

static void run_watch(void *argument)
{
    cleanup_free struct watch *watch = argument;
    struct error err;
    if (await_exit(watch, &err) < 0)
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
