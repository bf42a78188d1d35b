/*
 * Runs a program in a sandbox on an operation's behalf. It gets the environment that a command
 * would, and is in the sandbox's list of processes, so its argv must hold no secret. It makes no
 * command event and passes no security rule: screen whatever the caller chose to run yourself.
 */
#pragma once

#include "ops/agent.h"

/* How one gets a program. Any member may be NULL. */
struct program_source {
    const char *debian_packages; /* "xvfb xdotool" */
    const char *toolkit_part;    /* a folder of deploy/sandbox/toolkit */
    const char *image;           /* one of Emberpod's that has it: "sandbox" or "desktop" */
    const char *setup;           /* a command that installs it without root: "pip install x" */
    const char *make_target;     /* that installs the packages and the part for the local stack */
};

struct program {
    const char *const *argv;      /* ends with NULL */
    const char *cwd;              /* NULL: /workspace, from where a relative one starts */
    const cJSON *env;             /* or NULL */
    struct slice input;           /* its stdin, which then ends */
    int64_t timeout_ms;           /* 0: a minute. Its whole process tree is then killed */
    int64_t max_output_bytes;     /* kept of each stream; 0: 1 MiB */
    struct program_source source; /* of argv[0], for when the image lacks it */
    enum repetition repetition;   /* AT_MOST_ONCE keeps the dispatcher from running it again */
    bool is_passive;              /* following it does not count as the sandbox's activity */
};

struct program_result {
    int64_t exit_code; /* 128 + n for a signal, 124 for the timeout */
    bool has_timed_out;
    /* Terminated, and in the arena. Hostile: any bytes at all. */
    struct slice output;
    struct slice errors;
    bool is_truncated; /* `output` is, whether by its limit or because the agent dropped some */
};

/*
 * Runs it in the call's sandbox, and suspends until it ends, across a restart of the exec proxy.
 * Any exit code is a success, but a missing argv[0] is PROGRAM_MISSING. It also fails like
 * agent_call_receive(). If the task is cancelled, the program runs on to its end or its timeout.
 */
MUST_CHECK int program_run(struct call *call, const struct program *program,
                           struct program_result *ret, struct error *err);
/* The same without a call. It needs the sandbox's id, organization, image and pod. */
MUST_CHECK int program_run_in(const struct sandbox *sandbox, struct arena *arena,
                              const struct program *program, struct program_result *ret,
                              struct error *err);

/* Fails with PROGRAM_MISSING unless `name` is on the sandbox's PATH. For a program that is to be
 * started in the background. Suspends. */
MUST_CHECK int program_require(struct call *call, const char *name,
                               const struct program_source *source, struct error *err);
/* That error, for what only the program itself can find missing, such as a Python module. */
int program_refuse_missing(const struct sandbox *sandbox, const char *name,
                           const struct program_source *source, struct error *err);

/* The last 400 bytes of some output as one line of UTF-8, to put in an error's message. */
const char *program_last_words(struct arena *arena, struct slice output);
