/*
 * Plain HTTP. Each message is parsed and written anew, so that the server cannot see a request
 * where we saw a body, nor a Host that we did not decide on.
 */
#include <inttypes.h>
#include <strings.h>

#include "common/duplex.h"
#include "protocol/egress_wire.h"

#include "dial.h"
#include "refusal.h"

/* A client that has closed its side has most likely gone. */
#define HALF_CLOSED_IDLE_MS 120000

static const struct http_limits response_limits = {.head_bytes = 64 * KiB};

static bool is_for_one_hop(const struct http_exchange *message, const char *name)
{
    static const char *const names[] = {
        "connection", "keep-alive",     "te",   "transfer-encoding", "trailer", "upgrade",
        "expect",     "content-length", "host", EGRESS_RULE_HEADER};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (streq(name, names[i]))
            return true;
    return after_prefix(name, "proxy-") || http_header_has(message, "connection", name);
}

static const char *upgrade_of(const struct http_exchange *message)
{
    return http_header_has(message, "connection", "upgrade") ? http_header(message, "upgrade")
                                                             : NULL;
}

/* Ends `head` with the message's headers and our own framing, and queues it. */
static void send_head(struct buffer *head, const struct http_exchange *message, bool is_chunked,
                      struct stream *to)
{
    for (size_t i = 0; i < message->in.header_count; i++) {
        const struct http_header *header = &message->in.headers[i];
        if (!is_for_one_hop(message, header->name))
            buffer_printf(head, "%s: %s\r\n", header->name, header->value);
    }
    if (is_chunked)
        buffer_append_text(head, "transfer-encoding: chunked\r\n");
    else if (message->in.length >= 0)
        buffer_printf(head, "content-length: %" PRId64 "\r\n", message->in.length);
    buffer_append_text(head, "\r\n");
    stream_write(to, head->data, head->size);
}

int forward_piece(struct slice piece, bool is_chunked, bool is_last, struct stream *to)
{
    char size[24];
    if (is_chunked && piece.size)
        stream_write(to, size, snprintf(size, sizeof size, "%zx\r\n", piece.size));
    if (piece.size)
        stream_write(to, piece.data, piece.size);
    if (is_chunked && piece.size)
        stream_write(to, "\r\n", 2);
    if (is_chunked && is_last)
        stream_write(to, "0\r\n\r\n", 5);
    return stream_flush(to, passage_idle_ms);
}

static int pass_body(struct http1_exchange *message, bool is_chunked, struct stream *to)
{
    int r = 0;
    while (r == 0 && !message->base.in.is_complete) {
        message->piece = NULL;
        message->piece_size = 0;
        if ((r = http1_read_piece(message, deadline_in(passage_idle_ms))) < 0)
            return r;
        r = forward_piece((struct slice){message->piece, message->piece_size}, is_chunked,
                          message->base.in.is_complete, to);
    }
    return r;
}

static bool is_request_chunked(const struct passage *passage)
{
    return !passage->request.base.in.is_complete && passage->request.base.in.length < 0;
}

static void send_request_head(struct passage *passage, const char *path)
{
    const struct http_exchange *request = &passage->request.base;
    const struct outbound *outbound = &passage->connection->outbound;
    char *host = (char *)egress_target_text(passage->arena, &passage->target);
    if (passage->target.port == (passage->is_tunnel ? 443 : 80))
        *strrchr(host, ':') = '\0';

    cleanup_buffer struct buffer head = {0};
    buffer_printf(&head, "%s %s%s%s%s HTTP/1.1\r\nhost: %s\r\n%s", request->method,
                  outbound->is_proxy ? "http://" : "", outbound->is_proxy ? host : "",
                  *path == '/' ? "" : "/", path, host,
                  outbound->is_proxy ? dial_proxy_authorization() : "");
    if (upgrade_of(request) && request->in.is_complete)
        buffer_printf(&head, "connection: upgrade\r\nupgrade: %s\r\n", upgrade_of(request));
    send_head(&head, request, is_request_chunked(passage), outbound->stream);
}

/* Beside the response, since a server may answer before it has read everything. */
static void send_request_body(void *argument)
{
    struct passage *passage = argument;
    struct stream *client = passage->connection->client;
    struct stream *server = passage->connection->outbound.stream;
    int r = pass_body(&passage->request, is_request_chunked(passage), server);
    if (r == -ECANCELED || (r < 0 && stream_has_ended(server)))
        return;
    if (r < 0) {
        stream_abort(server, r);
        return;
    }

    if (stream_need(client, 1, NO_DEADLINE) == 0)
        return;
    for (int64_t before = -1; before != stream_traffic(server).read;) {
        before = stream_traffic(server).read;
        if (task_sleep(HALF_CLOSED_IDLE_MS) < 0)
            return;
    }
    stream_abort(server, -ETIMEDOUT);
}

static int await_response(struct passage *passage, struct http1_exchange *response,
                          struct error *err)
{
    int64_t read_before = stream_traffic(response->stream).read;
    int r = http1_await_response(&response->base, deadline_in(passage_idle_ms));
    /* The server closed a kept connection just then. Clients know to try again if we do too. */
    bool is_stale = passage->is_reusing && stream_traffic(response->stream).read == read_before;
    if (r == -ECANCELED || (r < 0 && is_stale))
        return error_set(err, r, "wait for a response");
    if (r == -EBADMSG || r == -EMSGSIZE || (r == 0 && http_has_unknown_coding(&response->base)))
        return error_api(err, FAILURE_RESPONSE, "the answer is not HTTP/1.1 that we can pass on");
    if (r < 0)
        return error_api(err, FAILURE_RESPONSE, "no answer came: %s", strerror(-r));
    if (response->base.status == 407 && passage->connection->outbound.is_proxy)
        return error_api(err, FAILURE_UPSTREAM_PROXY, "the operator's upstream proxy answered 407");
    if (response->base.status == 101 &&
        !(upgrade_of(&passage->request.base) && http_header(&response->base, "upgrade")))
        return error_api(err, FAILURE_RESPONSE, "the server switched protocols unasked");
    return 0;
}

/* With ours, a server could have the agent write whatever it likes to a process's stderr. */
static const char *reason_of(const struct http1_exchange *response)
{
    return response->reason && !after_prefix(response->reason, EGRESS_REASON_PREFIX)
               ? response->reason
               : "";
}

static int pass_response(struct passage *passage, struct http1_exchange *response,
                         struct response_filter *filter, bool *ret_keeps_alive)
{
    const struct http1_exchange *request = &passage->request;
    const struct http_exchange *message = &response->base;
    struct stream *client = passage->connection->client;
    bool is_chunked =
        !message->in.is_complete && message->in.length < 0 && request->parser.http_minor == 1;
    *ret_keeps_alive =
        request->keeps_alive && request->base.in.is_complete && message->status != 101;

    cleanup_buffer struct buffer head = {0};
    buffer_printf(&head, "HTTP/1.1 %d %s\r\n", message->status, reason_of(response));
    if (message->status == 101)
        buffer_printf(&head, "connection: upgrade\r\nupgrade: %s\r\n",
                      http_header(message, "upgrade"));
    else if (!*ret_keeps_alive)
        buffer_append_text(&head, "connection: close\r\n");
    send_head(&head, message, is_chunked, client);
    passage->has_responded = true;
    int r = filter ? filter->pass_body(filter, response, is_chunked, client)
                   : pass_body(response, is_chunked, client);
    return r ?: stream_flush(client, passage_idle_ms);
}

static int exchange(struct passage *passage, struct response_filter *filter, bool *ret_keeps_alive,
                    struct error *err)
{
    struct connection *connection = passage->connection;
    struct http1_exchange response = {
        .base = {.method = passage->request.base.method, .limits = &response_limits},
        .stream = connection->outbound.stream,
    };
    struct task_group sender = {0};
    task_group_spawn(&sender, send_request_body, passage);
    int r = await_response(passage, &response, err);
    if (r == 0 && filter)
        r = filter->check_head(filter, &response, err);
    if (r == 0 && (r = pass_response(passage, &response, filter, ret_keeps_alive)) < 0)
        r = error_set(err, r, "pass a response on");
    task_group_stop(&sender);

    if (r == 0 && response.base.status == 101 && filter)
        filter->carry_upgrade(filter, connection->client, response.stream);
    else if (r == 0 && response.base.status == 101)
        duplex_run(&(struct duplex){connection->client, response.stream, passage_idle_ms});
    if (!response.keeps_alive)
        connection_close_outbound(connection);
    arena_clear(&response.base.arena);
    return r;
}

static int read_url(struct passage *passage, const char **ret_path, struct error *err)
{
    const char *url = passage->request.target;
    if (strncasecmp(url, "http://", strlen("http://")) != 0)
        return error_api(err, ERROR_MALFORMED_REQUEST,
                         "this is a proxy: send a whole http:// URL, or CONNECT for anything else");
    url += strlen("http://");
    size_t size = strcspn(url, "/?#");
    const char *authority = arena_copy(passage->arena, (struct slice){url, size});
    const char *at = strrchr(authority, '@');
    *ret_path = arena_copy(passage->arena, (struct slice){url + size, strcspn(url + size, "#")});
    return egress_target_parse(passage->arena, at ? at + 1 : authority, 80, &passage->target, err);
}

int forward_check(const struct passage *passage, struct error *err)
{
    if (http_has_unknown_coding(&passage->request.base))
        return error_api(err, ERROR_MALFORMED_REQUEST, "Transfer-Encoding can only be chunked");
    return 0;
}

int forward_request(struct passage *passage, const char *path, struct response_filter *filter,
                    bool *ret_keeps_alive, struct error *err)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    const struct http_exchange *request = &passage->request.base;
    if (http_header_has(request, "expect", "100-continue") && !request->in.is_complete)
        stream_write(passage->connection->client, go_on, strlen(go_on));
    send_request_head(passage, path);
    return exchange(passage, filter, ret_keeps_alive, err);
}

int forward_serve(struct passage *passage, bool *ret_keeps_alive, struct error *err)
{
    const char *path = "";
    int r = read_url(passage, &path, err) ?: forward_check(passage, err);
    r = r ?: passage_open(passage, err);
    return r ?: forward_request(passage, path, NULL, ret_keeps_alive, err);
}
