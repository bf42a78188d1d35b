/*
 * The sandbox's commands, by id. Each runs in a task of its own that keeps its deadline, so it
 * does not depend on any call. After its end it is remembered, so that a retry starts nothing.
 */
#pragma once

#include "command.h"
#include "common/error.h"
#include "output.h"
#include "run.h"

#define FINGERPRINT_SIZE 16

/* A digest of the request that started a process. All zeros if it gave none. */
struct fingerprint {
    uint8_t bytes[FINGERPRINT_SIZE];
};

/* For others to read. A change of state wakes the readers of the output. */
struct process {
    enum {
        PROCESS_STARTING,
        PROCESS_RUNNING,
        PROCESS_ENDED,
        PROCESS_REFUSED, /* it never ran, and its id is free again */
    } state;
    int references;
    struct fingerprint fingerprint;
    struct run_result result; /* once ended */
    struct error *refusal;
    struct output output;
};

/* Gives a reference, or NULL if the id is unknown. */
struct process *process_find(const char *id);
/* Registers a process under an unknown id, and gives a reference. Does not suspend. Takes over
 * `stdin_fd`, which is -1 for no input. `timeout_ms` is 0 for none. */
MUST_CHECK int process_start(const char *id, struct fingerprint fingerprint,
                             const struct command *command, int stdin_fd, int64_t timeout_ms,
                             struct process **ret, struct error *err);
/* Accepts NULL. */
void process_release(struct process *process);

static inline void process_release_pointer(struct process **process)
{
    process_release(*process);
}
#define cleanup_process CLEANUP(process_release_pointer)

/* When a command last ran, which is now if one is running. */
deadline_t process_last_running(void);

/* Has every running command killed. */
void process_cancel_all(void);
/* Suspends until none is running, then forgets them all. Fails with -ETIMEDOUT. */
MUST_CHECK int process_forget_all(deadline_t deadline);
