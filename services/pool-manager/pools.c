#include "pools.h"

#include "common/crypto.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/service.h"
#include "common/text.h"
#include "store/notice.h"
#include "store/pool.h"

#include "profiles.h"
#include "starter.h"

#define FAILURES_TO_STALL 3
#define FIRST_BACKOFF_MS 100
#define LONGEST_BACKOFF_MS 30000
#define REVIEW_INTERVAL_MS 1000

struct pool {
    const struct profile *profile;
    struct waiters filler;
    struct task_group starting;
    deadline_t fill_at; /* NO_DEADLINE while it is known to be full */
    deadline_t backoff_until;
    int64_t failures; /* in a row */
    char last_failure[sizeof((struct error){0}.message)];
    int64_t ready_count; /* exact after each review, and an estimate between them */
    bool has_settled;
};

static struct pool *pools;
static char candidate[ID_SIZE];
static bool is_leader;
static bool has_stood_for_election;

static int64_t refill_delay_ms;
static int64_t most_starting;
static int64_t max_idle_seconds;
static int64_t lease_ms;

const struct setting pools_settings[] = {
    {"WARM_POOL_REFILL_DELAY_MS", SETTING_INT, &refill_delay_ms, "5",
     "How long after a claim its pod is replaced, unless the pool is low. It leaves the CPU to the first command."},
    {"WARM_POOL_MAX_STARTING", SETTING_INT, &most_starting, "4",
     "How many of a pool's pods start at once.", .min = 1},
    {"WARM_POOL_MAX_IDLE_SECONDS", SETTING_INT, &max_idle_seconds, "86400",
     "The age at which an unclaimed pod is replaced.", .min = 1, .max = INT32_MAX},
    {"LEADER_LEASE_MS", SETTING_INT, &lease_ms, "3000",
     "How long the pools can be without a leader after it dies.", .min = 100},
    {0},
};

static struct metric ready_pods = {
    "emberpod_pool_ready_pods", METRIC_GAUGE, "Pods ready to be claimed.", {"profile"}};
static struct metric target_pods = {
    "emberpod_pool_size", METRIC_GAUGE, "Pods that the pool should have.", {"profile"}};
static struct metric stalled_pools = {
    "emberpod_pool_stalled", METRIC_GAUGE, "1 while the pool's pods fail to start.", {"profile"}};
static struct metric leadership = {"emberpod_pool_leader", METRIC_GAUGE,
                                   "1 on the replica that fills the pools."};

static bool is_stalled(const struct pool *pool)
{
    return pool->failures >= FAILURES_TO_STALL;
}

static void fill_in(struct pool *pool, int64_t delay_ms)
{
    pool->fill_at = MIN(pool->fill_at, deadline_in(delay_ms));
    task_wake_one(&pool->filler);
}

static void note_failure(struct pool *pool, const struct error *err)
{
    int64_t backoff_ms = (int64_t)FIRST_BACKOFF_MS << MIN(pool->failures, 16);
    pool->backoff_until = deadline_in(MIN(backoff_ms, LONGEST_BACKOFF_MS));
    copy_string(pool->last_failure, sizeof pool->last_failure, err->message);
    if (++pool->failures == FAILURES_TO_STALL)
        log_error("a pool has stalled", LOG_TEXT("profile", pool->profile->name), LOG_ERROR(err));
    pool->has_settled |= is_stalled(pool);
}

static void forget_failures(struct pool *pool)
{
    pool->failures = 0;
    pool->backoff_until = 0;
}

struct new_pod {
    struct arena arena;
    struct pool *pool;
    struct pooled_pod pooled;
};

static void start_pod(void *argument)
{
    cleanup_free struct new_pod *new_pod = argument;
    struct pool *pool = new_pod->pool;
    struct pod_endpoint *pod = &new_pod->pooled.pod;
    struct error err;

    int r = starter_start(&new_pod->arena, &pool->profile->spec, pod, &err);
    r = r ?: pod_set_ready(pod, max_idle_seconds * 1000, &new_pod->pooled.created_at, &err);
    if (r == 0) {
        pool_push(pool->profile->key, &new_pod->pooled);
        forget_failures(pool);
        pool->ready_count++;
    } else if (r != -ECANCELED) {
        note_failure(pool, &err);
    }
    task_wake_one(&pool->filler);
    arena_clear(&new_pod->arena);
}

/* Fails with -EDQUOT once the pool is full. */
static int add_pod(struct pool *pool, struct error *err)
{
    cleanup_free struct new_pod *new_pod = xzalloc(sizeof *new_pod);
    new_pod->pool = pool;
    int r = starter_reserve(&new_pod->arena, pool->profile->key, pool->profile->size,
                            &new_pod->pooled.pod, err);
    if (r == 0)
        task_group_spawn(&pool->starting, start_pod, take_pointer(&new_pod));
    else
        arena_clear(&new_pod->arena);
    return r;
}

static void keep_full(void *argument)
{
    struct pool *pool = argument;
    while (!task_is_cancelled()) {
        /* After a failure, one pod at a time finds out whether pods start again. */
        bool may_start =
            is_leader && (int64_t)pool->starting.tasks.count < (pool->failures ? 1 : most_starting);
        deadline_t due = may_start ? MAX(pool->fill_at, pool->backoff_until) : NO_DEADLINE;
        if (!deadline_passed(due)) {
            task_wait(&pool->filler, due);
            continue;
        }

        struct error err;
        pool->fill_at = NO_DEADLINE;
        int r = add_pod(pool, &err);
        if (r == 0)
            pool->fill_at = 0;
        else if (r == -EDQUOT) /* perhaps of pods that a dead leader left starting */
            pool->has_settled |= pool->starting.tasks.count == 0;
        else if (err.kind != &ERROR_UNAVAILABLE)
            note_failure(pool, &err);
    }
    task_group_stop(&pool->starting);
}

static void on_pool_shrank(const char *text)
{
    for (struct pool *pool = pools; pool < pools + profile_count; pool++) {
        if (!text || !*text) {
            fill_in(pool, 0);
        } else if (streq(text, pool->profile->key)) {
            pool->ready_count = MAX(pool->ready_count - 1, 0);
            fill_in(pool, 4 * pool->ready_count < pool->profile->size ? 0 : refill_delay_ms);
        }
    }
}

static void count_ready_pods(const struct pod_list *ready)
{
    for (struct pool *pool = pools; pool < pools + profile_count; pool++) {
        pool->ready_count = 0;
        for (size_t i = 0; i < ready->count; i++)
            pool->ready_count += streq(ready->items[i].pool, pool->profile->key);
        /* Another leader may have filled it, and then no start of ours would end the stall. */
        if (pool->ready_count >= pool->profile->size)
            forget_failures(pool);
        metric_record(&ready_pods, (double)pool->ready_count, pool->profile->name);
        metric_record(&target_pods, (double)pool->profile->size, pool->profile->name);
        metric_record(&stalled_pools, is_stalled(pool), pool->profile->name);
    }
}

/* Makes up for whatever notice was lost, and for whatever Redis forgot or remembers wrongly. */
static int review_pools(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *sizes = json_new_object(&arena);
    for (size_t i = 0; i < profile_count; i++)
        json_add_int(sizes, profiles[i].key, profiles[i].size);

    int64_t read_after = clock_unix_ms();
    struct pod_list ready = {0};
    int r = (is_leader ? pod_doom_surplus(sizes, err) : 0) ?: pod_list_ready(&arena, &ready, err);
    if (r < 0)
        return r;
    count_ready_pods(&ready);
    for (size_t i = 0; is_leader && r == 0 && i < profile_count; i++) {
        r = pool_rebuild(profiles[i].key, &ready, read_after, err);
        fill_in(&pools[i], refill_delay_ms);
    }
    return r;
}

static void stand_for_election(void)
{
    struct error err;
    bool was_leader = is_leader;
    /* Without Redis nobody can claim a pod, so nobody needs to lead. */
    if (pool_lead(candidate, lease_ms, &is_leader, &err) < 0)
        is_leader = false;
    has_stood_for_election = true;
    metric_record(&leadership, is_leader);
    if (is_leader != was_leader)
        log_info(is_leader ? "now the leader" : "no longer the leader");
}

static void lead(void *unused)
{
    struct error err;
    do {
        stand_for_election();
        if (review_pools(&err) < 0)
            LOG_AT(err.kind ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "cannot review the pools",
                   LOG_ERROR(&err));
    } while (task_sleep(MIN(REVIEW_INTERVAL_MS, lease_ms / 3)) == 0);

    if (is_leader && pool_resign(candidate, &err) < 0)
        log_warn("the next leader must wait for the lease", LOG_ERROR(&err));
}

void pools_start(void)
{
    crypto_random_id("mgr", candidate, sizeof candidate);
    pools = xzalloc(profile_count * sizeof *pools);
    for (size_t i = 0; i < profile_count; i++) {
        pools[i] = (struct pool){.profile = &profiles[i], .fill_at = NO_DEADLINE};
        service_spawn(keep_full, &pools[i]);
    }
    notice_listen(NOTICE_POOL_SHRANK, on_pool_shrank);
    service_spawn(lead, NULL);
}

bool pools_have_settled(void)
{
    bool have_all = has_stood_for_election;
    for (struct pool *pool = pools; have_all && pool < pools + profile_count; pool++) {
        pool->has_settled |= !is_leader || pool->ready_count >= pool->profile->size;
        have_all = pool->has_settled;
    }
    return have_all;
}

bool pools_describe(cJSON *health)
{
    bool is_any_stalled = false;
    json_add_bool(health, "leader", is_leader);
    cJSON *list = json_add_array(health, "pools");
    for (const struct pool *pool = pools; pools && pool < pools + profile_count; pool++) {
        cJSON *entry = json_append_object(list);
        json_add_text(entry, "name", pool->profile->name);
        pod_spec_to_json(&pool->profile->spec, entry);
        json_add_int(entry, "size", pool->profile->size);
        json_add_int(entry, "ready", pool->ready_count);
        json_add_bool(entry, "stalled", is_stalled(pool));
        if (pool->failures)
            json_add_bytes(entry, "error", slice_of(pool->last_failure));
        is_any_stalled |= is_stalled(pool);
    }
    return !is_any_stalled;
}
