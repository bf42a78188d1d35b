#include "execute.h"

#include <signal.h>

#include "../client/interrupt.h"
#include "../client/request.h"
#include "../client/view.h"
#include "../safe_text.h"
#include "../table.h"

#define USUAL_TIMEOUT_SECONDS 600

static int build_request(struct invocation *invocation, int64_t timeout_seconds, cJSON **ret,
                         struct error *err)
{
    struct arena *arena = &invocation->arena;
    const cJSON *fields = invocation->fields, *word;
    cJSON *request = json_copy(arena, json_get(fields, "request")) ?: json_new_object(arena);
    struct words argv = {0};
    cJSON_ArrayForEach(word, json_get(fields, "words"))
        words_add(&argv, word->valuestring, arena);
    int r = execution_prepare(request, argv, timeout_seconds, json_get(fields, "stdin"), err);
    if (argv.count == 1)
        cJSON_ReplaceItemInObjectCaseSensitive(request, "command", cJSON_CreateString(*argv.items));
    *ret = request;
    return r;
}

/* A disconnect kills nothing, but whoever pressed Ctrl-C wants the command gone. */
static void kill_command(struct invocation *invocation, const char *execution_id)
{
    TASK_SHIELD();
    struct api_client *api = &invocation->api;
    cJSON *fields = json_new_object(api->arena), *reply = NULL;
    const cJSON *sandbox_id = json_get(invocation->fields, "sandbox_id");
    struct error err;
    int r = sandbox_id ? 0
                       : api_call(api, "GET",
                                  arena_printf(api->arena, "/agent-sessions/%s",
                                               request_name(invocation, "session_id")),
                                  NULL, &reply, &err);
    json_add_text(
        fields, "sandbox",
        cJSON_GetStringValue(sandbox_id ?: view_find(reply, "session.current_sandbox_id")));
    json_add_text(fields, "process", execution_id);
    if (r == 0)
        r = request_call(api, "DELETE /sandbox/{sandbox}/processes/{process}", fields, NULL, &err);
    if (r < 0 && r != -ENOENT)
        fprintf(stderr, "emberpod: the command may still run: %s\n",
                safe_text(api->arena, err.message));
}

static int stream_command(struct invocation *invocation, const cJSON *request,
                          struct api_events *events, struct error *err)
{
    bool is_direct = json_get(invocation->fields, "sandbox_id");
    const char *path =
        arena_printf(&invocation->arena, "/%s/%s/execute", is_direct ? "sandbox" : "agent-sessions",
                     request_name(invocation, is_direct ? "sandbox_id" : "session_id"));
    struct http_exchange *exchange = NULL;
    int r;
    {
        /* Until we know the command's id, we could not kill it. */
        TASK_SHIELD();
        r = api_stream_open(&invocation->api, "POST", path, request, events, &exchange, err);
    }
    return r < 0 ? r
                 : api_stream_read(&invocation->api, "POST", path, request, events, exchange, err);
}

int execute_run(struct invocation *invocation, struct error *err)
{
    struct execution execution = {
        .name = invocation->command->name,
        .timeout_seconds = json_get_int(invocation->fields, "timeout", USUAL_TIMEOUT_SECONDS),
        .result = invocation->wants_json ? json_new_object(&invocation->arena) : NULL,
    };
    cJSON *request = NULL;
    int r = build_request(invocation, execution.timeout_seconds, &request, err);
    if (r < 0 || (r = interrupt_watch(err)) < 0)
        return r;

    struct api_events events = {execution_handle_event, &execution, .resumes = true};
    r = stream_command(invocation, request, &events, err);
    buffer_clear(&execution.kept[0]);
    buffer_clear(&execution.kept[1]);
    if (execution.has_lost_reader && !interrupt_signal())
        interrupt_raise(SIGPIPE);
    if (r < 0 && interrupt_signal() && *events.execution_id)
        kill_command(invocation, events.execution_id);
    if (r == 0 && execution.result) {
        json_add_text(execution.result, "execution_id", events.execution_id);
        table_print_json(execution.result);
    }
    return r < 0 ? r : execution.status;
}

const struct command command_execute = {
    .name = "execute",
    .summary = "Run a command in a sandbox that you have",
    .kind = COMMAND_CLIENT,
    .options = OPTIONS(SANDBOX_OPERAND, EXECUTE_OPTIONS),
    .examples = "  emberpod execute $id python3 -V\n"
                "  emberpod execute $id 'ls | wc -l'\n"
                "  emberpod execute $id --stdin --cwd src -- python3 - < script.py\n",
    .failure_status = EXIT_OWN_FAILURE,
    .run = execute_run,
};
