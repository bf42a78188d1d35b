/* Child processes. Each leads a session of its own, out of the terminal's reach, and
 * dies with us. */
#pragma once

#include <signal.h>

#include "common/error.h"
#include "common/task.h"

struct launch {
    const char *path;
    const char *const *argv;
    const char *const *environment;
    const char *input; /* all of standard input, which unlike argv may hold a secret; or NULL */
    int listeners[2];  /* inherited under the same numbers; 0: none */
    uid_t uid;         /* 0: ours. Another user starts in /, since it may not enter our directory */
    gid_t gid;
    int orphan_signal; /* what it gets when we die; 0: SIGKILL */
};

struct process {
    struct list_node node;
    pid_t pid;  /* 0 once it has been reaped */
    int status; /* as from wait() */
    struct waiters waiters;
};

/* Standard output and error go to `output_fd`. `process` must stay in place until it has ended. */
MUST_CHECK int process_start(struct process *process, const struct launch *launch, int output_fd,
                             struct error *err);
/* Suspends until it has ended. Fails with -ETIMEDOUT or -ECANCELED. */
int process_wait(struct process *process, deadline_t deadline);
/* Does nothing if it has ended. */
void process_signal(const struct process *process, int number);
/* Suspends until it has ended, and kills it at `deadline`. False if it came to that. */
bool process_finish(struct process *process, deadline_t deadline);

/* "exited with status 1" or "was killed by signal 9". Returns `out`. */
#define PROCESS_END_SIZE 40
char *process_describe_end(const struct process *process, char out[PROCESS_END_SIZE]);

/* Suspends while it runs to its end. Only if it fails is its output shown, on standard error. */
MUST_CHECK int process_run(const struct launch *launch, int64_t timeout_ms, struct error *err);

/* Call on SIGCHLD. Also reaps the orphans that we have adopted. */
void process_reap(void);
/* Suspends while it kills every child that is left, and their descendants. */
void process_kill_orphans(void);

/* Suspends until a process that is not our child has ended. Fails with -ETIMEDOUT. */
int process_await_stranger(pid_t pid, deadline_t deadline);
