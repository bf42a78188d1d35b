/* The REST routes. Each is served under /api/v1 and under /api. */
#pragma once

#include "common/http.h"
#include "ops/operation.h"

struct route {
    const char *name; /* the method, a space and the path, in which {id} is a sandbox's */
    const struct operation *operation;
    int status; /* of a success */
};

/* `ret_sandbox_id` lives in the exchange's arena. A 405 leaves an Allow header on the exchange. */
MUST_CHECK int routes_find(struct http_exchange *exchange, const struct route **ret,
                           const char **ret_sandbox_id, struct error *err);

/* Prints the table as JSON, for the tests that hold the OpenAPI file to it. */
void routes_print(void);
