/* What the file operations share. */
#pragma once

#include <limits.h>

#include "ops/agent.h"

#define PATH_FIELD(name, offset, is_required)                                                      \
    {                                                                                              \
        name, FIELD_TEXT, offset, is_required, .min = 1, .max = PATH_MAX - 1                       \
    }
/* A directory's path and one within it, if every byte of both became U+FFFD. */
#define LONGEST_PATH_TEXT (3 * 2 * (PATH_MAX + NAME_MAX))

/* The request of an operation that takes a path and nothing else. */
struct path_request {
    const char *path;
};
extern const struct field path_request_fields[];

/* A FILE request for the agent, to add to. The call's event starts afresh, with the path. */
cJSON *file_request(struct call *call, const char *op, const char *path);

/* Adds `mode`, which is octal text as for chmod, or NULL. */
MUST_CHECK int file_request_mode(cJSON *request, const char *mode, struct error *err);

/* For a pattern, or a name to be made, where a stray line end would otherwise go unnoticed. */
MUST_CHECK int file_refuse_line_end(const char *field, const char *text, struct error *err);

/* Sends a request that a body follows. The body is read only once the agent has accepted it. */
MUST_CHECK int file_send_body(struct call *call, cJSON *request,
                              int (*receive)(struct call *, struct agent_call *, struct error *),
                              struct error *err);

/* These copy a member of an agent's reply to `out`, and are false if it is not of their kind. */
MUST_CHECK bool file_take_path(cJSON *out, const cJSON *reply, const char *key);
MUST_CHECK bool file_take_count(cJSON *out, const cJSON *reply, const char *key);

/* Makes the call's result from the agent's reply to a write. */
MUST_CHECK int file_take_written(struct call *call, const cJSON *reply, struct error *err);

/* The JSON array in a DATA's raw bytes. It lives in `arena`, and is not to be trusted. */
MUST_CHECK int file_parse_batch(struct arena *arena, const struct agent_reply *reply,
                                const cJSON **ret, struct error *err);
