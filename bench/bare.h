/* The baselines that run COMMAND without Emberpod, started as an agent would start it. */
#pragma once

#include "bench.h"

struct bare {
    const char *program;
    const char *const *argv;
    const char *const *environment;
};

/* Both copy the environment from a sandbox, which they then stop: call them first in a row. */
MUST_CHECK int bare_shell(struct bench *bench, struct arena *arena, struct bare *ret,
                          struct error *err);
MUST_CHECK int bare_bwrap(struct bench *bench, struct arena *arena, struct bare *ret,
                          struct error *err);

/* Runs a `struct bare` once, and checks its output and status. Safe on any thread. */
MUST_CHECK int bare_time(void *context, double *ret_ms, struct error *err);
