#include "reuse.h"

#include "common/log.h"
#include "common/metrics.h"
#include "protocol/agent_call.h"
#include "store/pool.h"

#include "chore.h"

#define WIPE_PATIENCE_MS 20000
#define CHECK_PATIENCE_MS 3000

static int64_t most_uses;
static int64_t most_idle;
static int64_t idle_seconds;

const struct setting reuse_settings[] = {
    {"WARM_POOL_REUSE_MAX_USES", SETTING_INT, &most_uses, "10",
     "With reuse, the most sandboxes that one pod serves.", .min = 1, .max = 1000000},
    {"WARM_POOL_REUSE_MAX_IDLE_PODS", SETTING_INT, &most_idle, "4",
     "The most used pods of one profile that wait for one organization.", .min = 1},
    {"WARM_POOL_REUSE_IDLE_SECONDS", SETTING_INT, &idle_seconds, "300",
     "How long a used pod waits for its organization.", .min = 1, .max = INT32_MAX},
    {0},
};

static struct metric cleaned_pods = {"emberpod_pods_cleaned_total",
                                     METRIC_COUNTER,
                                     "Pods taken for reuse, by what became of them.",
                                     {"outcome"}};

METRICS_AT_START(declare_metrics)
{
    metric_declare(&cleaned_pods, "pooled");
    metric_declare(&cleaned_pods, "surplus");
    metric_declare(&cleaned_pods, "failed");
}

void reuse_set_terms(struct pod_lease *lease)
{
    lease->most_uses = pool_reuses_pods ? most_uses : 1;
    lease->cleaning_ms = 2 * (int64_t)WIPE_PATIENCE_MS;
}

static int check_health(const struct pod_endpoint *pod, struct arena *arena, struct error *err)
{
    struct pod_report report = {0};
    int r = agent_ping(pod, CHECK_PATIENCE_MS, NULL, err)
                ?: reaper_runtime->inspect(pod->id, arena, &report, err);
    if (r == 0 && report.condition != POD_ALIVE)
        return error_text(err, -EIO, "%s", report.detail ?: "the pod has ended");
    return r;
}

static int clean_and_pool(const struct pod_record *record, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const struct pod_endpoint *next = &record->pod;
    const struct pod_endpoint last = {next->id, next->address, next->epoch - 1};
    const char *pool = pool_of_organization(&arena, record->shape, record->org_id);

    int r = agent_wipe(&last, record->sandbox_id, WIPE_PATIENCE_MS, err);
    r = r ?: check_health(next, &arena, err);
    r = r ?: pod_set_clean(next->id, pool, most_idle, idle_seconds * 1000, err);
    if (r == 0)
        pool_push(pool, &(struct pooled_pod){*next, record->created_at});
    return r;
}

void reuse_pod(const struct pod_record *record)
{
    struct error err;
    int r = clean_and_pool(record, &err);
    metric_record(&cleaned_pods, 1, r == 0 ? "pooled" : r == -EDQUOT ? "surplus" : "failed");
    if (r == 0)
        return;
    if (r != -EDQUOT)
        log_info("a pod is not fit for reuse", LOG_TEXT("pod", record->pod.id), LOG_ERROR(&err));
    pod_discard(record->pod.id);
}
