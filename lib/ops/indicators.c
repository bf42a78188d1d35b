#include "ops/indicators.h"

#include "common/metrics.h"
#include "common/task.h"
#include "common/text.h"
#include "ops/settings.h"
#include "protocol/errors.h"
#include "store/census.h"
#include "store/store.h"

#define LEAK_GRACE_MS 300000

static struct metric failed_creates = {"emberpod_create_failures_total",
                                       METRIC_COUNTER,
                                       "Valid creates that failed, by error code and status.",
                                       {"reason", "status"}};
static struct metric quota_refusals = {"emberpod_quota_refusals_total",
                                       METRIC_COUNTER,
                                       "Creates refused because of the organization's quota.",
                                       {"plan"}};
static struct metric command_overhead = {"emberpod_command_overhead_seconds", METRIC_HISTOGRAM,
                                         "Time that a command's call took beyond the command."};
static struct metric plan_sandboxes = {
    "emberpod_plan_sandboxes", METRIC_GAUGE, "Live sandboxes.", {"plan"}};
static struct metric plan_quota = {
    "emberpod_plan_quota",
    METRIC_GAUGE,
    "The summed quotas of the organizations with a live sandbox; 0 if there is no limit.",
    {"plan"}};
static struct metric full_organizations = {"emberpod_plan_organizations_at_quota",
                                           METRIC_GAUGE,
                                           "Organizations that have used up their quota.",
                                           {"plan"}};
static struct metric leaked_pods = {"emberpod_leaked_pods", METRIC_GAUGE,
                                    "Pods that should have been removed five minutes ago."};

static void add_failed_creates(const struct error_kind *kind, int count)
{
    char status[24];
    text_from_int(kind->status, status);
    metric_record(&failed_creates, count, kind->code, status);
}

METRICS_AT_START(declare_metrics)
{
    const struct error_kind *const kinds[] = {&ERROR_INTERNAL, &ERROR_UNAVAILABLE,
                                              &ERROR_SANDBOX_START_FAILED,
                                              &ERROR_SANDBOX_UNREACHABLE};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        add_failed_creates(kinds[i], 0);
    metric_declare(&command_overhead);
}

void indicators_count_failed_create(const struct error *err)
{
    add_failed_creates(err->kind ?: &ERROR_INTERNAL, 1);
}

void indicators_count_quota_refusal(const struct plan *plan)
{
    metric_record(&quota_refusals, 1, plan->name);
}

void indicators_time_command(const struct call *call, const cJSON *exit_record)
{
    double call_seconds = (double)(clock_monotonic_us() - call->started_us) / 1e6;
    double command_seconds = (double)MAX(json_get_int(exit_record, "duration_ms", 0), 0) / 1e3;
    /* A call that joined a command midway says nothing. The agent's figure may be a millisecond
     * over. */
    if (!call->resume_execution_id && !call->resume_after && command_seconds < call_seconds + 1e-3)
        metric_record(&command_overhead, MAX(call_seconds - command_seconds, 0));
}

static int count_everything(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct plan_census *plans = NULL;
    size_t count = 0;
    int64_t leaked = 0;
    int r = census_of_plans(&arena, ops_config.max_sandboxes_per_org, &plans, &count, err);
    if (r < 0 || (r = census_of_leaked_pods(LEAK_GRACE_MS, &leaked, err)) < 0)
        return r;

    for (size_t i = 0; i < count; i++) {
        const struct plan_census *census = &plans[i];
        metric_record(&plan_sandboxes, (double)census->sandboxes, census->plan);
        metric_record(&plan_quota, (double)census->quota, census->plan);
        metric_record(&full_organizations, (double)census->organizations_at_quota, census->plan);
        metric_declare(&quota_refusals, census->plan);
    }
    metric_record(&leaked_pods, (double)leaked);
    return 0;
}

void indicators_take_census(void *unused)
{
    do {
        struct error err;
        store_log_failure(count_everything(&err), &err, "cannot count sandboxes and pods");
    } while (task_sleep(ops_config.census_interval_ms) == 0);
}
