/* Start and Connect: a process's life, as a stream of events. */
#include <signal.h>

#include "ops/account/access.h"
#include "protocol/errors.h"

#include "connect.h"
#include "handlers.h"
#include "process.h"

#define EXIT_CODE_OF_SIGNALS 128

struct follower {
    struct call call;
    struct http_exchange *exchange;
    const cJSON *process;
};

static int send_event(struct call *call, const char *kind, const cJSON *content)
{
    cleanup_arena struct arena arena = {0};
    cJSON *message = json_new_object(&arena);
    json_add_reference(json_add_object(message, "event"), kind, content ?: json_new_object(&arena));
    return connect_send(container_of(call, struct follower, call)->exchange, message);
}

/* Only once the stream is attached, so that the client misses no answer to what it then types. */
static int send_start(struct call *call, const char *execution_id)
{
    cJSON *start = json_new_object(call->arena);
    json_add_reference(start, "pid",
                       json_get(container_of(call, struct follower, call)->process, "pid"));
    return send_event(call, "start", start);
}

static int send_output(struct call *call, const char *id, const cJSON *event)
{
    const char *type = json_get_text(event, "type", "");
    if (!streq(type, "stdout") && !streq(type, "stderr"))
        return 0;
    bool has_terminal =
        cJSON_IsObject(json_get(container_of(call, struct follower, call)->process, "pty"));
    cleanup_arena struct arena arena = {0};
    cJSON *data = json_new_object(&arena);
    json_add_reference(data, has_terminal ? "pty" : type, json_get(event, "data"));
    return send_event(call, "data", data);
}

static int send_keepalive(struct call *call)
{
    return send_event(call, "keepalive", NULL);
}

static const cJSON *describe_end(struct arena *arena, const cJSON *exit)
{
    const char *outcome = json_get_text(exit, "outcome", "");
    int code = (int)json_get_int(exit, "code", -1);
    bool has_exited = streq(outcome, "exited");
    const char *status = has_exited ? arena_printf(arena, "exit status %d", code)
                         : streq(outcome, "out_of_memory") ? "signal: killed (out of memory)"
                         : code > EXIT_CODE_OF_SIGNALS
                             ? arena_printf(arena, "signal: %s",
                                            sigdescr_np(code - EXIT_CODE_OF_SIGNALS) ?: "unknown")
                             : "the exit status was lost";
    cJSON *end = json_new_object(arena);
    json_add_int(end, "exitCode", has_exited ? code : -1);
    json_add_bool(end, "exited", has_exited);
    json_add_text(end, "status", status);
    json_add_text(end, "error", code == 0 ? NULL : status);
    return end;
}

static int follow(struct e2b_request *request, const cJSON *process, const char *from,
                  struct error *err)
{
    static const struct call_stream stream = {send_start, send_output, send_keepalive};
    cJSON *input = json_new_object(request->arena);
    json_add_text(input, "encoding", "base64");
    json_add_text(input, "from", from);
    struct follower follower = {
        {&op_process_stream, request->arena, .sandbox_id = request->sandbox_id,
         .item_id = json_get_text(process, "process_id", ""), .input = input, .stream = &stream},
        request->exchange,
        process,
    };
    int r = e2b_dispatch(&request->caller, &follower.call, err);
    if (r < 0)
        return r;
    const cJSON *exit = follower.call.result;
    if (streq(json_get_text(exit, "outcome", ""), "timed_out"))
        return connect_refuse_as_late(err);
    r = send_event(&follower.call, "end", describe_end(request->arena, exit));
    return r < 0 ? error_set(err, r, "deliver a process's end") : 0;
}

static bool has_word(const cJSON *words, int index, const char *word)
{
    return streq(cJSON_GetStringValue(cJSON_GetArrayItem(words, index)) ?: "", word);
}

/*
 * The SDKs' login shell becomes our usual one. /etc/profile would replace the sandbox's PATH, and
 * security rules are to see a command as they would from any other client.
 */
static int add_command(const cJSON *config, bool has_terminal, cJSON *input, struct error *err)
{
    const char *program = json_get_text(config, "cmd", "");
    const cJSON *args = json_get(config, "args");
    if (!*program || (args && !cJSON_IsArray(args)))
        return error_field(err, "process", "process needs a cmd, and its args must be a list");
    int shell_args = streq(program, PROCESS_SHELL) ? cJSON_GetArraySize(args) : 0;
    if (shell_args == 2 && has_terminal && has_word(args, 0, "-i") && has_word(args, 1, "-l"))
        return 0;
    if (shell_args == 3 && has_word(args, 0, "-l") && has_word(args, 1, "-c")) {
        const char *text = cJSON_GetStringValue(cJSON_GetArrayItem(args, 2)) ?: "";
        json_add_text(input, "command", *text ? text : ":");
        return 0;
    }
    cJSON *words = cJSON_Duplicate(args, true) ?: cJSON_CreateArray();
    cJSON_InsertItemInArray(words, 0, cJSON_CreateString(program));
    json_add(input, "command", words);
    return 0;
}

int e2b_start(struct e2b_request *request, struct error *err)
{
    const cJSON *message = request->input.object;
    const cJSON *config = json_get(message, "process");
    const cJSON *pty = json_get(message, "pty");
    cJSON *input = json_new_object(request->arena);
    /* Or it would run, and the caller would hear only that it failed. */
    int r = access_check_scope(&request->caller.key, op_process_stream.scope, err)
                ?: add_command(config, cJSON_IsObject(pty), input, err);
    if (r < 0)
        return r;

    json_add_text(input, "cwd", e2b_path(request->arena, json_get_text(config, "cwd", NULL)));
    json_add_reference(input, "env", json_get(config, "envs"));
    json_add_reference(input, "name", json_get(message, "tag"));
    if (cJSON_IsObject(pty))
        process_add_size(pty, json_add_object(input, "pty"));
    else
        json_add_bool(input, "stdin_open", !cJSON_IsFalse(json_get(message, "stdin")));
    int64_t timeout_ms = connect_timeout_ms(request->exchange);
    if (timeout_ms)
        json_add_int(input, "timeout_seconds", howmany(timeout_ms, 1000));

    const cJSON *process = NULL;
    r = e2b_call(request, &op_process_start, input, &process, err);
    /* Its directory is missing. To the SDKs, not_found is about a process. */
    if (r < 0 && err->kind == &ERROR_FILE_NOT_FOUND)
        err->kind = &ERROR_VALIDATION;
    return r < 0 ? r : follow(request, process, "offsets", err);
}

int e2b_attach(struct e2b_request *request, struct error *err)
{
    const cJSON *process = NULL;
    return process_select(request, request->input.object, PROCESS_RECENT, &process, err)
               ?: follow(request, process, "now", err);
}
