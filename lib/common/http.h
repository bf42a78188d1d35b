/*
 * One HTTP request and its response, the same type for server and client, HTTP/1.1 and HTTP/2.
 *
 * Each side reads the message `in` and writes the message `out`. Bodies are streams. One task may
 * read while another writes. Calls that take a deadline or move a body suspend.
 */
#pragma once

#include "common/arena.h"
#include "common/budget.h"
#include "common/error.h"
#include "common/json.h"
#include "common/stream.h"

#define HTTP_MOST_HEADERS 100

struct http_header {
    const char *name; /* lower case */
    const char *value;
};

struct http_message {
    struct http_header headers[HTTP_MOST_HEADERS];
    size_t header_count;
    int64_t length; /* of the body; -1 if not known */
    bool is_started;
    bool is_complete; /* in: the whole body has been read; out: it has been written */
};

struct http_limits {
    int64_t head_bytes;
    int64_t stall_ms; /* how long the peer may send or take nothing in the middle of a body */
};

struct http_exchange {
    struct arena arena; /* holds the strings here, and whatever else should last as long */
    const char *method;
    const char *host;
    const char *path;  /* not decoded */
    const char *query; /* not decoded; "" if there is none */
    bool is_tls;       /* a server's: the request came over TLS */
    int status;
    struct http_message in;
    struct http_message out;

    const char *route;            /* a server's name for the route, in logs and metrics */
    const char *budget_holder;    /* whom a buffered body is charged to */
    bool is_relaying;             /* a stream, whose waits for the peer are charged likewise */
    struct budgeted_buffer *body; /* once http_read_all() has it */
    const struct stream *client;  /* the connection on which a server got it */
    const struct http_limits *limits;
    const struct http_transport *transport;
};

/* The first header of `in` with this lower-case name, or NULL. */
const char *http_header(const struct http_exchange *exchange, const char *name);
/* A base URL that ends in a slash gives a path that starts with two. */
const char *http_skip_extra_slashes(const char *path);
/* Whether the request is for `path`, apart from extra slashes at either end. */
bool http_has_path(const struct http_exchange *exchange, const char *path);
/* Whether it is also a GET or a HEAD. */
bool http_is_get(const struct http_exchange *exchange, const char *path);
/* Adds a header to `out`. `name` is lower case. Both strings must outlive the head's sending. */
void http_add_header(struct http_exchange *exchange, const char *name, const char *value);

/* The next piece of the incoming body, valid until the task suspends or reads again. Empty at the
 * end. */
MUST_CHECK int http_read(struct http_exchange *exchange, deadline_t deadline, struct slice *ret);
/* The same for a server, with the usual patience and an error that is fit for a client. */
MUST_CHECK int http_read_piece(struct http_exchange *exchange, struct slice *ret,
                               struct error *err);
/*
 * The whole body, terminated, in the arena and charged to the process's budget. Its errors are fit
 * for a client: the body is over `limit`, too slow or malformed, or the budget is spent.
 */
MUST_CHECK int http_read_all(struct http_exchange *exchange, int64_t limit, struct slice *ret,
                             struct error *err);

/* Queues the head. `length` is the body's size, or -1 to stream it.
 * A server sets `status` first. */
void http_start(struct http_exchange *exchange, int64_t length);
/* Waits while the peer is behind, and fails with -ETIMEDOUT if it takes nothing for long, or
 * with -ENOBUFS if the budget has no room for a relay's wait. */
MUST_CHECK int http_write(struct http_exchange *exchange, struct slice bytes);
/* Its two halves, for bytes that last only until the task suspends. The first never does. */
void http_queue(struct http_exchange *exchange, struct slice bytes);
MUST_CHECK int http_drain(struct http_exchange *exchange);
/* Ends the outgoing body. Without it, the peer sees the exchange cut off. */
void http_finish(struct http_exchange *exchange);
/* Starts, writes and finishes. */
int http_send(struct http_exchange *exchange, const char *content_type, struct slice body);

/* Whether a header that is a comma-separated list holds `token`, in any letter case. */
bool http_header_has(const struct http_exchange *exchange, const char *name, const char *token);
/* Only chunking is undone in reading, so a relay would pass another coding on unnamed. */
bool http_has_unknown_coding(const struct http_exchange *exchange);
/* Whether a request asks to switch to `protocol`, and can. Only HTTP/1.1 without a body can. */
bool http_asks_upgrade(const struct http_exchange *exchange, const char *protocol);
/*
 * Answers such a request with 101 and the headers added so far, and lends its connection until the
 * handler returns. The handler is no longer cancelled when the client closes its side.
 */
struct stream *http_take_over(struct http_exchange *exchange, const char *protocol);

/* A server's whole replies. Nothing can be done if the client has gone, so they return nothing. */
void http_reply_json(struct http_exchange *exchange, int status, const cJSON *body);
/* An internal error is logged and shown as a 500 that gives only the request id. */
void http_reply_error(struct http_exchange *exchange, const struct error *err);
/* The `error` object of that reply, in the arena. Logs likewise. */
cJSON *http_describe_error(struct http_exchange *exchange, const struct error *err);
/* The same for a request that has no exchange of its own. */
cJSON *http_error_json(struct arena *arena, const char *route, const struct error *err);
