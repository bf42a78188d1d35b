#include "reply.h"

#include "common/base64.h"
#include "common/text.h"

/* A message's text up to its type. */
static void begin(struct buffer *text, const char *id)
{
    buffer_append_text(text, "{");
    if (!streq(id, WS_NO_ID))
        buffer_printf(text, "\"id\":%s,", id);
}

/* Ends `text` with the members of `object`, and sends it. */
static int send_after(struct websocket *socket, const struct buffer *text, const cJSON *object)
{
    cleanup_arena struct arena arena = {0};
    struct slice json = json_print(&arena, object);
    const struct slice parts[] = {buffer_slice(text), {json.data + 1, json.size - 1}};
    return websocket_send(socket, parts, ARRAY_SIZE(parts));
}

static int send_object(struct websocket *socket, const char *id, const cJSON *object)
{
    cleanup_buffer struct buffer text = {0};
    begin(&text, id);
    return send_after(socket, &text, object);
}

static cJSON *new_message(struct arena *arena, const char *type)
{
    cJSON *message = json_new_object(arena);
    json_add_text(message, "type", type);
    return message;
}

static int reply(const struct ws_call *call, const cJSON *message)
{
    return send_object(call->connection->socket, call->request.id, message);
}

static int send_bare(struct websocket *socket, const char *id, const char *type)
{
    cleanup_arena struct arena arena = {0};
    return send_object(socket, id, new_message(&arena, type));
}

/* A client that gives no id expects the objects of a server-sent stream, and no others. */
static bool wants_only_events(const struct ws_call *call)
{
    return streq(call->request.id, WS_NO_ID);
}

/* Before a stream's next piece. If the budget has no room for its wait, the call ends. */
static int charge_wait(struct ws_call *call, struct budgeted_buffer *wait)
{
    struct error err;
    wait->holder = call->connection->org_id;
    if (!websocket_is_behind(call->connection->socket) || budget_charge_wait(wait, &err) == 0)
        return 0;
    ws_call_stop(call, &err);
    return -ENOBUFS;
}

static int reply_in_stream(struct ws_call *call, const cJSON *message)
{
    cleanup_budgeted struct budgeted_buffer wait = {0};
    return charge_wait(call, &wait) ?: reply(call, message);
}

static int open_stream(struct call *base, const char *execution_id)
{
    struct ws_call *call = ws_call_of(base);
    call->is_streaming = true;
    call->execution_id = arena_strdup(base->arena, execution_id);

    cJSON *message = new_message(base->arena, "open");
    json_add_text(message, "request_id", task_request_id());
    json_add_text(message, "execution_id", execution_id);
    return wants_only_events(call) ? 0 : reply_in_stream(call, message);
}

static void append_member(struct buffer *text, const char *key, const char *value)
{
    if (!value)
        return;
    buffer_printf(text, "\"%s\":", key);
    text_append_json(text, slice_of(value));
    buffer_append_text(text, ",");
}

static int emit(struct call *base, const char *id, const cJSON *event)
{
    struct ws_call *call = ws_call_of(base);
    cleanup_budgeted struct budgeted_buffer wait = {0};
    if (charge_wait(call, &wait) < 0)
        return -ENOBUFS;

    cleanup_buffer struct buffer text = {0};
    begin(&text, call->request.id);
    append_member(&text, "event_id", id);
    if (!json_get(event, "execution_id"))
        append_member(&text, "execution_id", call->execution_id);
    return send_after(call->connection->socket, &text, event);
}

/* A page cannot see pings, so this is how it tells a quiet stream from a dead one. */
static int keep_alive(struct call *base)
{
    struct ws_call *call = ws_call_of(base);
    cleanup_arena struct arena arena = {0};
    return wants_only_events(call) ? 0 : reply_in_stream(call, new_message(&arena, "heartbeat"));
}

static int open_bytes(struct call *base, const struct bytes_head *head)
{
    struct ws_call *call = ws_call_of(base);
    call->is_streaming = true;
    call->owes_end = true;

    cJSON *message = new_message(base->arena, "head");
    json_add_text(message, "request_id", task_request_id());
    if (head->size >= 0)
        json_add_int(message, "size", head->size);
    if (head->file_name)
        json_add_bytes(message, "file_name", slice_of(head->file_name));
    json_add_text(message, "version", head->version);
    if (head->is_partial) {
        json_add_int(message, "offset", head->offset);
        json_add_int(message, "whole_size", head->whole_size);
    }
    return reply_in_stream(call, message);
}

static int end_bytes(struct ws_call *call)
{
    if (!call->owes_end)
        return 0;
    int r = send_bare(call->connection->socket, call->request.id, "end");
    call->owes_end = r < 0;
    return r;
}

static int write_bytes(struct call *base, struct slice bytes)
{
    struct ws_call *call = ws_call_of(base);
    if (bytes.size == 0)
        return end_bytes(call);
    cleanup_budgeted struct budgeted_buffer wait = {0};
    if (charge_wait(call, &wait) < 0)
        return -ENOBUFS;

    cleanup_buffer struct buffer text = {0};
    begin(&text, call->request.id);
    buffer_append_text(&text, "\"type\":\"data\",\"data\":\"");
    base64_append(&text, bytes);
    buffer_append_text(&text, "\"}");
    return websocket_send(call->connection->socket, (struct slice[]){buffer_slice(&text)}, 1);
}

const struct call_stream ws_reply_stream = {open_stream, emit, keep_alive, open_bytes, write_bytes};

int ws_reply_ack(const struct ws_call *call, int64_t bytes)
{
    cleanup_arena struct arena arena = {0};
    cJSON *message = new_message(&arena, "ack");
    json_add_int(message, "bytes", bytes);
    return reply(call, message);
}

static int send_result(const struct ws_call *call)
{
    const struct call *base = &call->call;
    cJSON *message = new_message(base->arena, "result");
    json_add_text(message, "request_id", task_request_id());
    if (base->replayed_result) {
        json_add_bool(message, "replayed", true);
        json_add_raw(message, "result", base->replayed_result);
    } else {
        json_add_reference(message, "result", base->result);
    }
    return reply(call, message);
}

int ws_send_error(struct websocket *socket, const char *id, const char *operation,
                  const struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *message = http_error_json(&arena, operation, err);
    json_add_text(message, "type", "error");
    json_add_reference(message, "error", json_get(message, "message"));
    json_add_int(message, "status", (err->kind ?: &ERROR_INTERNAL)->status);
    if (err->retry_after_seconds)
        json_add_int(message, "retry_after_seconds", err->retry_after_seconds);
    return send_object(socket, id, message);
}

int ws_send_done(struct websocket *socket, const char *id)
{
    return send_bare(socket, id, "done");
}

int ws_reply_finish(struct ws_call *call, const struct error *failure)
{
    TASK_SHIELD();
    struct websocket *socket = call->connection->socket;
    const struct operation *operation = call->call.operation;
    int r;
    if (failure)
        r = ws_send_error(socket, call->request.id, operation ? operation->name : NULL, failure);
    else
        r = call->is_streaming ? end_bytes(call) : send_result(call);
    return r ?: ws_send_done(socket, call->request.id);
}
