/*
 * What sandboxes and organizations have used, and what that costs. Every call suspends.
 *
 * The worker records usage in `usage_events`, which is partitioned by `occurred_at` as
 * usage_events_YYYY_MM, with usage_events_of_other_months for the rest. A trigger adds each insert
 * to the aggregates, and only those are read, so a partition can be dropped.
 */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/* Money is in millionths of a US dollar. */
#define MICROS_PER_CENT 10000

enum usage_dimension {
    USAGE_CPU,       /* millicore-milliseconds */
    USAGE_MEMORY,    /* MiB-milliseconds */
    USAGE_STORAGE,   /* KiB-seconds */
    USAGE_EGRESS,    /* bytes */
    USAGE_CREATIONS, /* sandboxes, which cost nothing */
    USAGE_DIMENSION_COUNT,
};

struct metered {
    int64_t quantity[USAGE_DIMENSION_COUNT];
    int64_t cost_micros[USAGE_DIMENSION_COUNT];
};

/* Over all dimensions. Does not suspend. */
int64_t metered_cost_micros(const struct metered *metered);

/* Of one sandbox, whose size never changes: its time on a pod. */
static inline int64_t metered_runtime_ms(const struct metered *metered, int64_t cpu_millis)
{
    return metered->quantity[USAGE_CPU] / cpu_millis;
}

/*
 * Up to this moment, whether or not a worker runs; only egress waits to be recorded. All zero for
 * an unknown sandbox. In SQL: sandbox_cost_micros(id), and usage_of_sandbox(id) by dimension.
 */
MUST_CHECK int metering_load_sandbox(const char *sandbox_id, struct metered *ret,
                                     struct error *err);

struct usage_range {
    const char *length; /* of its periods: "hour", "day" or "month", in UTC */
    int64_t start;      /* Unix milliseconds */
    int64_t end;        /* excluded */
};

struct usage_period {
    int64_t start;
    int64_t end;
    struct metered metered;
};

struct usage_history {
    struct usage_range range; /* as it was asked for, widened to whole periods */
    struct usage_period *periods;
    size_t count;
};

/* The first `limit` periods of the range that have any usage, up to this moment, in `arena`. */
MUST_CHECK int metering_load_history(struct arena *arena, const char *org_id,
                                     const struct usage_range *range, int64_t limit,
                                     struct usage_history *ret, struct error *err);
