#include "ops/sandbox/claim.h"

#include "common/log.h"
#include "common/metrics.h"
#include "ops/sandbox/lookup.h"
#include "ops/sandbox/marking.h"
#include "ops/settings.h"
#include "protocol/agent_call.h"
#include "protocol/pod_order.h"
#include "store/notice.h"
#include "store/pool.h"
#include "store/template_pod.h"

/* After this long among bad pods, a new one is the better bet. */
#define WARM_PATIENCE_MS 1000

static struct metric claim_seconds = {"emberpod_claim_seconds",
                                      METRIC_HISTOGRAM,
                                      "Time until a sandbox ran, by whether a warm pool served it.",
                                      {"warm"}};

METRICS_AT_START(declare_metrics)
{
    metric_declare(&claim_seconds, "true");
    metric_declare(&claim_seconds, "false");
}

static const char *startup_metrics(const struct claim *claim)
{
    bool is_warm = claim->is_warm;
    double find_ms = (double)(claim->found_us - claim->started_us) / 1000;
    double bind_ms = (double)(claim->bound_us - claim->found_us) / 1000;
    double furnish_ms = 0;
    const char *furnishing = "";
    if (claim->is_committed) {
        furnish_ms = (double)(clock_monotonic_us() - claim->bound_us) / 1000;
        furnishing =
            arena_printf(claim->arena, ",{\"name\":\"furnish\",\"durationMs\":%.3f}", furnish_ms);
    }
    return arena_printf(
        claim->arena,
        "{\"warm\":%s,\"total_ms\":%.3f,\"pod_creation_ms\":%.3f,\"pod_ready_ms\":%.3f,\"phases\":["
        "{\"name\":\"%s\",\"durationMs\":%.3f},{\"name\":\"agent_bind\",\"durationMs\":%.3f}%s]}",
        is_warm ? "true" : "false", find_ms + bind_ms + furnish_ms, is_warm ? 0 : find_ms, bind_ms,
        is_warm ? "pool_claim" : "pod_start", find_ms, bind_ms, furnishing);
}

void claim_begin_lifetime(const struct claim *claim, int64_t now)
{
    struct sandbox *sandbox = claim->sandbox;
    sandbox->state = SANDBOX_RUNNING;
    *(sandbox->paused_at ? &sandbox->resumed_at : &sandbox->created_at) = now;
    sandbox->paused_at = sandbox->settle_by = 0;
    sandbox->expires_at = now + claim->lifetime_ms;
    sandbox->review_at =
        sandbox->idle_timeout_seconds ? now + sandbox->idle_timeout_seconds * 1000 : 0;
    sandbox->startup_metrics = startup_metrics(claim);
}

void claim_conclude(const struct claim *claim)
{
    sandbox_remember(claim->sandbox);
    metric_record(&claim_seconds, (double)(clock_monotonic_us() - claim->started_us) / 1e6,
                  claim->is_warm ? "true" : "false");
}

enum pod_fate {
    POD_TAKEN,  /* by us, by someone else, or perhaps by a commit whose answer was lost */
    POD_UNUSED, /* as good as before */
    POD_SPOILED,
};

/* Fails with -EBUSY if the pod is at fault. */
static int bind_agent(const struct claim *claim, const struct pod_endpoint *pod,
                      enum pod_fate *ret_fate, struct error *err)
{
    const struct sandbox *sandbox = claim->sandbox;
    int r = agent_bind(pod, sandbox->id, NULL, err);
    bool is_bound = r == 0;
    if ((r = r ?: marking_before_commit(sandbox, pod, err)) == 0)
        return 0;

    if (err->kind == &ERROR_NOT_BOUND || err->kind == &ERROR_SANDBOX_UNREACHABLE) {
        *ret_fate = POD_SPOILED;
        return error_text(err, -EBUSY, "%s", err->message);
    }
    struct error unbind_err;
    *ret_fate =
        is_bound && agent_unbind(pod, sandbox->id, &unbind_err) < 0 ? POD_SPOILED : POD_UNUSED;
    return r;
}

static int bind_and_commit(struct claim *claim, const struct pod_endpoint *pod, bool is_warm,
                           enum pod_fate *ret_fate, struct error *err)
{
    struct sandbox *sandbox = claim->sandbox;
    claim->is_warm = is_warm;
    claim->found_us = clock_monotonic_us();
    int r = bind_agent(claim, pod, ret_fate, err);
    if (r < 0)
        return r;

    const struct sandbox before = *sandbox;
    sandbox->pod = *pod;
    claim->bound_us = clock_monotonic_us();
    if (!claim->needs_furnishing)
        claim_begin_lifetime(claim, clock_unix_ms());

    *ret_fate = POD_TAKEN;
    if ((r = claim->commit(claim, err)) == 0) {
        claim->is_committed = true;
        marking_after_commit(sandbox);
        return 0;
    }

    *sandbox = before;
    struct error unbind_err;
    if (r != -ECONNRESET)
        *ret_fate = agent_unbind(pod, sandbox->id, &unbind_err) == 0 && r != -EBUSY ? POD_UNUSED
                                                                                    : POD_SPOILED;
    return r;
}

static int claim_from(const char *pool, struct claim *claim, struct error *err)
{
    deadline_t deadline = deadline_in(WARM_PATIENCE_MS);
    struct pooled_pod pooled;
    while (!deadline_passed(deadline) && pool_pop(claim->arena, pool, &pooled, err) == 0) {
        enum pod_fate fate;
        int r = bind_and_commit(claim, &pooled.pod, true, &fate, err);
        if (fate == POD_TAKEN)
            notice_send(NOTICE_POOL_SHRANK, pool);
        else if (fate == POD_UNUSED)
            pool_push(pool, &pooled);
        else
            pod_discard(pooled.pod.id);

        if (r != -EBUSY)
            return r;
        log_info("passing over a pod of the pool", LOG_TEXT("pod", pooled.pod.id), LOG_ERROR(err));
    }
    return error_text(err, -ENOENT, "no warm pod");
}

int claim_warm_pod(struct claim *claim, struct error *err)
{
    if (!ops_config.is_warm_pool_enabled)
        return error_text(err, -ENOENT, "there are no pools");
    char shape[PROFILE_SIZE];
    pod_spec_profile(&claim->sandbox->spec, shape);

    /* The organization's own pods first, since nobody else can have them. */
    int r = -ENOENT;
    if (pool_reuses_pods)
        r = claim_from(pool_of_organization(claim->arena, shape, claim->sandbox->org_id), claim,
                       err);
    return r == -ENOENT ? claim_from(shape, claim, err) : r;
}

int claim_restored_pod(struct claim *claim, const char *build_id, struct error *err)
{
    char shape[PROFILE_SIZE];
    pod_spec_profile(&claim->sandbox->spec, shape);
    return claim_from(pool_of_template(claim->arena, build_id, shape), claim, err);
}

int claim_new_pod(struct claim *claim, struct error *err)
{
    /* A pool that was too small for this create counts it as demand. */
    char shape[PROFILE_SIZE];
    notice_send(NOTICE_POOL_SHRANK, pod_spec_profile(&claim->sandbox->spec, shape));

    struct pod_endpoint pod;
    int r = pod_order(&claim->sandbox->spec, claim->arena, &pod, err);
    if (r < 0)
        return r;

    enum pod_fate fate;
    r = bind_and_commit(claim, &pod, false, &fate, err);
    if (fate != POD_TAKEN)
        pod_discard(pod.id);
    if (r == -EBUSY)
        return error_api(err, ERROR_SANDBOX_START_FAILED, "the sandbox did not start: %s",
                         err->message);
    return r;
}
