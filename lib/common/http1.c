/* HTTP/1.1 for both sides: writes messages, and decides whether a connection is kept. */
#include "common/http1.h"

#include <stdio.h>
#include <strings.h>
#include <sys/socket.h>

#include "common/http_server.h"

/* An unread body up to this size is skipped, so that the connection can be kept. */
#define LARGEST_SKIPPED_BODY (64 * KiB)

static void write_output(struct http1_exchange *exchange, struct slice bytes)
{
    if (exchange->wire)
        buffer_append(&exchange->wire->output, bytes.data, bytes.size);
    else
        stream_write(exchange->stream, bytes.data, bytes.size);
}

static void write_text(struct http1_exchange *exchange, const char *text)
{
    write_output(exchange, slice_of(text));
}

static int read_body(struct http_exchange *base, deadline_t deadline, struct slice *ret)
{
    struct http1_exchange *exchange = http1_of(base);
    if (exchange->owes_continue && !base->out.is_started)
        write_text(exchange, "HTTP/1.1 100 Continue\r\n\r\n");
    exchange->owes_continue = false;

    exchange->piece = NULL;
    exchange->piece_size = 0;
    int r = http1_read_piece(exchange, deadline);
    if (r == 0)
        *ret = (struct slice){exchange->piece ?: "", exchange->piece_size};
    else if (r != -ECANCELED) /* which spoils nothing, and may follow a reply that kept it alive */
        exchange->keeps_alive = false;
    return r;
}

static const char *reason_phrase(int status)
{
    switch (status) {
#define PHRASE_CASE(number, phrase)                                                                \
    case number:                                                                                   \
        return phrase
        PHRASE_CASE(101, "Switching Protocols");
        PHRASE_CASE(200, "OK");
        PHRASE_CASE(201, "Created");
        PHRASE_CASE(204, "No Content");
        PHRASE_CASE(206, "Partial Content");
        PHRASE_CASE(304, "Not Modified");
        PHRASE_CASE(400, "Bad Request");
        PHRASE_CASE(401, "Unauthorized");
        PHRASE_CASE(403, "Forbidden");
        PHRASE_CASE(404, "Not Found");
        PHRASE_CASE(409, "Conflict");
        PHRASE_CASE(429, "Too Many Requests");
        PHRASE_CASE(502, "Bad Gateway");
        PHRASE_CASE(503, "Service Unavailable");
    default:
        return status < 300   ? "OK"
               : status < 400 ? "Redirection"
               : status < 500 ? "Client Error"
                              : "Server Error";
    }
}

static bool can_skip_body(const struct http1_exchange *exchange)
{
    const struct http_message *in = &exchange->base.in;
    return in->is_complete ||
           (!exchange->owes_continue && in->length >= 0 && in->length <= LARGEST_SKIPPED_BODY);
}

static void append_framing(struct http1_exchange *exchange, struct buffer *head)
{
    const struct http_exchange *base = &exchange->base;
    bool is_head = streq(base->method, "HEAD");
    /* Some WebSocket servers refuse a GET that has a length, even of 0. */
    if (!exchange->server && base->out.length == 0 && (is_head || streq(base->method, "GET")))
        return;
    if (base->out.length >= 0) {
        buffer_append_text(head, "content-length: ");
        buffer_append_int(head, base->out.length);
        buffer_append_text(head, "\r\n");
    } else if (!exchange->server || (exchange->parser.http_minor == 1 && !is_head &&
                                     http1_status_has_body(base->status))) {
        exchange->is_chunked = true;
        buffer_append_text(head, "transfer-encoding: chunked\r\n");
    }
}

static void start(struct http_exchange *base)
{
    struct http1_exchange *exchange = http1_of(base);
    cleanup_buffer struct buffer head = {0};

    if (exchange->server) {
        exchange->keeps_alive &= !exchange->server->is_draining && can_skip_body(exchange);
        buffer_printf(&head, "HTTP/1.1 %d %s\r\n", base->status, reason_phrase(base->status));
        if (base->status == 101)
            buffer_append_text(&head, "connection: upgrade\r\n");
        else if (!exchange->keeps_alive)
            buffer_append_text(&head, "connection: close\r\n");
    } else {
        buffer_printf(&head, "%s %s%s%s HTTP/1.1\r\nhost: %s\r\n", base->method, base->path,
                      *base->query ? "?" : "", base->query, base->host);
    }
    for (size_t i = 0; i < base->out.header_count; i++) {
        buffer_append_text(&head, base->out.headers[i].name);
        buffer_append_text(&head, ": ");
        buffer_append_text(&head, base->out.headers[i].value);
        buffer_append_text(&head, "\r\n");
    }
    append_framing(exchange, &head);
    buffer_append_text(&head, "\r\n");
    write_output(exchange, buffer_slice(&head));
}

static void queue(struct http_exchange *base, struct slice bytes)
{
    struct http1_exchange *exchange = http1_of(base);
    if (exchange->is_chunked) {
        char size[24];
        snprintf(size, sizeof size, "%zx\r\n", bytes.size);
        write_text(exchange, size);
    }
    write_output(exchange, bytes);
    if (exchange->is_chunked)
        write_text(exchange, "\r\n");
}

static int drain(struct http_exchange *base)
{
    struct http1_exchange *exchange = http1_of(base);
    if (exchange->wire)
        return exchange->wire->send(exchange->wire);
    cleanup_budgeted struct budgeted_buffer wait = {0};
    /* An orderly close would keep the queue for as long again. */
    if (stream_is_congested(exchange->stream) && http_charge_wait(base, &wait) < 0)
        stream_abort(exchange->stream, -ENOBUFS);
    return stream_drain(exchange->stream, base->limits->stall_ms);
}

static void finish(struct http_exchange *base)
{
    if (http1_of(base)->is_chunked)
        write_text(http1_of(base), "0\r\n\r\n");
    /* Nothing more is coming, and the peer need not wait for our logging and cleaning up. */
    if (http1_of(base)->stream)
        stream_push(http1_of(base)->stream);
}

static bool is_reusable(const struct http1_exchange *exchange)
{
    return exchange->keeps_alive && exchange->base.in.is_complete && exchange->base.out.is_complete;
}

static void close_client(struct http_exchange *base)
{
    struct http1_exchange *exchange = http1_of(base);
    if (exchange->stream && is_reusable(exchange))
        exchange->release(exchange->release_context, exchange->stream);
    else
        stream_close(exchange->stream);
    arena_clear(&base->arena);
    free(exchange);
}

static struct stream *take_over(struct http_exchange *base)
{
    struct http1_exchange *exchange = http1_of(base);
    exchange->keeps_alive = false;
    stream_cancel_on_end(exchange->stream, NULL);
    return exchange->stream;
}

static const struct http_transport transport = {
    http1_await_response, read_body, start, queue, drain, finish, close_client, take_over,
};

struct http_exchange *http1_open(struct stream *stream, void (*release)(void *, struct stream *),
                                 void *context)
{
    struct http1_exchange *exchange = xzalloc(sizeof *exchange);
    exchange->base.transport = &transport;
    exchange->stream = stream;
    exchange->release = release;
    exchange->release_context = context;
    return &exchange->base;
}

struct http_exchange *http_request_on(struct http_wire *wire, const struct http_limits *limits)
{
    struct http_exchange *base = http1_open(NULL, NULL, NULL);
    http1_of(base)->wire = wire;
    base->limits = limits;
    return base;
}

static int read_request(struct http1_exchange *exchange, struct error *err)
{
    struct http_exchange *base = &exchange->base;
    int r = http1_read_head(exchange, http_server_head_deadline(), err);
    if (r == -ETIMEDOUT)
        return error_api(err, ERROR_REQUEST_TIMEOUT, "the request's head arrived too slowly");
    if (r < 0)
        return r;

    size_t hosts = 0;
    for (size_t i = 0; i < base->in.header_count; i++)
        hosts += streq(base->in.headers[i].name, "host");
    if (hosts > 1 || (hosts == 0 && exchange->parser.http_minor == 1))
        return error_api(err, ERROR_MALFORMED_REQUEST, "not valid HTTP: send one Host header");

    base->method = llhttp_method_name(exchange->parser.method);
    base->host = http_header(base, "host") ?: "";
    char *target = exchange->target;
    char *authority = *target == '/' ? NULL : strstr(target, "://");
    if (authority) {
        target = authority + 3 + strcspn(authority + 3, "/?");
        base->host =
            arena_copy(&base->arena, (struct slice){authority + 3, target - authority - 3});
    }
    http_set_target(base, target);
    exchange->owes_continue = strcasecmp(http_header(base, "expect") ?: "", "100-continue") == 0;
    return 0;
}

/* To an HTTP/1.0 client, a close ends a body of unknown length, so only a reset says "cut off". */
static void reset_if_cut(const struct http1_exchange *exchange)
{
    const struct http_exchange *base = &exchange->base;
    if (!base->out.is_started || base->out.is_complete || base->out.length >= 0 ||
        exchange->parser.http_minor == 1)
        return;
    /* Connecting a TCP socket to no address resets it. */
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (connect(stream_fd(exchange->stream), &nowhere, sizeof nowhere) == 0)
        stream_abort(exchange->stream, -ECONNRESET);
}

bool http1_serve(struct http_server *server, struct stream *stream)
{
    struct http1_exchange exchange = {
        .base = {.method = "",
                 .path = "",
                 .client = stream,
                 .limits = &http_server_limits,
                 .transport = &transport},
        .stream = stream,
        .server = server,
    };
    exchange.base.is_tls = stream_is_filtered(stream);
    struct error err;
    int r = read_request(&exchange, &err);
    if (r == 0) {
        stream_cancel_on_end(stream, task_current());
        http_server_dispatch(server, &exchange.base, NULL);
        stream_cancel_on_end(stream, NULL);
        reset_if_cut(&exchange);
    } else if (r == ERROR_REFUSED) {
        exchange.keeps_alive = false;
        http_server_dispatch(server, &exchange.base, &err);
    }

    struct slice skipped;
    deadline_t deadline = deadline_in(http_server_limits.stall_ms);
    while (r == 0 && exchange.keeps_alive && !exchange.base.in.is_complete)
        r = read_body(&exchange.base, deadline, &skipped);
    arena_clear(&exchange.base.arena);
    return r == 0 && is_reusable(&exchange);
}
