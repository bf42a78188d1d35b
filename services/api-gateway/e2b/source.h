/* Bytes that come in pieces, and what decodes them on their way. Their memory is the arena's. */
#pragma once

#include "common/http.h"

struct source {
    /* The next piece, valid until the task suspends or reads again; empty at the end. Suspends. */
    int (*read)(struct source *source, struct slice *ret, struct error *err);
};

/* A request's body, with its Content-Encoding undone. */
MUST_CHECK int source_of_body(struct http_exchange *exchange, struct source **ret,
                              struct error *err);
