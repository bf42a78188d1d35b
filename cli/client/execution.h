/* A command in a sandbox: its request, and the events of its stream. */
#pragma once

#include "../command.h"

/* The status of a command that passes on another's, when it has failed itself. */
#define EXIT_OWN_FAILURE 125

/* Adds the fields that run `argv` as a stream. With `wants_stdin`, blocks until that has ended. */
MUST_CHECK int execution_prepare(cJSON *request, struct words argv, int64_t timeout_seconds,
                                 bool wants_stdin, struct error *err);

struct execution {
    const char *name; /* our command's, for messages */
    int64_t timeout_seconds;
    cJSON *result; /* if set, takes the place of standard output and error */

    int status;
    bool has_lost_reader;
    bool is_truncated;
    struct buffer kept[2]; /* for `result`. The owner clears them */
};

/* Copies the output, and notes the status. Its context is an execution. */
api_event_handler execution_handle_event;
