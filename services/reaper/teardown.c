#include "teardown.h"

#include "common/breaker.h"
#include "common/log.h"
#include "common/metrics.h"
#include "store/pool.h"

#include "chore.h"
#include "reuse.h"

#define MOST_AT_ONCE 8
/* How long until a pod is tried again, if its reaper died or failed. */
#define LEASE_MS 5000

static struct task_group removals;

static struct metric removed_pods = {"emberpod_pods_removed_total", METRIC_COUNTER,
                                     "Pods removed."};

METRICS_AT_START(declare_metrics)
{
    metric_declare(&removed_pods);
}

static void remove_pod(void *argument)
{
    cleanup_free char *id = argument;
    struct error err;
    if ((chore_note_call(reaper_runtime->destroy(id, &err)) ?: pod_delete(id, &err)) < 0)
        log_warn("cannot remove a pod", LOG_TEXT("pod", id), LOG_ERROR(&err));
    else
        metric_record(&removed_pods, 1);
}

struct used_pod {
    struct arena arena;
    struct pod_record record;
};

static void clean_pod(void *argument)
{
    cleanup_free struct used_pod *used = argument;
    reuse_pod(&used->record);
    arena_clear(&used->arena);
}

static void take_in_hand(const struct pod_record *record)
{
    if (!record->sandbox_id) {
        pool_forget(record);
        task_group_spawn(&removals, remove_pod, xstrdup(record->pod.id));
        return;
    }
    struct used_pod *used = xzalloc(sizeof *used);
    struct pod_record *copy = &used->record;
    *copy = *record;
    arena_adopt(&used->arena, &copy->pod.id, &copy->pod.address, &copy->pool, &copy->shape,
                &copy->org_id, &copy->sandbox_id);
    task_group_spawn(&removals, clean_pod, used);
}

int teardown_sweep(struct error *err)
{
    for (;;) {
        task_group_wait(&removals, MOST_AT_ONCE - 1, NO_DEADLINE);
        if (task_is_cancelled() || breaker_is_open())
            return 0;

        cleanup_arena struct arena arena = {0};
        size_t room = MOST_AT_ONCE - removals.tasks.count;
        struct pod_list pods;
        struct pod_lease lease = {(int64_t)room, LEASE_MS};
        reuse_set_terms(&lease);
        int r = pod_lease_overdue(&arena, lease, &pods, err);
        if (r < 0)
            return r;
        for (size_t i = 0; i < pods.count; i++)
            take_in_hand(&pods.items[i]);
        if (pods.count < room)
            return 0;
    }
}

static void remove_in_turn(const char *id)
{
    task_group_wait(&removals, MOST_AT_ONCE - 1, NO_DEADLINE);
    task_group_spawn(&removals, remove_pod, xstrdup(id));
}

int teardown_all_rows(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct pod_list pods = {0};
    int r = pod_list_all(&arena, &pods, err);
    for (size_t i = 0; r == 0 && i < pods.count; i++)
        if ((r = pod_doom(pods.items[i].pod.id, err)) == 0)
            remove_in_turn(pods.items[i].pod.id);
    task_group_join(&removals);
    return r;
}

int teardown_all_pods(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct pod_report *pods;
    size_t count = 0;
    int r = reaper_runtime->list(&arena, &pods, &count, err);
    for (size_t i = 0; i < count; i++)
        r = reaper_runtime->destroy(pods[i].id, err) ?: r;
    return r;
}
