#include "relay.h"

#include <inttypes.h>

#include "common/race.h"
#include "common/service.h"
#include "ops/tunnel/port.h"

struct relay {
    struct http_exchange *client;
    const struct relay_target *target;
    struct port *port;
    struct http_exchange *server;
    bool asks_upgrade;
    struct stream *socket; /* the client's, after an upgrade */
    struct race race;
};

static int blame_server(const struct relay *relay, int r, struct error *err)
{
    if (relay->port->has_failed) {
        *err = relay->port->failure;
        bool can_tell = !relay->client->out.is_started;
        return can_tell && port_ended_with_sandbox(relay->port, relay->target->sandbox_id) ? -ENOENT
                                                                                           : r;
    }
    int64_t port = relay->target->port;
    if (r == -EMSGSIZE)
        return error_api(err, ERROR_PORT_UNREACHABLE,
                         "the server on port %" PRId64 " sent a head over the limit of %" PRId64
                         " bytes (MAX_HEADER_BYTES) or %d headers",
                         port, relay->client->limits->head_bytes, HEADERS_MOST_PASSED);
    return error_api(err, ERROR_PORT_UNREACHABLE, "the server on port %" PRId64 " %s", port,
                     r == -EBADMSG ? "did not answer in valid HTTP/1.1; a tunnel needs plain HTTP, "
                                     "without TLS, and lines that end with CR LF"
                                   : "closed the connection before its reply was complete");
}

static int lose_client(struct error *err)
{
    return error_set(err, -ECANCELED, "deliver a reply");
}

/* A server that has stopped reading may still answer, so only the client's faults end the relay. */
static void send_request(void *argument)
{
    struct relay *relay = argument;
    while (http_drain(relay->server) == 0 && !relay->server->out.is_complete) {
        struct error err;
        struct slice piece;
        int r = http_read_piece(relay->client, &piece, &err);
        if (r < 0) {
            race_end(&relay->race, r, &err);
            return;
        }
        http_queue(relay->server, piece);
        if (relay->client->in.is_complete)
            http_finish(relay->server);
    }
}

static int pass_reply_head(struct relay *relay)
{
    struct http_exchange *server = relay->server;
    int r = http_await_response(server, NO_DEADLINE);
    if (r < 0)
        return r;
    if (server->status == 101 &&
        !(relay->asks_upgrade && http_header_has(server, "upgrade", "websocket")))
        return -EBADMSG;
    if ((r = headers_pass_reply(server, relay->target, relay->client)) < 0)
        return r;

    if (server->status == 101) {
        relay->socket = http_take_over(relay->client, "websocket");
    } else {
        /* Some HTTP/2 clients would wait for the body whose length a 304 gives. */
        bool has_body = server->status != 204 && server->status != 304;
        relay->client->status = server->status;
        http_start(relay->client, has_body ? server->in.length : -1);
    }
    return 0;
}

static int pass_reply(struct relay *relay, struct error *err)
{
    int r = pass_reply_head(relay);
    if (r < 0)
        return blame_server(relay, r, err);
    if (relay->socket)
        return 0;

    while (!relay->server->in.is_complete) {
        struct slice piece;
        if (http_drain(relay->client) < 0)
            return lose_client(err);
        if ((r = http_read(relay->server, NO_DEADLINE, &piece)) < 0)
            return blame_server(relay, r, err);
        http_queue(relay->client, piece);
    }
    http_finish(relay->client);
    return 0;
}

static void take_reply(void *argument)
{
    struct error err;
    struct relay *relay = argument;
    race_end(&relay->race, pass_reply(relay, &err), &err);
}

static void send_frames(void *argument)
{
    struct relay *relay = argument;
    struct http_wire *wire = &relay->port->wire;
    int r;
    while ((r = stream_need(relay->socket, 1, NO_DEADLINE)) == 0) {
        struct slice bytes = stream_peek(relay->socket);
        buffer_append(&wire->output, bytes.data, bytes.size);
        stream_consume(relay->socket, bytes.size);
        if (wire->send(wire) < 0)
            return;
    }
    /* Its last frames are still on their way, and closing the call now could drop them. */
    if (r == STREAM_EOF) {
        if (port_shutdown(relay->port) < 0)
            return;
        task_sleep(relay->client->limits->stall_ms);
    }
    race_end(&relay->race, 0, NULL);
}

static void take_frames(void *argument)
{
    struct relay *relay = argument;
    struct http_wire *wire = &relay->port->wire;
    do {
        stream_write(relay->socket, buffer_slice(&wire->input).data, wire->input.size);
        buffer_consume(&wire->input, wire->input.size);
    } while (stream_drain(relay->socket, relay->client->limits->stall_ms) == 0 &&
             wire->receive(wire) == 0);
    race_end(&relay->race, 0, NULL);
}

/*
 * A WebSocket would hold a restart up, and its client can connect again to another replica. It gets
 * no close frame: many clients, such as older Vite's, reconnect only after an unclean close.
 */
static void end_on_drain(void *argument)
{
    struct relay *relay = argument;
    if (service_await_drain(NO_DEADLINE, &(deadline_t){0}) == 0)
        race_end(&relay->race, 0, NULL);
}

static void start_request(struct relay *relay)
{
    const struct http_message *request = &relay->client->in;
    http_add_header(relay->server, "connection", relay->asks_upgrade ? "upgrade" : "close");
    if (relay->asks_upgrade)
        http_add_header(relay->server, "upgrade", "websocket");
    http_start(relay->server, request->is_complete ? 0 : request->length);
    if (request->is_complete)
        http_finish(relay->server);
}

int relay_exchange(struct http_exchange *client, const struct relay_target *target,
                   struct error *err)
{
    if (streq(client->method, "CONNECT"))
        return error_api(err, ERROR_METHOD_NOT_ALLOWED,
                         "a tunnel does not take CONNECT; raw TCP goes over the API's /ws");

    cleanup_port struct port port = {0};
    cleanup_exchange struct http_exchange *server = http_request_on(&port.wire, client->limits);
    int r = headers_pass_request(client, target, server, err)
                ?: port_open(&port, target->sandbox_id, target->port, err);
    if (r < 0)
        return r;

    struct relay relay = {client, target, &port, server, http_asks_upgrade(client, "websocket")};
    start_request(&relay);
    r = race_run(&relay.race, (task_function *[]){send_request, take_reply, NULL}, &relay, err);
    if (r < 0 || !relay.socket)
        return r;
    return race_run(&relay.race, (task_function *[]){send_frames, take_frames, end_on_drain, NULL},
                    &relay, err);
}
