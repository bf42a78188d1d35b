/* HTTP/1.1 requests on one connection, with the gateway's reading of queries, keys and cookies. */
#include "fuzz.h"

#include "common/http_server.h"
#include "common/http_transport.h"
#include "common/text.h"
#include "common/websocket.h"
#include "ops/account/authenticate.h"

#include "../../services/api-gateway/input.h"
#include "../../services/api-gateway/tunnel/headers.h"
#include "../../services/api-gateway/tunnel/token.h"

#define LARGEST_BODY 256
#define ORIGIN "http://tun1.example"

static struct buffer *seen;

/* In place of the one that would bring the stores with it. */
char *api_key_hash(const char *key, char out[SHA256_HEX_SIZE])
{
    abort();
}

static void pass_through_tunnel(struct http_exchange *exchange)
{
    struct error err;
    struct http_exchange server = {0};
    assert(token_admit(exchange, ORIGIN, "a hash that no token has", &err) < 0);
    if (headers_pass_request(exchange, &(struct relay_target){"a", 80, ORIGIN}, &server, &err) == 0)
        note_message(seen, &server.out);
    for (size_t i = 0; i < server.out.header_count; i++)
        assert(!streq(server.out.headers[i].name, "x-emberpod-token"));
    arena_clear(&server.arena);
}

static void handle(struct http_exchange *exchange)
{
    /* When the peer's close is noticed is no part of the parsing. */
    TASK_SHIELD();
    assert(!strpbrk(exchange->path, " \r\n?") && !strpbrk(exchange->query, " \r\n"));
    buffer_printf(seen, "%s %s %s %s %s %d\n", exchange->method, exchange->host, exchange->path,
                  exchange->query, input_credential(exchange) ?: "",
                  websocket_check_handshake(exchange, &(struct error){0}));
    note_message(seen, &exchange->in);

    struct error err;
    struct field_source source;
    if (input_read_query(exchange, &source, &err) == 0) {
        struct slice query = json_print(&exchange->arena, source.object);
        assert(utf8_is_valid(query));
        note_bytes(seen, query);
    }
    pass_through_tunnel(exchange);

    struct slice body;
    if (http_read_all(exchange, LARGEST_BODY, &body, &err) < 0) {
        assert(err.kind && err.kind->status < 500);
        /* Whether a refused body happens to have ended decides if the connection is kept. */
        return;
    }
    assert(exchange->in.length < 0 || body.size == (size_t)exchange->in.length);
    note_bytes(seen, body);
    exchange->status = 200;
    http_send(exchange, NULL, slice_of(""));
}

static void serve(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    struct http_server server = {handle, .is_quiet = true};
    struct peer peer;
    seen = transcript;
    peer_start(&peer, input, delivery);
    while (http1_serve(&server, peer.stream))
        task_uncancel();
    task_uncancel();
    stream_close(peer.stream);
    peer_stop(&peer, NULL);
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, serve);
}
