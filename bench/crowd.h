/* Threads that set out at the same moment. */
#pragma once

#include "common/error.h"
#include "samples.h"

struct runner {
    size_t index;
    double began_at; /* the same for all */
    struct samples latencies;
};

/* Calls `run` on `count` threads, and adds their latencies to `all`. Fails if any of them does. */
MUST_CHECK int crowd_run(size_t count,
                         int (*run)(void *context, struct runner *runner, struct error *err),
                         void *context, struct samples *all, struct error *err);
