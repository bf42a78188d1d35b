/* E2B names a process by its pid or its tag, and our operations by an id of their own. */
#pragma once

#include "request.h"

/* The shell that the SDKs put around a command, or start on a terminal. */
#define PROCESS_SHELL "/bin/bash"

enum process_age {
    PROCESS_RUNNING,
    PROCESS_RECENT, /* or it has just ended */
};

/* Finds the one that the member `process` of `message` selects, and makes it the request's item.
 * `ret` may be NULL. Suspends. */
MUST_CHECK int process_select(struct e2b_request *request, const cJSON *message,
                              enum process_age age, const cJSON **ret, struct error *err);
/* Adds the size in a `pty` of E2B to an operation's input. */
void process_add_size(const cJSON *pty, cJSON *input);
