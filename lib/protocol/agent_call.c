#include "protocol/agent_call.h"

#include <inttypes.h>

#include "protocol/egress.h"

/* The proxy's own timeout should come first, since it tells the two failures apart. */
#define PROXY_GRACE_MS 1000
#define PROXY_RESTART_MS 2000
#define BINDING_PATIENCE_MS 3000

static struct peer proxy = {.name = "exec proxy"};
static int64_t log_bytes_per_process;
static int64_t log_bytes_per_sandbox;
static int64_t slow_reader_ms;

const struct setting agent_call_settings[] = {
    {"EXEC_PROXY_URL", SETTING_TEXT, &proxy.url, NULL,
     "The exec proxy: http://host:port or unix:///socket."},
    {"OUTPUT_LOG_BYTES", SETTING_BYTES, &log_bytes_per_process, "64Mi",
     "How much of a command's output its agent keeps for readers.", .min = 64 * KiB},
    {"SANDBOX_OUTPUT_LOG_BYTES", SETTING_BYTES, &log_bytes_per_sandbox, "256Mi",
     "The same for all of a sandbox's commands together.", .min = 64 * KiB},
    {"SLOW_READER_TIMEOUT_MS", SETTING_INT, &slow_reader_ms, "30000",
     "How long a command waits for a reader that its output is about to overrun."},
    EGRESS_PROXY_SETTING,
    {0},
};

int agent_call_configure(struct error *err)
{
    return peer_configure(&proxy, "EXEC_PROXY_URL", err) ?: egress_configure(err);
}

static int send_input(struct http_exchange *exchange, struct slice input)
{
    int r = 0;
    for (size_t done = 0; r == 0 && done < input.size; done += MESSAGE_LARGEST_RAW) {
        struct slice piece = {input.data + done, MIN(input.size - done, MESSAGE_LARGEST_RAW)};
        r = envelope_write(exchange, &(struct message){MESSAGE_DATA, .raw = piece});
    }
    return r ?: envelope_write(exchange, &(struct message){MESSAGE_DATA_END});
}

int agent_call_open(struct agent_call *call, const struct agent_request *request, struct error *err)
{
    struct slice json =
        request->json ? json_print(&call->reply_arena, request->json) : slice_of("{}");
    if (json.size > MESSAGE_LARGEST_REQUEST_JSON)
        return error_api(err, ERROR_PAYLOAD_TOO_LARGE,
                         "the command and its environment are over the limit of %" PRId64 " bytes",
                         MESSAGE_LARGEST_REQUEST_JSON);

    call->patience_ms = request->patience_ms;
    int r = peer_request(&proxy, "POST", AGENT_CALL_PATH, deadline_in(PROXY_RESTART_MS),
                         &call->exchange, err);
    if (r < 0)
        return r;

    struct http_exchange *exchange = call->exchange;
    http_add_header(exchange, POD_ID_HEADER, request->pod->id);
    http_add_header(exchange, POD_ADDRESS_HEADER, request->pod->address);
    http_add_header(exchange, POD_EPOCH_HEADER,
                    arena_printf(&exchange->arena, "%" PRId64, request->pod->epoch));
    http_add_header(exchange, PATIENCE_HEADER,
                    arena_printf(&exchange->arena, "%" PRId64, request->patience_ms));
    if (request->is_endless)
        http_add_header(exchange, ENDLESS_HEADER, "true");
    http_start(exchange, -1);

    r = envelope_write(exchange, &(struct message){request->type, json});
    if (r == 0 && request->input)
        r = send_input(exchange, *request->input);
    if (r == 0 && !request->has_later_input)
        http_finish(exchange);
    /* An agent that refuses a call does not wait for its input. Its reason is there to receive. */
    return r == 0 || r == -EPIPE ? 0 : peer_failed(&proxy, r, err);
}

int agent_call_send(struct agent_call *call, struct slice bytes)
{
    struct http_exchange *exchange = call->exchange;
    for (size_t done = 0; done < bytes.size; done += MESSAGE_LARGEST_RAW) {
        struct slice piece = {bytes.data + done, MIN(bytes.size - done, MESSAGE_LARGEST_RAW)};
        envelope_queue(exchange, &(struct message){MESSAGE_DATA, .raw = piece});
    }
    if (bytes.size == 0) {
        envelope_queue(exchange, &(struct message){MESSAGE_DATA_END});
        http_finish(exchange);
    }
    int r;
    while ((r = http_drain(exchange)) == -ETIMEDOUT)
        ;
    return r;
}

int agent_misbehaved(const char *how, struct error *err)
{
    return error_api(err, ERROR_SANDBOX_UNREACHABLE, "the sandbox's agent sent %s", how);
}

int agent_call_receive(struct agent_call *call, struct agent_reply *ret, struct error *err)
{
    deadline_t deadline = deadline_in(call->patience_ms + PROXY_GRACE_MS);
    int r = http_await_response(call->exchange, deadline);
    if (r == 0 && call->exchange->status != 200)
        return error_text(err, -EACCES,
                          "the exec proxy answered %d; is SERVICE_TOKEN the same in both?",
                          call->exchange->status);

    struct message message;
    r = r ?: envelope_read(&call->reader, call->exchange, deadline, &message);
    if (r == STREAM_EOF)
        return agent_misbehaved("no reply", err);
    if (r != 0)
        return peer_failed(&proxy, r, err);

    cJSON *json = NULL;
    arena_clear(&call->reply_arena);
    if (message.json.size && json_parse(&call->reply_arena, message.json, &json, err) < 0)
        return agent_misbehaved("broken JSON", err);
    if (message.type == MESSAGE_ERROR)
        return error_from_json(json, err);
    *ret = (struct agent_reply){message.type, json, message.raw};
    return 0;
}

int agent_call_expect(struct agent_call *call, enum message_type type, struct agent_reply *ret,
                      struct error *err)
{
    int r = agent_call_receive(call, ret, err);
    return r == 0 && ret->type != type ? agent_misbehaved("the wrong kind of reply", err) : r;
}

void agent_call_close(struct agent_call *call)
{
    http_close(call->exchange);
    buffer_clear(&call->reader.pending);
    arena_clear(&call->reply_arena);
    *call = (struct agent_call){0};
}

int agent_call_ask(struct agent_call *call, const struct agent_request *request,
                   enum message_type type, struct agent_reply *ret, struct error *err)
{
    for (deadline_t give_up_at = NO_DEADLINE;;) {
        int r = agent_call_open(call, request, err) ?: agent_call_expect(call, type, ret, err);
        if (r != PEER_DOWN || !peer_await_retry(&give_up_at, PROXY_RESTART_MS))
            return r;
        agent_call_close(call);
    }
}

int agent_ping(const struct pod_endpoint *pod, int64_t patience_ms, int64_t *ret_idle_ms,
               struct error *err)
{
    cleanup_agent_call struct agent_call call = {0};
    struct agent_request request = {pod, MESSAGE_HEARTBEAT, .patience_ms = patience_ms};
    struct agent_reply reply = {0};
    int r = agent_call_ask(&call, &request, MESSAGE_HEARTBEAT_REPLY, &reply, err);
    if (r == 0 && ret_idle_ms)
        *ret_idle_ms = MAX(json_get_int(reply.json, "idle_ms", 0), 0);
    return r;
}

static int change_binding(const struct pod_endpoint *pod, enum message_type type, const cJSON *json,
                          enum message_type reply_type, struct error *err)
{
    cleanup_agent_call struct agent_call call = {0};
    struct agent_request request = {pod, type, json, .patience_ms = BINDING_PATIENCE_MS};
    return agent_call_ask(&call, &request, reply_type, &(struct agent_reply){0}, err);
}

int agent_bind(const struct pod_endpoint *pod, const char *sandbox_id, const cJSON *env,
               struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "sandbox_id", sandbox_id);
    json_add_reference(json, "env", env ?: json_new_object(&arena));
    json_add_int(json, "log_bytes_per_process", log_bytes_per_process);
    json_add_int(json, "log_bytes_per_sandbox", log_bytes_per_sandbox);
    json_add_int(json, "slow_reader_ms", slow_reader_ms);
    int r = egress_add_to_bind(json, pod, sandbox_id, err);
    return r ?: change_binding(pod, MESSAGE_BIND, json, MESSAGE_BIND_REPLY, err);
}

int agent_unbind(const struct pod_endpoint *pod, const char *sandbox_id, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "sandbox_id", sandbox_id);
    return change_binding(pod, MESSAGE_UNBIND, json, MESSAGE_UNBIND_REPLY, err);
}

int agent_bequeath(const struct pod_endpoint *pod, const char *sandbox_id, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "sandbox_id", sandbox_id);
    json_add_bool(json, "bequeath", true);
    return change_binding(pod, MESSAGE_UNBIND, json, MESSAGE_UNBIND_REPLY, err);
}

int agent_wipe(const struct pod_endpoint *pod, const char *sandbox_id, int64_t patience_ms,
               struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "sandbox_id", sandbox_id);
    json_add_bool(json, "wipe", true);

    cleanup_agent_call struct agent_call call = {0};
    struct agent_request request = {pod, MESSAGE_UNBIND, json, .patience_ms = patience_ms};
    struct agent_reply reply = {0};
    int r = agent_call_ask(&call, &request, MESSAGE_UNBIND_REPLY, &reply, err);
    /* An agent of an earlier release ignores the field. */
    if (r == 0 && !cJSON_IsTrue(json_get(reply.json, "wiped")))
        return error_text(err, -ENOTSUP, "the agent cannot wipe its pod");
    return r;
}
