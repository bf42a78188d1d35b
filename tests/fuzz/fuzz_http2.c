/* A client's HTTP/2 frames, after the preface. nghttp2 reads them; the streams' lives are ours. */
#include "fuzz.h"

#include "common/http_server.h"
#include "common/http_transport.h"

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
#define LARGEST_BODY 256

static void handle(struct http_exchange *exchange)
{
    cleanup_buffer struct buffer head = {0};
    assert(*exchange->method && !strpbrk(exchange->method, " \r\n"));
    assert(!strpbrk(exchange->path, " \r\n?") && !strpbrk(exchange->query, " \r\n"));
    assert(!strpbrk(exchange->host, " \r\n"));
    note_message(&head, &exchange->in);

    struct error err;
    struct slice body = slice_of("unread");
    if (streq(exchange->method, "POST") && http_read_all(exchange, LARGEST_BODY, &body, &err) < 0) {
        http_reply_error(exchange, &err);
        return;
    }
    exchange->status = 200;
    if (streq(exchange->path, "/"))
        http_send(exchange, "text/plain", body);
    else
        http_start(exchange, -1); /* and is cut off */
}

void fuzz_one(struct slice input)
{
    cleanup_buffer struct buffer bytes = {0};
    buffer_append(&bytes, PREFACE, sizeof PREFACE - 1);
    buffer_append(&bytes, input.data, input.size);

    /* A reset overtakes a handler or not, so the deliveries cannot be compared. */
    for (enum delivery delivery = WHOLE; delivery <= IN_PIECES; delivery++) {
        struct http_server server = {handle, .is_quiet = true};
        struct peer peer;
        peer_start(&peer, buffer_slice(&bytes), delivery);
        http2_run(http2_new(peer.stream, &server));
        stream_close(peer.stream);
        peer_stop(&peer, NULL);
    }
}
