/* One call at a time, ours and the baseline's in turn, each after the same wait. */
#pragma once

#include "row.h"

struct side {
    int (*time)(void *context, double *ret_ms, struct error *err);
    void *context;
};

struct pace {
    int warm_up_turns;
    bool settles;
    int64_t pause_ms; /* for what the last call left running, such as the kernel's clean-up */
    int least_turns;  /* even if they outlast the row's time */
};

/* Adds one side's times, over `duration_ms`, to `samples`. */
MUST_CHECK int turns_repeat(struct bench *bench, const struct pace *pace, struct side side,
                            double duration_ms, struct samples *samples, struct error *err);
/* The value and the baseline are the median times. */
MUST_CHECK int turns_alternate(struct bench *bench, const struct pace *pace, struct side ours,
                               struct side theirs, struct figures *ret, struct error *err);
