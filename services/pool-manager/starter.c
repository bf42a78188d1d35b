#include "starter.h"

#include "common/log.h"
#include "common/metrics.h"
#include "kube/client.h"
#include "protocol/agent_call.h"
#include "protocol/pod_key.h"
#include "protocol/pod_order.h"
#include "store/notice.h"

/* Time for whoever ordered a pod to claim it. */
#define CLAIM_GRACE_MS 3000
/* The address of a pod that has failed may swallow a connection rather than refuse it. */
#define PING_PATIENCE_MS 2000
#define FIRST_DELAY_MS 5
#define LONGEST_DELAY_MS 200

const struct runtime *starter_runtime;

static int64_t most_pods;

const struct setting starter_settings[] = {
    {"MAX_PODS", SETTING_INT, &most_pods, "",
     "How many pods the runtime may hold, the pools' included. Unset, only the runtime limits them.",
     .min = 1},
    {0},
};

static struct metric start_seconds = {"emberpod_pod_start_seconds",
                                      METRIC_HISTOGRAM,
                                      "Time until a new pod's agent answered, or the pod failed.",
                                      {"outcome"}};

METRICS_AT_START(declare_metrics)
{
    metric_declare(&start_seconds, "started");
    metric_declare(&start_seconds, "failed");
}

int starter_reserve(struct arena *arena, struct pod_origin origin, struct pod_endpoint *ret,
                    struct error *err)
{
    const char *id = crypto_random_id("pod", arena_alloc(arena, ID_SIZE), ID_SIZE);
    int r = pod_insert(id, origin, most_pods, pod_start_timeout_ms + CLAIM_GRACE_MS, err);
    if (r == -EDQUOT && !origin.pool)
        return pod_order_refuse_for_capacity("the runtime has as many pods as it may (MAX_PODS)",
                                             err);
    if (r == 0)
        *ret = (struct pod_endpoint){.id = id, .epoch = 1};
    return r;
}

/* The runtime knows better than the connection why an agent is silent, and whether to wait on. */
static int await_agent(const struct pod_endpoint *pod, deadline_t deadline, struct error *err)
{
    for (int64_t delay_ms = FIRST_DELAY_MS;;
         delay_ms = MIN(delay_ms + FIRST_DELAY_MS, LONGEST_DELAY_MS)) {
        int r =
            agent_ping(pod, MAX(MIN(deadline - deadline_in(0), PING_PATIENCE_MS), 1), NULL, err);
        if (r == 0 || err->kind != &ERROR_SANDBOX_UNREACHABLE)
            return r;

        cleanup_arena struct arena arena = {0};
        struct pod_report report = {.condition = POD_ALIVE};
        struct error inspect_err;
        if (starter_runtime->inspect(pod->id, &arena, &report, &inspect_err) < 0)
            log_debug("cannot inspect a silent pod", LOG_ERROR(&inspect_err));
        if (report.condition != POD_ALIVE || deadline_passed(deadline))
            return report.detail ? error_text(err, r, "%s", report.detail) : r;
        if ((r = task_sleep(delay_ms)) < 0)
            return error_set(err, r, "wait for the agent");
    }
}

static int start(struct arena *arena, const struct pod_spec *spec, const cJSON *options,
                 struct pod_endpoint *pod, struct error *err)
{
    deadline_t deadline = deadline_in(pod_start_timeout_ms);
    uint8_t key[POD_KEY_SIZE];
    pod_key_derive(pod->id, key);
    struct pod_launch launch = {pod->id, *spec, key, deadline, options};
    return starter_runtime->start(&launch, arena, &pod->address, err)
               ?: await_agent(pod, deadline, err);
}

/* For `emberpod admin`, which may run where the cluster cannot be asked. */
static void note_node(struct arena *arena, const char *id)
{
    const char *node = starter_runtime->node_of ? starter_runtime->node_of(id) : NULL;
    struct error err;
    if (node && pod_set_node(id, arena_strdup(arena, node), &err) < 0)
        log_debug("a pod's node is not recorded", LOG_TEXT("pod", id), LOG_ERROR(&err));
}

int starter_start(struct arena *arena, const struct pod_spec *spec, const cJSON *options,
                  struct pod_endpoint *pod, struct error *err)
{
    int64_t started_us = clock_monotonic_us();
    int r = start(arena, spec, options, pod, err);
    metric_record(&start_seconds, (double)(clock_monotonic_us() - started_us) / 1e6,
                  r == 0 ? "started" : "failed");
    if (r == 0) {
        notice_send(NOTICE_POD_READY, arena_printf(arena, "%s %s", pod->id, pod->address));
        note_node(arena, pod->id);
        return 0;
    }

    pod_discard(pod->id);
    if (r == -ECANCELED)
        return r;
    log_warn("a pod did not start", LOG_TEXT("pod", pod->id), LOG_ERROR(err));
    if (r == KUBE_DOWN)
        return r;
    if (r == -ENOSPC)
        return pod_order_refuse_for_capacity(err->message, err);
    return error_api(err, ERROR_SANDBOX_START_FAILED, "the sandbox did not start: %s",
                     err->message);
}
