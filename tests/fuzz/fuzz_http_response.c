/* The HTTP/1.1 response of a server in a sandbox, as a tunnel passes it on. */
#include "fuzz.h"

#include "common/http_client.h"
#include "common/http_transport.h"

#include "../../services/api-gateway/tunnel/headers.h"

struct source {
    struct http_wire wire;
    struct slice unread;
    enum delivery delivery;
};

static int receive(struct http_wire *wire)
{
    struct source *source = container_of(wire, struct source, wire);
    struct slice piece = take_piece(&source->unread, source->delivery);
    buffer_append(&wire->input, piece.data, piece.size);
    return piece.size ? 0 : STREAM_EOF;
}

static void note_body(struct http_exchange *server, struct buffer *transcript)
{
    cleanup_buffer struct buffer body = {0};
    struct slice piece;
    while (!server->in.is_complete) {
        if (http_read(server, NO_DEADLINE, &piece) < 0)
            return;
        buffer_append(&body, piece.data, piece.size);
    }
    assert(server->in.length < 0 || body.size == 0 || body.size == (size_t)server->in.length);
    note_bytes(transcript, buffer_slice(&body));
}

static void read_response(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    /* Above any input: what a chunk's extensions may take depends on the size of the reads. */
    static const struct http_limits limits = {.head_bytes = 64 * KiB};
    struct source source = {{.receive = receive}, input, delivery};
    struct http_exchange *server = http_request_on(&source.wire, &limits);
    struct http_exchange client = {0};
    server->method = input.size % 8 ? "GET" : "HEAD";

    int r = http_await_response(server, NO_DEADLINE);
    buffer_printf(transcript, "%d %d\n", r, server->status);
    if (r == 0) {
        assert(server->status == 101 || (server->status >= 200 && server->status <= 999));
        note_message(transcript, &server->in);
        if (headers_pass_reply(server, &(struct relay_target){"a", 80, "http://b"}, &client) == 0)
            note_message(transcript, &client.out);
        note_body(server, transcript);
    }
    arena_clear(&client.arena);
    http_close(server);
    buffer_clear(&source.wire.input);
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, read_response);
}
