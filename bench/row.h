/* A row is one figure of ours, its baseline and its target. Each family has a file under rows/. */
#pragma once

#include "bench.h"
#include "samples.h"

enum row_kind {
    ROW_LATENCY, /* the ratio is at most the target, and the rule for p99 applies */
    ROW_RATE,    /* the ratio is at least the target */
    ROW_BULK,    /* likewise, for bytes rather than calls */
    ROW_MEMORY,  /* the value is at most the target */
};

struct figures {
    double value;
    double baseline;
    struct summary ours;   /* for a rate, each call's latency */
    struct summary theirs; /* empty if the baseline was not measured */
    const char *note;      /* or NULL */
};

/* What `measure` fails with if only root could do it. The run goes on. */
#define ROW_NEEDS_ROOT (-ENOKEY)

/* A family's table of these ends with a zeroed row. */
struct row {
    const char *name;
    enum row_kind kind;
    double target; /* 0: none */
    /* It starts on a settled stack. Its sandboxes are stopped afterwards, and `arena` cleared. */
    int (*measure)(struct bench *bench, struct arena *arena, struct figures *ret,
                   struct error *err);
    const char *comes_with; /* another name that also chooses it, or NULL */
    int pool_size;          /* if not 0, it gets a stack of its own with a pool of this size */
};

extern const struct row memory_rows[];
extern const struct row latency_rows[];
extern const struct row repl_rows[];
extern const struct row cluster_rows[];
extern const struct row rate_rows[];
extern const struct row crowd_rows[];
extern const struct row scale_rows[];
extern const struct row transfer_rows[];
extern const struct row egress_rows[];
extern const struct row checkpoint_rows[];
