/*
 * The server's side of a WebSocket (RFC 6455), without extensions. One task receives while any
 * number send. Pings are sent and answered only while a task is receiving.
 */
#pragma once

#include "common/http.h"

struct websocket;

enum websocket_close_code {
    WEBSOCKET_NORMAL = 1000,
    WEBSOCKET_PROTOCOL_ERROR = 1002,
    WEBSOCKET_WRONG_KIND = 1003,
    WEBSOCKET_NOT_UTF8 = 1007,
    WEBSOCKET_POLICY = 1008,
    WEBSOCKET_TOO_LARGE = 1009,
    WEBSOCKET_RESTART = 1012,
    WEBSOCKET_TRY_LATER = 1013,
};

struct websocket_options {
    bool is_binary; /* the kind of every message, both ways */
    int64_t message_bytes;
    const char *message_bytes_setting; /* for a refusal to name */
    int64_t ping_ms; /* a quiet peer is pinged this often, and given up after three times as long */
    int64_t stall_ms; /* how long the peer may take nothing of what we send */
};

/* Whether a request is a valid handshake. A refusal leaves the headers that it needs. */
MUST_CHECK int websocket_check_handshake(struct http_exchange *exchange, struct error *err);
/* Answers such a request. Free the result before the handler returns. */
struct websocket *websocket_accept(struct http_exchange *exchange,
                                   const struct websocket_options *options);

/* On a stream that is past its handshake. It never closes the stream. */
struct websocket *websocket_new(struct stream *stream, const struct websocket_options *options);
/* No task may be using it. */
void websocket_free(struct websocket *socket);

/*
 * Suspends until `message`, which starts empty, holds the next one. Any failure but -ECANCELED
 * means that the socket is closed, and that the peer has been told why if it could be.
 */
MUST_CHECK int websocket_receive(struct websocket *socket, struct budgeted_buffer *message);

/*
 * Sends the parts as one message, and suspends while the peer is behind. Senders take turns in the
 * order that they came. A cancelled one sends all of its message or nothing.
 */
MUST_CHECK int websocket_send(struct websocket *socket, const struct slice *parts, size_t count);
/* Whether a send would wait. */
bool websocket_is_behind(const struct websocket *socket);

/* Queues a close frame, unless one has gone. From then on, receiving and sending fail with -EPIPE.
 * A reason over 123 bytes is cut. Never suspends. */
void websocket_close(struct websocket *socket, enum websocket_close_code code, const char *reason);
