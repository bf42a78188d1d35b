/* Pod records: starting, then ready in a pool or claimed by a sandbox, then doomed,
 * then deleted. */
#pragma once

#include "protocol/pod_spec.h"

struct pod_record {
    struct pod_endpoint pod; /* with the epoch of its next claim */
    const char *pool;        /* its profile, until it is claimed */
    const char *sandbox_id;  /* if it is claimed */
    bool is_up;              /* ready or claimed */
    int64_t created_at;
};

struct pod_list {
    struct pod_record *items;
    size_t count;
};

/* Inserts a starting pod that the reaper takes after `timeout_ms`. With a `pool`, fails with
 * -EDQUOT if that already has `pool_size` pods in any state. */
MUST_CHECK int pod_insert(const char *id, const char *pool, int64_t pool_size, int64_t timeout_ms,
                          struct error *err);
/* Gives the time of its row, which orders a pool. Fails with -ESTALE if the reaper has taken it. */
MUST_CHECK int pod_set_ready(const struct pod_endpoint *pod, int64_t max_idle_ms,
                             int64_t *ret_created_at, struct error *err);
/* Hands it to the reaper, unless a sandbox holds it. */
MUST_CHECK int pod_doom(const char *id, struct error *err);
/* Dooms the oldest ready pods of pools over their size. `sizes` maps profiles to sizes; others have
 * 0. */
MUST_CHECK int pod_doom_surplus(const cJSON *sizes, struct error *err);

/* What these give lives in `arena`. */
MUST_CHECK int pod_list_all(struct arena *arena, struct pod_list *ret, struct error *err);
MUST_CHECK int pod_list_ready(struct arena *arena, struct pod_list *ret, struct error *err);
/* Dooms up to `limit` pods past their deadline, and keeps other reapers off them for `lease_ms`. */
MUST_CHECK int pod_lease_overdue(struct arena *arena, int64_t limit, int64_t lease_ms,
                                 struct pod_list *ret, struct error *err);

/* Once nothing is left of a doomed pod. */
MUST_CHECK int pod_delete(const char *id, struct error *err);
