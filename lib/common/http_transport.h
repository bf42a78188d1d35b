/* What HTTP/1.1 and HTTP/2 provide beneath http.h. For the http files alone. */
#pragma once

#include "common/http.h"

/* How long a refused upload is read and dropped, so that no reset destroys our reply. */
#define HTTP_LINGER_MS 5000

struct http_server;

struct http_transport {
    int (*await_response)(struct http_exchange *exchange, deadline_t deadline);
    int (*read)(struct http_exchange *exchange, deadline_t deadline, struct slice *ret);
    void (*start)(struct http_exchange *exchange);
    void (*queue)(struct http_exchange *exchange, struct slice bytes);
    int (*drain)(struct http_exchange *exchange);
    void (*finish)(struct http_exchange *exchange);
    void (*close)(struct http_exchange *exchange);               /* a client's */
    struct stream *(*take_over)(struct http_exchange *exchange); /* NULL if it cannot */
};

/* Splits a request's target, which lives in the arena, into path and query. */
void http_set_target(struct http_exchange *exchange, char *target);
int http_refuse_large_head(const struct http_exchange *exchange, struct error *err);
/* Before a drain waits. Fails with -ENOBUFS. */
int http_charge_wait(const struct http_exchange *exchange, struct budgeted_buffer *wait);

/* Runs the server's handler, or answers with `refusal` if that is not NULL. */
void http_server_dispatch(struct http_server *server, struct http_exchange *exchange,
                          const struct error *refusal);
/* When a connection with no request in flight, and none begun, should be closed. */
deadline_t http_server_idle_deadline(const struct http_server *server);
/* When a head that starts now must be complete. */
deadline_t http_server_head_deadline(void);
extern struct http_limits http_server_limits;

/* Serves one request whose first byte has arrived. True if the connection can take another. */
bool http1_serve(struct http_server *server, struct stream *stream);
/* A client's exchange. Closing it passes `stream` to `release`, or closes it if it is spoiled. */
struct http_exchange *http1_open(struct stream *stream, void (*release)(void *, struct stream *),
                                 void *context);

/* One HTTP/2 connection. It never closes its stream. */
struct http2_session;

/* `server` is NULL for a client. */
struct http2_session *http2_new(struct stream *stream, struct http_server *server);
/* Suspends until the connection is over and all its exchanges are closed, then frees it. */
void http2_run(struct http2_session *session);
/* Takes no new exchange, and ends after the last. */
void http2_wind_down(struct http2_session *session);
/* Asks the client to start no more exchanges, but takes those that it does. */
void http2_announce_end(struct http2_session *session);
bool http2_is_usable(const struct http2_session *session);
struct http_exchange *http2_open(struct http2_session *session);
struct http2_session *http2_session_of(struct http_exchange *exchange);
