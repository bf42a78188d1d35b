/* One run of a command, from its pipes to its result. */
#pragma once

#include "command.h"
#include "common/error.h"
#include "output.h"

enum outcome {
    OUTCOME_EXITED,
    OUTCOME_SIGNALED,
    OUTCOME_TIMED_OUT,
    OUTCOME_KILLED,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_UNKNOWN,
};

const char *outcome_name(enum outcome outcome);

struct run_result {
    enum outcome outcome;
    int exit_code;
    int64_t duration_ms;
    int64_t ended_at; /* Unix milliseconds */
};

struct run;

/* Copies `command`. Takes over `stdin_fd`, which is -1 for no input, even if it fails. */
MUST_CHECK int run_prepare(const struct command *command, int stdin_fd, int64_t timeout_ms,
                           struct run **ret, struct error *err);
/* Suspends until the command runs. If it fails, nothing has run. */
MUST_CHECK int run_start(struct run *run, struct error *err);
/* Suspends until the command has ended and its output is logged. Its timeout, or cancelling the
 * task, kills the whole process tree. */
struct run_result run_to_end(struct run *run, struct output *output);
void run_free(struct run *run);
