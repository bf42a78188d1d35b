/* Calls to one HTTP server, over connections that are kept and reopened as needed. */
#pragma once

#include "common/http.h"

enum http_version {
    HTTP_1, /* a connection for each exchange in flight */
    HTTP_2, /* one connection for all, without negotiation */
};

struct http_client;

/* `url` is http://host[:port][/prefix] or unix:///socket. Does not connect yet. */
MUST_CHECK int http_client_new(const char *url, enum http_version version, struct http_client **ret,
                               struct error *err);
/* The same for HTTP/1.1, and also takes https://. `ca_file` is NULL for the system's authorities.
 */
MUST_CHECK int http_client_new_with_tls(const char *url, const char *ca_file,
                                        struct http_client **ret, struct error *err);
/* Every exchange must be closed. Accepts NULL. */
void http_client_free(struct http_client *client);

/*
 * Suspends until there is a connection. `target` is a path with any query. Next add headers, then
 * http_send() or http_start(), then http_await_response().
 */
MUST_CHECK int http_request(struct http_client *client, const char *method, const char *target,
                            deadline_t deadline, struct http_exchange **ret, struct error *err);

/* HTTP/2: no new request uses the connection of `exchange`, which ends with its last one. */
void http_client_move_on(struct http_client *client, struct http_exchange *exchange);

/* A connection that is not a socket. Its two calls suspend, and keep their own time limits. */
struct http_wire {
    struct buffer input;
    struct buffer output;
    /* Adds to `input`. Fails with STREAM_EOF once the server has closed its side. */
    int (*receive)(struct http_wire *wire);
    /* Sends and empties `output`. */
    int (*send)(struct http_wire *wire);
};

/*
 * One HTTP/1.1 exchange on `wire`, which must outlive it. Set its method, host, path and query.
 * What is queued or finished leaves with the next http_drain(). After a 101, the wire's input holds
 * what followed the head.
 */
struct http_exchange *http_request_on(struct http_wire *wire, const struct http_limits *limits);

/*
 * Suspends until `status` and the headers have arrived, passing over any 1xx but 101. HTTP/1.1
 * fails with -EBADMSG for what is not HTTP, and with -EMSGSIZE for a head that is too large.
 */
MUST_CHECK int http_await_response(struct http_exchange *exchange, deadline_t deadline);
/* Frees the exchange and its arena, and cuts it off if it is not complete. Accepts NULL. */
void http_close(struct http_exchange *exchange);

static inline void http_close_pointer(struct http_exchange **exchange)
{
    http_close(*exchange);
}
#define cleanup_exchange CLEANUP(http_close_pointer)
