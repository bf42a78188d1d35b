#include "scheduler.h"

#include "common/metrics.h"
#include "common/service.h"
#include "store/notice.h"
#include "store/store.h"

#include "attempt.h"

#define USUAL_CONCURRENCY 8
/* However many notices come. */
#define RENEWAL_REST_MS 100
#define CENSUS_INTERVAL_MS 15000

/* The jobs of one kind. */
struct lane {
    const struct job_kind *kind;
    int64_t running;
    char last_org[ID_SIZE];
};

struct slot {
    struct list_node node;
    struct lane *lane;
    struct arena arena;
    struct job_lease lease;
    struct task *task;
    deadline_t held_until;
};

static int64_t lease_ms;
static int64_t poll_interval_ms;

const struct setting scheduler_settings[] = {
    {"JOB_LEASE_MS", SETTING_INT, &lease_ms, "15000",
     "How long a job waits for a worker that has died or frozen, before another takes it.",
     .min = 300, .max = INT32_MAX},
    {"JOB_POLL_INTERVAL_MS", SETTING_INT, &poll_interval_ms, "1000",
     "How often Postgres is asked for jobs when no notice comes.", .min = 10, .max = INT32_MAX},
    {0},
};

static struct metric attempts_total = {
    "emberpod_job_attempts_total", METRIC_COUNTER, "Turns that jobs had.", {"kind", "outcome"}};
static struct metric takeovers_total = {"emberpod_job_takeovers_total",
                                        METRIC_COUNTER,
                                        "Jobs that were claimed after their lease had run out.",
                                        {"kind"}};
static struct metric attempt_seconds = {
    "emberpod_job_attempt_duration_seconds", METRIC_HISTOGRAM, "How long a turn took.", {"kind"}};
static struct metric wait_seconds = {"emberpod_job_wait_duration_seconds",
                                     METRIC_HISTOGRAM,
                                     "How long a job was due before it was claimed.",
                                     {"kind"}};
static struct metric jobs_running = {
    "emberpod_jobs_running", METRIC_GAUGE, "Jobs that this worker holds.", {"kind"}};
static struct metric jobs_waiting = {"emberpod_jobs_waiting",
                                     METRIC_GAUGE,
                                     "Jobs that are due, and that no worker holds.",
                                     {"kind"}};

static struct {
    struct lane *lanes;
    size_t lane_count;
    struct buffer kind_names;
    struct list slots;
    struct task_group tasks;
    struct waiters claimer;
    struct waiters renewer;
    bool has_news;
    bool doubts_leases;
} self;

static void wake_claimer(void)
{
    self.has_news = true;
    task_wake_one(&self.claimer);
}

static void count_slot(struct lane *lane, int change)
{
    lane->running += change;
    metric_set(&jobs_running, (double)lane->running, lane->kind->name);
}

static void run_slot(void *argument)
{
    struct slot *slot = argument;
    const struct job_kind *kind = slot->lane->kind;
    task_set_request_id(slot->lease.request_id ?: "");
    metric_record(&wait_seconds, (double)slot->lease.waited_ms / 1e3, kind->name);
    metric_record(&takeovers_total, slot->lease.was_taken_over, kind->name);

    int64_t started_us = clock_monotonic_us();
    const char *outcome = attempt_run(&slot->arena, kind, &slot->lease);
    metric_record(&attempts_total, 1, kind->name, outcome);
    metric_record(&attempt_seconds, (double)(clock_monotonic_us() - started_us) / 1e6, kind->name);

    list_remove(&slot->node);
    count_slot(slot->lane, -1);
    arena_clear(&slot->arena);
    free(slot);
    wake_claimer();
}

static int64_t concurrency_of(const struct lane *lane)
{
    return lane->kind->concurrency ?: USUAL_CONCURRENCY;
}

static int64_t count_of_org(const struct lane *lane, const char *org_id)
{
    int64_t count = 0;
    list_for_each(slot, &self.slots, struct slot, node)
        count += slot->lane == lane && streq(slot->lease.actor.org_id ?: "", org_id);
    return count;
}

static void list_busy_orgs(const struct lane *lane, struct buffer *out)
{
    list_for_each(slot, &self.slots, struct slot, node) {
        const char *org_id = slot->lease.actor.org_id;
        if (slot->lane == lane && org_id && 2 * count_of_org(lane, org_id) >= concurrency_of(lane))
            buffer_printf(out, "%s%s", out->size ? "," : "", org_id);
    }
}

static int claim(struct lane *lane, struct error *err)
{
    cleanup_buffer struct buffer busy = {0};
    list_busy_orgs(lane, &busy);
    struct slot *slot = xzalloc(sizeof *slot);
    *slot = (struct slot){.lane = lane, .held_until = deadline_in(lease_ms)};
    const struct job_search search = {lane->kind->name, lane->last_org, buffer_text(&busy),
                                      lease_ms};
    int r = job_claim(&slot->arena, &search, &slot->lease, err);
    if (r < 0) {
        arena_clear(&slot->arena);
        free(slot);
        return r;
    }
    copy_string(lane->last_org, sizeof lane->last_org, slot->lease.actor.org_id ?: "");
    list_append(&self.slots, &slot->node);
    count_slot(lane, 1);
    slot->task = task_group_spawn(&self.tasks, run_slot, slot);
    return 0;
}

/* One of each kind at most. Lowers `rest_ms` to when the next is due. */
static int claim_due(int64_t *rest_ms, struct error *err)
{
    cleanup_free int64_t *wait_ms = xzalloc(self.lane_count * sizeof *wait_ms);
    int r = job_find_due(buffer_text(&self.kind_names), wait_ms, err);
    for (size_t i = 0; r == 0 && i < self.lane_count && !task_is_cancelled(); i++) {
        struct lane *lane = &self.lanes[i];
        if (wait_ms[i] > 0)
            *rest_ms = MIN(*rest_ms, wait_ms[i]);
        else if (lane->running < concurrency_of(lane) && (r = claim(lane, err)) == 0)
            self.has_news = true;
        r = r == -ENOENT ? 0 : r;
    }
    return r;
}

static int take_census(struct error *err)
{
    cleanup_free int64_t *counts = xzalloc(self.lane_count * sizeof *counts);
    int r = job_count_waiting(buffer_text(&self.kind_names), counts, err);
    for (size_t i = 0; r == 0 && i < self.lane_count; i++) {
        const struct job_kind *kind = self.lanes[i].kind;
        metric_set(&jobs_waiting, (double)counts[i], kind->name);
    }
    return r;
}

static int schedule_recurring(struct error *err)
{
    int r = 0;
    for (size_t i = 0; r == 0 && i < self.lane_count; i++) {
        const struct job_kind *kind = self.lanes[i].kind;
        if (kind->interval_ms)
            r = job_schedule(kind->name, *kind->interval_ms, err);
    }
    return r;
}

static void keep_claiming(void *unused)
{
    deadline_t next_census = 0;
    while (!task_is_cancelled()) {
        struct error err;
        int64_t rest_ms = poll_interval_ms;
        self.has_news = false;
        int r = claim_due(&rest_ms, &err);
        if (r == 0 && deadline_passed(next_census) && (r = take_census(&err)) == 0)
            next_census = deadline_in(CENSUS_INTERVAL_MS);
        store_log_failure(r, &err, "cannot claim jobs");
        if (!self.has_news)
            task_wait(&self.claimer, deadline_in(rest_ms));
    }
    task_group_stop(&self.tasks);
}

/* Slots come and go meanwhile. */
static int renew(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct job_fence *fences = arena_alloc(&arena, self.slots.count * sizeof *fences);
    bool *is_held = arena_alloc(&arena, self.slots.count * sizeof *is_held);
    size_t count = 0;
    list_for_each(slot, &self.slots, struct slot, node)
        fences[count++] = (struct job_fence){arena_strdup(&arena, slot->lease.fence.job_id),
                                             slot->lease.fence.number};

    deadline_t held_until = deadline_in(lease_ms);
    int r = job_renew(fences, count, lease_ms, is_held, err);
    list_for_each(slot, &self.slots, struct slot, node) {
        const struct job_fence *fence = &slot->lease.fence;
        for (size_t i = 0; r == 0 && i < count; i++)
            if (fences[i].number == fence->number && streq(fences[i].job_id, fence->job_id))
                slot->held_until = is_held[i] ? held_until : 0;
        if (deadline_passed(slot->held_until))
            task_cancel(slot->task);
    }
    return r;
}

/* Also through a drain, for as long as a job has yet to stop. */
static void keep_renewing(void *unused)
{
    for (;;) {
        struct error err;
        deadline_t due = deadline_in(lease_ms / 3);
        self.doubts_leases = false;
        if (self.slots.count) {
            store_log_failure(renew(&err), &err, "cannot renew the leases of jobs");
            task_sleep(RENEWAL_REST_MS);
        }
        if (!self.doubts_leases)
            task_wait(&self.renewer, due);
    }
}

/* It may tell of a job that was cancelled. */
static void on_notice(const char *unused)
{
    wake_claimer();
    self.doubts_leases = true;
    task_wake_one(&self.renewer);
}

static void add_lane(const struct job_kind *kind)
{
    buffer_printf(&self.kind_names, "%s%s", self.lane_count ? "," : "", kind->name);
    self.lanes = xrealloc(self.lanes, (self.lane_count + 1) * sizeof *self.lanes);
    self.lanes[self.lane_count++] = (struct lane){kind};
    metric_declare(&attempts_total, kind->name, "failed");
    metric_declare(&attempts_total, kind->name, "retried");
    metric_declare(&takeovers_total, kind->name);
    metric_declare(&jobs_running, kind->name);
}

int scheduler_start(const struct job_kind *const *kinds, struct error *err)
{
    for (; *kinds; kinds++)
        if (!(*kinds)->interval_ms || *(*kinds)->interval_ms)
            add_lane(*kinds);
    int r = store_outwait(schedule_recurring, err);
    if (r < 0)
        return r;
    notice_listen(NOTICE_JOBS, on_notice);
    service_spawn(keep_claiming, NULL);
    task_spawn(keep_renewing, NULL);
    return 0;
}

void scheduler_describe(cJSON *health)
{
    json_add_int(health, "jobs_running", (int64_t)self.slots.count);
}
