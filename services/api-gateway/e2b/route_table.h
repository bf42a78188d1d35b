/* Every route that is served to E2B's SDKs. */
#pragma once

#include "request.h"

#define E2B_ROUTE_PREFIX "e2b "

/* How a route's caller is known, and how its input, reply and errors travel. */
enum e2b_style {
    STYLE_CONTROL_PLANE,
    STYLE_HEALTH,
    STYLE_FILES,
    STYLE_UNARY,
    STYLE_STREAM_OUT,
    STYLE_STREAM_IN, /* its handler reads the messages */
    STYLE_EXECUTE,
    STYLE_CONTEXTS,
};

struct e2b_route {
    /* For logs and metrics: the prefix, the method, a space and the path, in which {id} is a
     * sandbox's. */
    const char *name;
    e2b_handler *handle;
    enum e2b_style style;
    int status; /* of a success */
};

/* Both set the request's ids from its path, and give NULL if no route fits. */
const struct e2b_route *route_table_find_control(struct e2b_request *request);
const struct e2b_route *route_table_find_in_sandbox(struct e2b_request *request);
