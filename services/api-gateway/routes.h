/* The REST routes. Each is served under /api/v1 and under /api. */
#pragma once

#include "common/http.h"
#include "ops/operation.h"

struct route {
    const char *name; /* the method, a space and the path, in which {id} is a sandbox's */
    const struct operation *operation;
    int status; /* of a success */
};

/* Sets the call's operation and ids. A 405 leaves an Allow header on the exchange. */
MUST_CHECK int routes_find(struct http_exchange *exchange, const struct route **ret,
                           struct call *call, struct error *err);
/* For a route outside the table: whether its path fits, in which case the call's ids are set. */
bool routes_match(struct http_exchange *exchange, const struct route *route, struct call *call);

/* A trailing slash makes no difference. `ret_ids` has room for each of the pattern's parameters. */
bool routes_match_path(const char *pattern, const char *path, struct slice *ret_ids);

struct route_parameter {
    struct slice name;
    const char **value; /* the call's member that takes it */
};

/* Steps through the parameters of a route's path, starting from a zeroed one. */
bool routes_next_parameter(const struct route *route, struct call *call,
                           struct route_parameter *parameter);
/* The first route of the operation with this name, or NULL. */
const struct route *routes_find_operation(const char *name);
/* What follows /api/v1 or /api, or NULL. */
const char *routes_path_within_api(const char *path);

/* Prints the table as JSON, for the tests that hold the OpenAPI file to it. */
void routes_print(void);
