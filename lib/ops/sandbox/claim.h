/*
 * Gives a sandbox a pod. The agent is bound first and the claim is committed after, so that one
 * commit says "running" and is true. Agent and row each accept one holder; the row has the last
 * word.
 */
#pragma once

#include "store/sandbox.h"

struct claim {
    struct arena *arena;
    struct sandbox *sandbox; /* gets its pod, state, times and start-up metrics */
    const cJSON *env;
    int64_t lifetime_ms;
    int64_t started_us;
    /* Commits the sandbox as it now is. Fails with -EBUSY if its pod is not free. */
    int (*commit)(struct claim *claim, struct error *err);
};

/* Both suspend. Fails with -ENOENT if the pool has no pod that works. */
MUST_CHECK int claim_warm_pod(struct claim *claim, struct error *err);
MUST_CHECK int claim_new_pod(struct claim *claim, struct error *err);
