/*
 * The warm pools' index in Redis. It only suggests pods: the agent and the pod's row decide who
 * gets one, so the index may be emptied, stale or rolled back.
 */
#pragma once

#include "store/pod.h"

struct pooled_pod {
    struct pod_endpoint pod; /* with the epoch of its next claim */
    int64_t created_at;
};

/* WARM_POOL_REUSE_PODS, for those who fill the organizations' own pools and those who take from
 * them. */
extern const struct setting pool_reuse_settings[];
extern bool pool_reuses_pods;

/* A profile's pool is named by its shape. This names one of used pods, in `arena`. */
const char *pool_of_organization(struct arena *arena, const char *shape, const char *org_id);

/* Removes the oldest. Strings live in `arena`. Fails with -ENOENT, leaving `err` alone, if there is
 * none. */
MUST_CHECK int pool_pop(struct arena *arena, const char *profile, struct pooled_pod *ret,
                        struct error *err);
/* Adds a new pod, or one that was popped and not used. Does not suspend. */
void pool_push(const char *profile, const struct pooled_pod *pooled);
/* Drops a pod that is going. Does not suspend. */
void pool_forget(const struct pod_record *record);

/* Names some of the pools that have an index, and all over successive calls. Ends with NULL. */
MUST_CHECK int pool_list_some(struct arena *arena, const char ***ret, struct error *err);
/* Makes the index agree with `ready`, which was read from Postgres after `read_after`. */
MUST_CHECK int pool_rebuild(const char *profile, const struct pod_list *ready, int64_t read_after,
                            struct error *err);

/* Takes or renews the lease on filling the pools, unless another holds it. */
MUST_CHECK int pool_lead(const char *candidate, int64_t lease_ms, bool *ret_is_leader,
                         struct error *err);
MUST_CHECK int pool_resign(const char *candidate, struct error *err);
