/* One HTTP/1.1 exchange, on either side. For the http1 files, and a proxy that reads with them. */
#pragma once

#include <llhttp.h>

#include "common/http_client.h"
#include "common/http_transport.h"

struct http1_exchange {
    struct http_exchange base;
    struct stream *stream;
    struct http_wire *wire;     /* in place of the stream */
    struct http_server *server; /* NULL for a client */
    void (*release)(void *context, struct stream *stream);
    void *release_context;

    llhttp_t parser;
    char *target;
    char *reason; /* of a response; or NULL */
    char *piece;  /* body bytes, gathered in place in the stream's buffer */
    size_t piece_size;
    int64_t framing_size;      /* since the body's last byte, up to `framing_start` */
    const char *framing_start; /* in the bytes being parsed */
    bool has_too_many_headers;

    bool keeps_alive;
    bool is_chunked;
    bool owes_continue;
};

static inline struct http1_exchange *http1_of(struct http_exchange *exchange)
{
    return container_of(exchange, struct http1_exchange, base);
}

static inline bool http1_status_has_body(int status)
{
    return status >= 200 && status != 204 && status != 304;
}

/* All three suspend. A fault in a head that the peer should hear of is ERROR_REFUSED. */
int http1_read_head(struct http1_exchange *exchange, deadline_t deadline, struct error *err);
int http1_await_response(struct http_exchange *base, deadline_t deadline);
/* Adds to `piece`, unless the body ends first. */
int http1_read_piece(struct http1_exchange *exchange, deadline_t deadline);
