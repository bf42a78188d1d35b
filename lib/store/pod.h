/*
 * Pod records: starting, then ready in a pool or claimed by a sandbox, then doomed, then deleted.
 * For reuse, a doomed one may instead go on to cleaning, and be ready again.
 */
#pragma once

#include "protocol/pod_spec.h"

struct pod_record {
    struct pod_endpoint pod; /* with the epoch of its next claim */
    const char *pool;        /* until it is claimed */
    const char *shape;       /* if a profile made it */
    const char *org_id;      /* once it has been claimed, or in a template's pool */
    const char *sandbox_id;  /* if it is claimed or being cleaned */
    bool is_up;              /* ready or claimed */
    int64_t created_at;
};

struct pod_list {
    struct pod_record *items;
    size_t count;
};

/* What a pod in a template's pool is for. Zeroed for any other. */
struct pod_assignment {
    const char *org_id;
    const char *build_id;
};

/* Zeroed, it is that of a pod that no profile describes. */
struct pod_origin {
    const char *shape;
    const char *revision;
    const char *pool; /* NULL: it is for a create */
    int64_t pool_size;
    struct pod_assignment assignment;
    const char *template_revision; /* as `revision`, but also if no profile describes it */
};

/* Inserts a starting pod that the reaper takes after `timeout_ms`. One for a pool fails with
 * -EDQUOT if that already has `pool_size` pods in any state, and any one if there are
 * `most_pods` in all, unless that is 0. */
MUST_CHECK int pod_insert(const char *id, struct pod_origin origin, int64_t most_pods,
                          int64_t timeout_ms, struct error *err);
/* Gives the time of its row, which orders a pool. Fails with -ESTALE if the reaper has taken it. */
MUST_CHECK int pod_set_ready(const struct pod_endpoint *pod, int64_t max_idle_ms,
                             int64_t *ret_created_at, struct error *err);
/* Hands it to the reaper, unless a sandbox holds it. */
MUST_CHECK int pod_doom(const char *id, struct error *err);
/* The same, for a caller that is failing already. If this fails too, the pod's deadline does it. */
void pod_discard(const char *id);
/* Dooms ready pods that are outdated, and the oldest of pools over their size. `wanted` maps shapes
 * to {size, revision}; no pod of another shape is wanted. It leaves the templates' pools alone. */
MUST_CHECK int pod_doom_surplus(const cJSON *wanted, struct error *err);
/* Dooms those of `ids`, with spaces between them, that no sandbox holds. The rest are not reused.
 */
MUST_CHECK int pod_retire(const char *ids, struct error *err);
/* Whether any pod of that shape is starting for a pool, or ready in one. */
MUST_CHECK int pod_any_is_pooled(const char *shape, bool *ret, struct error *err);

MUST_CHECK int pod_set_node(const char *id, const char *node, struct error *err);

/* Records whose labels the pod has: a sandbox's, an idle pod's (NULL) or either (MARK_UNKNOWN). */
#define MARK_UNKNOWN ""
MUST_CHECK int pod_set_mark(const char *id, const char *sandbox_id, struct error *err);

/* What these give lives in `arena`. */
MUST_CHECK int pod_list_all(struct arena *arena, struct pod_list *ret, struct error *err);
MUST_CHECK int pod_list_ready(struct arena *arena, struct pod_list *ret, struct error *err);
/* Up to `limit` pods whose labels have been wrong for `grace_ms`. */
MUST_CHECK int pod_list_mismarked(struct arena *arena, int64_t grace_ms, int64_t limit,
                                  struct pod_list *ret, struct error *err);

struct pod_lease {
    int64_t limit;
    int64_t removal_ms; /* how long other reapers keep off */
    int64_t cleaning_ms;
    int64_t most_uses; /* 1: none is cleaned */
};

/* Takes pods that are past their deadline. Those that come with a sandbox's id are fit for reuse,
 * and are now being cleaned. The others are doomed. */
MUST_CHECK int pod_lease_overdue(struct arena *arena, struct pod_lease lease, struct pod_list *ret,
                                 struct error *err);
/* Makes a pod that was being cleaned ready in `pool`. Fails with -EDQUOT if that already has
 * `pool_size` pods, or if the pod has been doomed. */
MUST_CHECK int pod_set_clean(const char *id, const char *pool, int64_t pool_size,
                             int64_t max_idle_ms, struct error *err);

/* Once nothing is left of a doomed pod. */
MUST_CHECK int pod_delete(const char *id, struct error *err);
