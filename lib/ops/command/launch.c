#include "ops/command/launch.h"

#include "common/text.h"

#define LONGEST_RECORDED_COMMAND 2048

const char *launch_choose_id(const struct call *call)
{
    return call_choose_id(call, "cmd");
}

static const char *print_optional(const struct call *call, const cJSON *json)
{
    return json ? json_print(call->arena, json).data : NULL;
}

const char *launch_fingerprint(const struct call *call, const struct launch *launch,
                               const char *first, const char *second)
{
    if (!call->idempotency_key)
        return NULL;
    const char *content[] = {print_optional(call, launch->command),
                             print_optional(call, launch->env), launch->cwd, first, second};
    return call_digest(call, content, ARRAY_SIZE(content));
}

void launch_describe_for_agent(const struct launch *launch, cJSON *request)
{
    json_add_reference(request, "command", launch->command);
    json_add_reference(request, "env", launch->env);
    json_add_text(request, "cwd", launch->cwd && *launch->cwd ? launch->cwd : NULL);
}

void launch_describe_for_event(struct call *call, const struct launch *launch)
{
    const cJSON *command = launch->command;
    if (!command)
        return;
    struct slice text =
        cJSON_IsString(command) ? slice_of(command->valuestring) : json_print(call->arena, command);
    text.size = MIN(text.size, LONGEST_RECORDED_COMMAND);
    text.size -= utf8_unfinished_tail(text);
    json_add_bytes(call->event_details, "command", text);
}
