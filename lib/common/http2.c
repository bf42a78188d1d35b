/*
 * HTTP/2 for both sides. A session has a task that reads and a task that writes; nghttp2's
 * callbacks only fill buffers and wake tasks. A stream's window opens as its body is read, while
 * the connection's opens at once, so that one slow exchange delays no other.
 */
#include <inttypes.h>
#include <nghttp2/nghttp2.h>

#include "common/http_server.h"
#include "common/http_transport.h"
#include "common/socket.h"
#include "common/text.h"

#define PUBLIC_STREAM_WINDOW (256 * KiB)
/* As much as a channel to an agent has, or a transfer waits for every other piece. */
#define INTERNAL_STREAM_WINDOW (512 * KiB)
#define CONNECTION_WINDOW (16 * MiB)
#define FRAME_HEAD_BYTES 9
#define MOST_QUEUED_OUTPUT (128 * KiB)
#define MOST_PUBLIC_STREAMS 128
#define MOST_INTERNAL_STREAMS 16384
/* A peer that makes us queue this many frames is sending requests and reading nothing. */
#define MOST_UNSENT_FRAMES 4096
#define WRITE_PATIENCE_MS 60000
#define QUIET_MS_BEFORE_PING 1500
#define PING_PATIENCE_MS 2000

struct http2_session {
    nghttp2_session *protocol;
    struct stream *stream;
    struct http_server *server; /* NULL for a client */
    struct list exchanges;
    struct task_group handlers;
    struct waiters writer;
    struct waiters closer;
    deadline_t ping_deadline; /* NO_DEADLINE unless a ping is unanswered */
    bool is_over;
};

struct http2_exchange {
    struct http_exchange base;
    struct http2_session *session;
    struct list_node node;
    int32_t id;
    struct task *handler;
    struct waiters waiters;

    int64_t head_bytes;
    bool is_head_too_large;
    struct buffer input;
    bool is_input_unwanted;
    bool has_input_ended;
    struct buffer output;
    bool has_output_ended;
    bool is_closed;
};

static const struct http_transport transport;

static struct http2_exchange *http2_of(struct http_exchange *exchange)
{
    return container_of(exchange, struct http2_exchange, base);
}

static struct http2_exchange *exchange_new(struct http2_session *session)
{
    struct http2_exchange *exchange = xzalloc(sizeof *exchange);
    exchange->base.transport = &transport;
    exchange->base.in.length = -1;
    exchange->session = session;
    list_append(&session->exchanges, &exchange->node);
    return exchange;
}

static void exchange_free(struct http2_exchange *exchange)
{
    struct http2_session *session = exchange->session;
    if (exchange->id > 0 && !exchange->is_closed) {
        bool has_replied = session->server && exchange->has_output_ended;
        nghttp2_session_set_stream_user_data(session->protocol, exchange->id, NULL);
        nghttp2_submit_rst_stream(session->protocol, NGHTTP2_FLAG_NONE, exchange->id,
                                  has_replied ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
        task_wake_one(&session->writer);
    }
    list_remove(&exchange->node);
    task_wake_one(&session->closer);
    buffer_clear(&exchange->input);
    buffer_clear(&exchange->output);
    arena_clear(&exchange->base.arena);
    free(exchange);
}

static void mark_closed(struct http2_exchange *exchange)
{
    exchange->is_closed = true;
    task_wake_all(&exchange->waiters);
    if (exchange->handler)
        task_cancel(exchange->handler);
    else if (exchange->session->server)
        exchange_free(exchange);
}

/* Waits until the peer has taken some of the output, or its end. */
static int wait_for_output(struct http2_exchange *exchange)
{
    deadline_t deadline = deadline_in(exchange->base.limits->stall_ms);
    size_t queued = exchange->output.size;
    int r = 0;
    while (r == 0 && exchange->output.size == queued && !exchange->has_output_ended)
        r = exchange->is_closed ? -EPIPE : task_wait(&exchange->waiters, deadline);
    return r;
}

static void reopen_window(struct http2_exchange *exchange, size_t size)
{
    nghttp2_session_consume_stream(exchange->session->protocol, exchange->id, size);
    task_wake_one(&exchange->session->writer);
}

static void run_handler(void *argument)
{
    struct http2_exchange *exchange = argument;
    struct error err;
    exchange->base.is_tls = stream_is_filtered(exchange->session->stream);
    bool is_refused = exchange->is_head_too_large && http_refuse_large_head(&exchange->base, &err);
    http_server_dispatch(exchange->session->server, &exchange->base, is_refused ? &err : NULL);

    /* The peer decides how long the rest takes, so we hold nothing for it but the reply. */
    arena_clear(&exchange->base.arena);
    exchange->is_input_unwanted = true;
    reopen_window(exchange, exchange->input.size);
    buffer_clear(&exchange->input);
    while (exchange->base.out.is_complete && !exchange->has_output_ended &&
           wait_for_output(exchange) == 0)
        ;

    /* A reset may follow an early reply, but curl 7.88 then throws the reply away. */
    deadline_t deadline = deadline_in(HTTP_LINGER_MS);
    while (exchange->has_output_ended && !exchange->session->server->is_internal &&
           !exchange->has_input_ended && !deadline_passed(deadline) &&
           task_wait(&exchange->waiters, deadline) == 0)
        ;
    exchange_free(exchange);
}

static size_t most_streams(const struct http_server *server)
{
    return server->is_internal ? MOST_INTERNAL_STREAMS : MOST_PUBLIC_STREAMS;
}

static bool has_room(const struct http2_session *session)
{
    size_t count = session->exchanges.count;
    /* Handlers can outlive streams that the peer resets, so nghttp2's own count is not enough. */
    if (count >= 2 * most_streams(session->server))
        return false;
    return session->server->is_internal ? !task_is_overloaded() : task_has_room_beside(count);
}

static int on_begin_headers(nghttp2_session *protocol, const nghttp2_frame *frame, void *context)
{
    struct http2_session *session = context;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    if (!has_room(session))
        return nghttp2_submit_rst_stream(protocol, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                         NGHTTP2_REFUSED_STREAM);

    struct http2_exchange *exchange = exchange_new(session);
    struct http_exchange *base = &exchange->base;
    exchange->id = frame->hd.stream_id;
    base->method = base->host = base->path = base->query = "";
    base->client = session->stream;
    base->limits = &http_server_limits;
    return nghttp2_session_set_stream_user_data(protocol, exchange->id, exchange);
}

static int on_header(nghttp2_session *protocol, const nghttp2_frame *frame, const uint8_t *raw_name,
                     size_t name_size, const uint8_t *raw_value, size_t value_size, uint8_t flags,
                     void *context)
{
    struct http2_exchange *exchange =
        nghttp2_session_get_stream_user_data(protocol, frame->hd.stream_id);
    if (!exchange || exchange->base.in.is_started)
        return 0;

    struct http_exchange *base = &exchange->base;
    exchange->head_bytes += (int64_t)(name_size + value_size + 4);
    if (exchange->head_bytes > base->limits->head_bytes ||
        base->in.header_count == HTTP_MOST_HEADERS) {
        exchange->is_head_too_large = true;
        return 0;
    }

    const char *name = (const char *)raw_name;
    char *value = arena_copy(&base->arena, (struct slice){(const char *)raw_value, value_size});
    if (streq(name, ":method"))
        base->method = value;
    else if (streq(name, ":path"))
        http_set_target(base, value);
    else if (streq(name, ":authority") || streq(name, "host"))
        base->host = value;
    else if (streq(name, ":status"))
        base->status = (int)strtol(value, NULL, 10);
    else if (*name != ':')
        base->in.headers[base->in.header_count++] =
            (struct http_header){arena_strdup(&base->arena, name), value};

    if (streq(name, "content-length") && !text_to_int(value, &base->in.length))
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    return 0;
}

static struct http2_exchange *exchange_of_message(nghttp2_session *protocol,
                                                  const nghttp2_frame *frame)
{
    bool is_message = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    return is_message ? nghttp2_session_get_stream_user_data(protocol, frame->hd.stream_id) : NULL;
}

static int on_frame_received(nghttp2_session *protocol, const nghttp2_frame *frame, void *context)
{
    struct http2_session *session = context;
    struct http2_exchange *exchange = exchange_of_message(protocol, frame);
    if (!exchange)
        return 0;

    exchange->has_input_ended = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (session->server && !exchange->base.in.is_started && exchange->has_input_ended)
        exchange->base.in.length = 0;
    exchange->base.in.is_started = session->server || exchange->base.status >= 200;
    if (session->server && !exchange->handler)
        exchange->handler = task_group_spawn(&session->handlers, run_handler, exchange);
    task_wake_all(&exchange->waiters);
    return 0;
}

static int on_frame_sent(nghttp2_session *protocol, const nghttp2_frame *frame, void *context)
{
    struct http2_exchange *exchange = exchange_of_message(protocol, frame);
    if (exchange) {
        exchange->has_output_ended = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
        task_wake_all(&exchange->waiters);
    }
    return 0;
}

static int on_data(nghttp2_session *protocol, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context)
{
    struct http2_exchange *exchange = nghttp2_session_get_stream_user_data(protocol, id);
    if (exchange && exchange->is_input_unwanted)
        reopen_window(exchange, size);
    else if (exchange)
        buffer_append(&exchange->input, data, size);
    return nghttp2_session_consume_connection(protocol, size);
}

static int on_stream_closed(nghttp2_session *protocol, int32_t id, uint32_t code, void *context)
{
    struct http2_exchange *exchange = nghttp2_session_get_stream_user_data(protocol, id);
    if (exchange)
        mark_closed(exchange);
    return 0;
}

static ssize_t provide_data(nghttp2_session *protocol, int32_t id, uint8_t *to, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    struct http2_exchange *exchange = nghttp2_session_get_stream_user_data(protocol, id);
    if (!exchange)
        return NGHTTP2_ERR_DEFERRED; /* its reset is on the way */

    size_t size = MIN(room, exchange->output.size);
    if (size == exchange->output.size && exchange->base.out.is_complete)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    else if (size == 0)
        return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    return (ssize_t)size;
}

static int send_data(nghttp2_session *protocol, nghttp2_frame *frame, const uint8_t *head,
                     size_t size, nghttp2_data_source *source, void *context)
{
    struct http2_session *session = context;
    struct http2_exchange *exchange = exchange_of_message(protocol, frame);
    stream_write(session->stream, head, FRAME_HEAD_BYTES);
    stream_write(session->stream, exchange->output.data, size);
    buffer_consume(&exchange->output, size);
    return 0;
}

/* Without this, nghttp2 keeps to 16 KiB whatever the peer allows. */
static ssize_t choose_frame_size(nghttp2_session *protocol, uint8_t type, int32_t id,
                                 int32_t session_window, int32_t stream_window,
                                 uint32_t largest_frame, void *context)
{
    struct http2_exchange *exchange = nghttp2_session_get_stream_user_data(protocol, id);
    return exchange ? (ssize_t)MAX(exchange->output.size, 1) : 1;
}

static int wait_for_input(struct http2_exchange *exchange, deadline_t deadline)
{
    if (exchange->is_closed)
        return -ECONNRESET;
    int r = task_wait(&exchange->waiters, deadline);

    /* A server that answers no ping either is gone, and the next request needs a new connection. */
    struct http2_session *session = exchange->session;
    if (r == -ETIMEDOUT && !session->server) {
        if (deadline_passed(session->ping_deadline)) {
            stream_abort(session->stream, -ETIMEDOUT);
        } else if (session->ping_deadline == NO_DEADLINE) {
            session->ping_deadline = deadline_in(PING_PATIENCE_MS);
            nghttp2_submit_ping(session->protocol, NGHTTP2_FLAG_NONE, NULL);
            task_wake_one(&session->writer);
        }
    }
    return r;
}

/* A reply may rightly take long, so pings tell a slow one from a host that has vanished. */
static int await_response(struct http_exchange *base, deadline_t deadline)
{
    struct http2_exchange *exchange = http2_of(base);
    int r = 0;
    while (r == 0 && !base->in.is_started) {
        deadline_t check_at = exchange->session->ping_deadline;
        if (check_at == NO_DEADLINE || stream_has_ended(exchange->session->stream))
            check_at = deadline_in(QUIET_MS_BEFORE_PING);
        r = wait_for_input(exchange, MIN(check_at, deadline));
        if (r == -ETIMEDOUT && !deadline_passed(deadline))
            r = 0;
    }
    return r;
}

static int read_body(struct http_exchange *base, deadline_t deadline, struct slice *ret)
{
    struct http2_exchange *exchange = http2_of(base);
    while (exchange->input.size == 0 && !exchange->has_input_ended) {
        buffer_trim(&exchange->input);
        int r = wait_for_input(exchange, deadline);
        if (r < 0)
            return r;
    }
    *ret = buffer_slice(&exchange->input);
    buffer_consume(&exchange->input, ret->size);
    base->in.is_complete = exchange->has_input_ended;
    if (!exchange->has_input_ended)
        reopen_window(exchange, ret->size);
    return 0;
}

static nghttp2_nv header_field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)};
}

static void start(struct http_exchange *base)
{
    struct http2_exchange *exchange = http2_of(base);
    struct http2_session *session = exchange->session;
    struct arena *arena = &base->arena;
    nghttp2_nv fields[HTTP_MOST_HEADERS + 5];
    size_t count = 0;

    if (session->server) {
        fields[count++] = header_field(":status", arena_printf(arena, "%d", base->status));
    } else {
        fields[count++] = header_field(":method", base->method);
        fields[count++] = header_field(":scheme", "http");
        fields[count++] = header_field(":authority", base->host);
        fields[count++] = header_field(
            ":path",
            *base->query ? arena_printf(arena, "%s?%s", base->path, base->query) : base->path);
    }
    for (size_t i = 0; i < base->out.header_count; i++)
        fields[count++] = header_field(base->out.headers[i].name, base->out.headers[i].value);
    if (base->out.length >= 0)
        fields[count++] =
            header_field("content-length", arena_printf(arena, "%" PRId64, base->out.length));

    const nghttp2_data_provider body = {.read_callback = provide_data};
    if (exchange->is_closed)
        return;
    if (session->server) {
        nghttp2_submit_response(session->protocol, exchange->id, fields, count, &body);
    } else {
        exchange->id =
            nghttp2_submit_request(session->protocol, NULL, fields, count, &body, exchange);
        exchange->is_closed = exchange->id < 0;
    }
    task_wake_one(&session->writer);
}

static void resume_output(struct http_exchange *base)
{
    struct http2_exchange *exchange = http2_of(base);
    nghttp2_session_resume_data(exchange->session->protocol, exchange->id);
    task_wake_one(&exchange->session->writer);
}

static void queue(struct http_exchange *base, struct slice bytes)
{
    struct http2_exchange *exchange = http2_of(base);
    if (exchange->is_closed)
        return;
    buffer_append(&exchange->output, bytes.data, bytes.size);
    resume_output(base);
}

static int drain(struct http_exchange *base)
{
    struct http2_exchange *exchange = http2_of(base);
    cleanup_budgeted struct budgeted_buffer wait = {0};
    int r = exchange->is_closed ? -EPIPE : 0;
    if (r == 0 && exchange->output.size > MOST_QUEUED_OUTPUT)
        r = http_charge_wait(base, &wait);
    while (r == 0 && exchange->output.size > MOST_QUEUED_OUTPUT)
        r = wait_for_output(exchange);
    return r;
}

static void close_client(struct http_exchange *base)
{
    exchange_free(http2_of(base));
}

static const struct http_transport transport = {
    await_response, read_body, start, queue, drain, resume_output, close_client,
};

struct http2_session *http2_new(struct stream *stream, struct http_server *server)
{
    struct http2_session *session = xzalloc(sizeof *session);
    session->stream = stream;
    session->server = server;
    session->ping_deadline = NO_DEADLINE;

    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
        abort();
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data);
    nghttp2_session_callbacks_set_data_source_read_length_callback(callbacks, choose_frame_size);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    if ((server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
            &session->protocol, callbacks, session, options) != 0)
        abort();
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);

    bool is_public = server && !server->is_internal;
    if (!is_public)
        socket_widen(stream_fd(stream), INTERNAL_STREAM_WINDOW);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, is_public ? 16 * KiB : INTERNAL_STREAM_WINDOW},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE,
         is_public ? PUBLIC_STREAM_WINDOW : INTERNAL_STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, server ? most_streams(server) : 0},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
    };
    nghttp2_submit_settings(session->protocol, NGHTTP2_FLAG_NONE, settings, ARRAY_SIZE(settings));
    nghttp2_session_set_local_window_size(session->protocol, NGHTTP2_FLAG_NONE, 0,
                                          CONNECTION_WINDOW);
    return session;
}

static int write_pending_frames(struct http2_session *session)
{
    for (;;) {
        const uint8_t *bytes = NULL;
        ssize_t size = nghttp2_session_mem_send(session->protocol, &bytes);
        if (size < 0)
            return -EPROTO;
        /* send_data() may have congested it, even when there is nothing else. */
        if (size == 0 && !stream_is_congested(session->stream))
            return 0;
        stream_write(session->stream, bytes, size);
        int r = stream_drain(session->stream, WRITE_PATIENCE_MS);
        if (r < 0)
            return r;
    }
}

static void run_writer(void *argument)
{
    struct http2_session *session = argument;
    int r;
    while ((r = write_pending_frames(session)) == 0 &&
           (nghttp2_session_want_read(session->protocol) ||
            nghttp2_session_want_write(session->protocol)))
        if (task_wait(&session->writer, NO_DEADLINE) < 0)
            return;

    if (r == 0)
        r = stream_flush(session->stream, WRITE_PATIENCE_MS);
    stream_abort(session->stream, r ?: -ESHUTDOWN);
}

static void read_frames(struct http2_session *session)
{
    deadline_t deadline = NO_DEADLINE;
    bool has_said_goodbye = false;
    for (bool was_busy = true;;) {
        /* Only a request restarts the idle clock: pings and half-sent heads do not. */
        bool is_busy = session->handlers.tasks.count > 0;
        if (session->server && (is_busy || was_busy))
            deadline = http_server_idle_deadline(session->server);
        was_busy = is_busy;

        int r = stream_need(session->stream, 1, deadline);
        if (r == -ETIMEDOUT && was_busy && !stream_has_ended(session->stream))
            continue;
        if (r == -ETIMEDOUT && !has_said_goodbye && !stream_has_ended(session->stream)) {
            /* So that the client knows that a request which crosses the close was not served. The
             * writer hangs up once it has sent this. */
            has_said_goodbye = true;
            nghttp2_session_terminate_session(session->protocol, NGHTTP2_NO_ERROR);
            task_wake_one(&session->writer);
            deadline = deadline_in(HTTP_LINGER_MS);
            continue;
        }
        if (r < 0)
            return;

        struct slice bytes = stream_peek(session->stream);
        session->ping_deadline = NO_DEADLINE;
        if (nghttp2_session_mem_recv(session->protocol, (const uint8_t *)bytes.data, bytes.size) <
            0)
            return;
        stream_consume(session->stream, bytes.size);
        if (session->server && !session->server->is_internal &&
            nghttp2_session_get_outbound_queue_size(session->protocol) > MOST_UNSENT_FRAMES)
            return;
        task_wake_one(&session->writer);
    }
}

void http2_run(struct http2_session *session)
{
    struct task_group writer = {0};
    task_group_spawn(&writer, run_writer, session);
    read_frames(session);
    session->is_over = true;
    task_group_stop(&writer);

    TASK_SHIELD();
    stream_abort(session->stream, -ECONNRESET);
    list_for_each(exchange, &session->exchanges, struct http2_exchange, node)
        mark_closed(exchange);
    while (session->exchanges.count > 0)
        task_wait(&session->closer, NO_DEADLINE);
    task_group_join(&session->handlers);
    nghttp2_session_del(session->protocol);
    free(session);
}

void http2_announce_end(struct http2_session *session)
{
    nghttp2_submit_shutdown_notice(session->protocol);
    task_wake_one(&session->writer);
}

void http2_wind_down(struct http2_session *session)
{
    nghttp2_submit_goaway(session->protocol, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(session->protocol),
                          NGHTTP2_NO_ERROR, NULL, 0);
    task_wake_one(&session->writer);
}

bool http2_is_usable(const struct http2_session *session)
{
    return !session->is_over && !stream_has_ended(session->stream) &&
           nghttp2_session_check_request_allowed(session->protocol);
}

struct http_exchange *http2_open(struct http2_session *session)
{
    return &exchange_new(session)->base;
}

struct http2_session *http2_session_of(struct http_exchange *exchange)
{
    return http2_of(exchange)->session;
}
