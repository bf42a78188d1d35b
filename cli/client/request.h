/* Carries out a command's `struct api_request`. Calls suspend. */
#pragma once

#include "../command.h"

/* Sends it and shows the reply: the `run` of a command that has none. */
int request_run(struct invocation *invocation, struct error *err);

/* Calls `route` with `fields`, as `struct api_request` describes. `ret` may be NULL. */
MUST_CHECK int request_call(struct api_client *api, const char *route, const cJSON *fields,
                            cJSON **ret, struct error *err);
/* The same with the command's own route and fields. */
MUST_CHECK int request_send(struct invocation *invocation, cJSON **ret, struct error *err);
/* Gives the exit status. Does not suspend. */
int request_show(struct invocation *invocation, const cJSON *reply);

/* Reads every page of a list, and gives an object with that one array. */
MUST_CHECK int request_list(struct api_client *api, const struct api_request *request,
                            const cJSON *fields, cJSON **ret, struct error *err);

/* A field that is an id or a name, percent-encoded, without the white space around it. */
const char *request_name(struct invocation *invocation, const char *field);
