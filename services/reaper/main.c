/* The reaper: ends what is due, removes what has ended, and finds what a crash left. Any number may
 * run. */
#include "common/breaker.h"
#include "common/log.h"
#include "common/service.h"
#include "ops/sandbox/pausing.h"
#include "protocol/agent_call.h"
#include "store/audit.h"
#include "store/idempotency.h"
#include "store/meter.h"
#include "store/notice.h"
#include "store/pass.h"
#include "store/pool.h"
#include "store/sandbox_pause.h"
#include "store/secret.h"
#include "store/store.h"
#include "store/tunnel.h"

#include "chore.h"
#include "expiry.h"
#include "reconcile.h"
#include "reuse.h"
#include "teardown.h"

static int64_t sweep_interval_ms;
static int64_t idempotency_ttl_seconds;

static const struct setting settings[] = {
    {"REAPER_INTERVAL_MS", SETTING_INT, &sweep_interval_ms, "2000",
     "How often the runtime's pods are compared with their rows, and soft limits are checked.",
     .min = 10},
    {"IDEMPOTENCY_TTL", SETTING_INT, &idempotency_ttl_seconds, "86400",
     "How many seconds an idempotency key is kept, at least.", .min = 1, .max = INT32_MAX},
    {0},
};

static int police(struct error *err)
{
    return reaper_runtime->police && chore_may_call() ? chore_note_call(reaper_runtime->police(err))
                                                      : 0;
}

static int recover_events(struct error *err)
{
    int r = event_recover(err);
    return r == -ENOTCONN ? 0 : r;
}

static int tidy_tables(struct error *err)
{
    int r = event_add_partitions(err) ?: meter_add_partitions(err) ?: sandbox_release_checkpoints(err);
    for (bool has_more = true; r == 0 && has_more && !task_is_cancelled();)
        r = idempotency_purge(idempotency_ttl_seconds * 1000, &has_more, err);
    for (bool has_more = true; r == 0 && has_more && !task_is_cancelled();)
        r = tunnel_purge(&has_more, err);
    for (bool has_more = true; r == 0 && has_more && !task_is_cancelled();)
        r = pass_purge(&has_more, err);
    for (bool has_more = true; r == 0 && has_more && !task_is_cancelled();)
        r = secret_purge_grants(&has_more, err);
    return r;
}

static struct chore expiry = {"end sandboxes that are due", expiry_sweep, .interval_ms = 200};
static struct chore budgets = {"check budgets", expiry_sweep_budgets, .interval_ms = 1000};
static struct chore teardown = {"remove pods", teardown_sweep, .interval_ms = 500};
static struct chore reconciliation = {"compare pods with their rows", reconcile_sweep};
static struct chore policing = {"check soft limits", police};
static struct chore recovery = {"recover events", recover_events, .interval_ms = 2000};
static struct chore tidying = {"tidy tables", tidy_tables, .interval_ms = 60000};
static struct chore indexing = {"index old events", audit_complete_index, .interval_ms = 60000};

static void on_notice(const char *suspect_pod)
{
    chore_hurry(suspect_pod && *suspect_pod ? &reconciliation : &teardown);
}

static int configure(struct error *err)
{
    struct runtime_limits limits;
    int r = store_configure(err) ?: agent_call_configure(err);
    return r ?: runtime_open(&reaper_runtime, &limits, err);
}

static int start(struct error *err)
{
    int r = store_start(true, err);
    if (r < 0)
        return r;

    reconciliation.interval_ms = policing.interval_ms = sweep_interval_ms;
    reconciliation.rest_ms = 50;
    struct chore *chores[] = {&expiry,   &budgets,  &teardown, &reconciliation,
                              &policing, &recovery, &tidying,  &indexing};
    for (size_t i = 0; i < ARRAY_SIZE(chores); i++)
        chore_start(chores[i]);
    notice_listen(NOTICE_REAP, on_notice);
    return 0;
}

static bool has_swept(void)
{
    return reconciliation.has_run;
}

/* Pods go even if Postgres is down; the next start then finds their sandboxes lost. */
static int stop_all(struct error *err)
{
    int r = store_start(false, err) ?: expiry_stop_all(err) ?: teardown_all_rows(err);
    if (r < 0)
        log_warn("cannot record that the sandboxes stopped", LOG_ERROR(err));
    return teardown_all_pods(err);
}

static bool describe_health(cJSON *health)
{
    json_add_text(health, "breaker", breaker_is_open() ? "open" : "closed");
    return store_describe_health(health) && !breaker_is_open();
}

int main(int argc, char **argv)
{
    const struct service reaper = {
        .name = "reaper",
        .settings =
            (const struct setting *const[]){
                store_settings, peer_settings, agent_call_settings, settings, pool_reuse_settings,
                reuse_settings, pause_settings, breaker_settings, runtime_settings, NULL},
        .describe_settings = runtime_describe_settings,
        .configure = configure,
        .start = start,
        .describe_health = describe_health,
        .is_warm = has_swept,
        .job_flag = "--stop-all",
        .job_help = "Stop every sandbox, remove every pod, and exit.",
        .job = stop_all,
    };
    return service_main(&reaper, argc, argv);
}
