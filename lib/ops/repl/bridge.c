#include "ops/repl/bridge.h"

#include "ops/repl/launch.h"
#include "ops/settings.h"

#define LARGEST_SHORT_REPLY MiB
/* Without a bridge, without the environment, and for good; then once more, for one that died. */
#define MOST_ATTEMPTS 6

cJSON *bridge_new_request(struct arena *arena, const char *op, const char *session_id)
{
    cJSON *json = json_new_object(arena);
    json_add_text(json, "op", op);
    json_add_text(json, "session_id", session_id);
    return json;
}

int bridge_misbehaved(struct error *err)
{
    return error_api(err, ERROR_UPSTREAM_FAILED,
                     "what answers on port %d of the sandbox is not the REPL's bridge; leave that "
                     "port free",
                     BRIDGE_PORT);
}

int bridge_refuse_unknown_session(const char *id, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    return error_api(err, ERROR_REPL_SESSION_NOT_FOUND,
                     "the sandbox has no REPL session \"%.60s\"; sessions do not outlast a pause",
                     program_last_words(&arena, slice_of(id)));
}

static int receive_more(struct bridge_call *call, bool *ret_is_quiet, struct error *err)
{
    struct agent_reply reply;
    int r = agent_call_receive(&call->agent, &reply, err);
    if (r < 0 ? err->kind == &ERROR_PORT_UNREACHABLE : reply.type == MESSAGE_DATA_END)
        return error_api(err, ERROR_KERNEL_DEAD,
                         "the REPL's bridge in the sandbox was killed, and every session with it");
    if (r < 0)
        return r;
    *ret_is_quiet = reply.type == MESSAGE_HEARTBEAT;
    if (*ret_is_quiet && deadline_passed(call->overdue_at))
        return error_api(err, ERROR_UNAVAILABLE,
                         "the REPL's bridge in the sandbox gave no result in time; is it stopped?");
    if (*ret_is_quiet)
        return 0;

    call->allowance -= (int64_t)reply.raw.size;
    if (reply.type != MESSAGE_DATA || reply.raw.size == 0 || call->allowance < 0)
        return bridge_misbehaved(err);
    if ((r = budget_charge(call->input, reply.raw.size, err)) == 0)
        buffer_append(&call->input->bytes, reply.raw.data, reply.raw.size);
    return r;
}

int bridge_read(struct bridge_call *call, struct slice *ret, struct error *err)
{
    struct buffer *input = &call->input->bytes;
    if (input->size == 0)
        budget_release(call->input);
    for (bool is_quiet = false; !is_quiet;) {
        struct slice bytes = buffer_slice(input);
        const char *end = memchr(bytes.data + call->searched, '\n', bytes.size - call->searched);
        if (end) {
            *ret = (struct slice){bytes.data, end + 1 - bytes.data};
            buffer_consume(input, ret->size);
            call->searched = 0;
            return 0;
        }
        call->searched = bytes.size;
        int r = receive_more(call, &is_quiet, err);
        if (r < 0)
            return r;
    }
    *ret = (struct slice){0};
    return 0;
}

static int send_request(struct bridge_call *call, struct arena *arena,
                        const struct bridge_request *request, struct error *err)
{
    cJSON *json = json_new_object(arena);
    json_add_text(json, "sandbox_id", request->sandbox->id);
    json_add_int(json, "port", BRIDGE_PORT);
    json_add_int(json, "heartbeat_ms", ops_config.heartbeat_ms);
    struct slice text = json_print(arena, request->json);

    bridge_close(call);
    *call = (struct bridge_call){
        .input = budget_new_buffer(arena, request->sandbox->org_id),
        .allowance = LARGEST_SHORT_REPLY + request->extra_bytes,
        .overdue_at = deadline_in(BRIDGE_PATIENCE_MS + request->extra_ms),
    };
    const struct agent_request connect = {&request->sandbox->pod, MESSAGE_CONNECT, json, &text,
                                          3 * ops_config.heartbeat_ms};
    int r = agent_call_open(&call->agent, &connect, err)
                ?: agent_expect(&call->agent, MESSAGE_CONNECT_REPLY, &(struct agent_reply){0}, err);
    return r < 0 && err->kind == &ERROR_PORT_UNREACHABLE ? -ENOENT : r;
}

static int read_first_reply(struct bridge_call *call, struct arena *arena, cJSON **ret,
                            struct error *err)
{
    struct slice line = {0};
    int r = 0;
    while (r == 0 && line.size == 0)
        r = bridge_read(call, &line, err);
    if (r == 0 && json_parse(arena, line, ret, err) < 0)
        return bridge_misbehaved(err);
    return r;
}

/* A sandbox must not be able to have us answer with any status that it likes. */
static int pass_on_refusal(const struct bridge_request *request, const cJSON *refusal,
                           struct error *err)
{
    static const struct error_kind *const kinds[] = {
        &ERROR_VALIDATION,        &ERROR_KERNEL_DEAD,
        &ERROR_LIMIT_EXCEEDED,    &ERROR_OUTPUT_DROPPED,
        &ERROR_PROCESS_NOT_FOUND, &ERROR_IDEMPOTENCY_KEY_REUSED,
        &ERROR_FEATURE_DISABLED,  &ERROR_CONCURRENT_LIMIT_EXCEEDED,
    };
    cleanup_arena struct arena arena = {0};
    const char *code = json_get_text(refusal, "code", "");
    const char *message =
        program_last_words(&arena, slice_of(json_get_text(refusal, "message", "")));
    if (streq(code, ERROR_PROGRAM_MISSING.code))
        return repl_refuse_missing_kernel(request->sandbox, message, err);
    if (streq(code, ERROR_REPL_SESSION_NOT_FOUND.code))
        return bridge_refuse_unknown_session(json_get_text(request->json, "session_id", ""), err);
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (streq(code, kinds[i]->code))
            return error_api(err, *kinds[i], "%s", message);
    return bridge_misbehaved(err);
}

static int give_environment(const struct bridge_request *request, const cJSON *need,
                            struct error *err)
{
    cJSON *json = request->json;
    const char *path = json_get_text(need, "path", "");
    if (!after_prefix(path, "/proc/"))
        return bridge_misbehaved(err);
    json_set_text(json, "environment", path);
    /* A cell's variables are its own, and must not stay in a session that starts for it. */
    const cJSON *env = json_get(json, "code") ? NULL : json_get(json, "env");
    return repl_hand_over_environment(request->sandbox, json_get_text(json, "cwd", NULL), env, path,
                                      err);
}

int bridge_open(struct bridge_call *call, struct arena *arena, const struct bridge_request *request,
                const cJSON **ret, struct error *err)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        cJSON *reply = NULL;
        int r =
            send_request(call, arena, request, err) ?: read_first_reply(call, arena, &reply, err);
        const char *type = json_get_text(reply, "type", "");
        if (r == -ENOENT && request->starts_bridge) {
            r = repl_launch_bridge(request->sandbox, err);
        } else if (streq(type, "need_environment")) {
            r = give_environment(request, reply, err);
        } else if (streq(type, "refusal")) {
            return pass_on_refusal(request, reply, err);
        } else if (r == 0) {
            *ret = reply;
            return 0;
        }
        if (r < 0)
            return r;
    }
    return bridge_misbehaved(err);
}

void bridge_close(struct bridge_call *call)
{
    agent_call_close(&call->agent);
    *call = (struct bridge_call){0};
}

int bridge_ask(struct arena *arena, const struct bridge_request *request, const cJSON **ret,
               struct error *err)
{
    cleanup_bridge_call struct bridge_call call = {0};
    int r = bridge_open(&call, arena, request, ret, err);
    return r == 0 && !streq(json_get_text(*ret, "type", ""), "reply") ? bridge_misbehaved(err) : r;
}
