#include "store/event.h"

#include "common/crypto.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/task.h"
#include "store/internal.h"

#define LAZY_DELAY_MS 100
#define RECOVERY_INTERVAL_MS 500
/* In commits. Older ones fall off, and are counted in the gap. */
#define LONGEST_SPOOL "100000"

static struct {
    bool is_running;
    struct waiters work;
    struct buffer batch; /* a JSON array that is still open */
    int64_t batch_count;
    int64_t batch_started_at;
    deadline_t batch_deadline;
    event_ticket next_ticket; /* of the batch being filled */
    event_ticket done_ticket;
    struct waiters awaiting;
} writer = {.batch_deadline = NO_DEADLINE, .next_ticket = 1};

/* The events that this process could not commit, until it has accounted for them. */
static struct {
    char id[ID_SIZE];
    int64_t started_at;
    int64_t count;
} outage;

static struct metric deferred_events = {"emberpod_events_deferred_total", METRIC_COUNTER,
                                        "Events that could not be committed at once."};
static struct metric lost_events = {"emberpod_events_lost_total", METRIC_COUNTER,
                                    "Events that reached neither Postgres nor Redis."};

struct actor actor_copy(struct arena *arena, const struct actor *actor)
{
    return (struct actor){arena_strdup(arena, actor->org_id), arena_strdup(arena, actor->user_id),
                          arena_strdup(arena, actor->key_id)};
}

void event_append_json(struct buffer *out, const struct event *event)
{
    cleanup_arena struct arena arena = {0};
    char id[ID_SIZE];
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "id", crypto_random_id("evt", id, sizeof id));
    json_add_time(json, "created_at", clock_unix_ms());
    json_add_text(json, "org_id", event->actor.org_id);
    json_add_text(json, "user_id", event->actor.user_id);
    json_add_text(json, "key_id", event->actor.key_id);
    json_add_text(json, "sandbox_id", event->sandbox_id);
    json_add_text(json, "request_id", *task_request_id() ? task_request_id() : NULL);
    json_add_text(json, "action", event->action);
    json_add_text(json, "outcome", event->has_failed ? "failure" : "success");
    json_add_reference(json, "details", event->details ?: json_new_object(&arena));
    struct slice text = json_print(&arena, json);
    buffer_append(out, text.data, text.size);
}

const char *journal_event_json(struct arena *arena, const struct journal *journal)
{
    cleanup_buffer struct buffer json = {0};
    event_append_json(&json, &journal->event);
    return arena_printf(arena, "[%s]", buffer_text(&json));
}

static const char *spool_key(struct arena *arena)
{
    return arena_printf(arena, "events:%s:waiting", store.namespace);
}

/* A commit that seemed to fail may have gone through, so its events may be there already. */
static int commit_spooled(const char *events, const char *outage_id, struct error *err)
{
    return postgres_query(
        store.postgres, NULL,
        SQL_INSERT_EVENTS("$2") " ON CONFLICT (created_at, id) DO UPDATE SET outage = $2",
        SQL_PARAMS(events, outage_id), NULL, err);
}

int event_recover(struct error *err)
{
    for (;;) {
        cleanup_arena struct arena arena = {0};
        const char *key = spool_key(&arena);
        const redisReply *entries;
        int r = redis_call(store.redis, &arena,
                           REDIS_COMMAND("XRANGE", key, "-", "+", "COUNT", "100"), &entries, err);
        if (r < 0 || entries->elements == 0)
            return r;

        for (size_t i = 0; i < entries->elements; i++) {
            const char *id = entries->element[i]->element[0]->str;
            redisReply *const *pair = entries->element[i]->element[1]->element;
            r = commit_spooled(pair[1]->str, pair[0]->str, err);
            if (r < 0 && err->kind == &ERROR_UNAVAILABLE)
                return r;
            if (r < 0)
                log_error("dropping events that Postgres refuses", LOG_ERROR(err));
            if ((r = redis_call(store.redis, NULL, REDIS_COMMAND("XDEL", key, id), NULL, err)) < 0)
                return r;
        }
    }
}

static void spool(const char *events, int64_t count, int64_t oldest_at)
{
    cleanup_arena struct arena arena = {0};
    if (outage.count == 0) {
        crypto_random_id("out", outage.id, sizeof outage.id);
        outage.started_at = oldest_at;
    }
    outage.count += count;
    metric_record(&deferred_events, (double)count);

    struct error err;
    if (redis_call(store.redis, NULL,
                   REDIS_COMMAND("XADD", spool_key(&arena), "MAXLEN", "~", LONGEST_SPOOL, "*",
                                 outage.id, events),
                   NULL, &err) < 0)
        log_error("events reached neither Postgres nor Redis", LOG_INT("count", count),
                  LOG_ERROR(&err));
}

static void report_gap(int64_t missing)
{
    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_int(details, "missing", missing);
    json_add_time(details, "since", outage.started_at);
    metric_record(&lost_events, (double)missing);
    event_submit(&(struct event){.action = "events.gap", .has_failed = true, .details = details});
}

/* Needs both stores: while Redis is away, what waits there is not yet lost. */
static void settle_outage(void)
{
    cleanup_arena struct arena arena = {0};
    struct error err;
    const PGresult *rows;
    if (!postgres_is_up(store.postgres) || event_recover(&err) < 0 ||
        postgres_query(
            store.postgres, &arena,
            "SELECT count(*) FROM events WHERE created_at >= " SQL_TIME("$1") " AND outage = $2",
            SQL_PARAMS(INT_TEXT(outage.started_at), outage.id), &rows, &err) < 0)
        return;

    int64_t missing = outage.count - row_int(&(struct row){rows});
    outage.count = 0;
    if (missing > 0)
        report_gap(missing);
}

static void commit_batch(void)
{
    cleanup_buffer struct buffer events = writer.batch;
    int64_t count = writer.batch_count;
    int64_t oldest_at = writer.batch_started_at;
    event_ticket ticket = writer.next_ticket++;
    writer.batch = (struct buffer){0};
    writer.batch_count = 0;
    writer.batch_deadline = NO_DEADLINE;

    struct error err;
    buffer_append_text(&events, "]");
    if (postgres_query(store.postgres, NULL, SQL_INSERT_EVENTS("NULL"),
                       SQL_PARAMS(buffer_text(&events)), NULL, &err) < 0)
        spool(buffer_text(&events), count, oldest_at);
    writer.done_ticket = ticket;
    task_wake_all(&writer.awaiting);
}

static void run_writer(void *unused)
{
    task_set_request_id("");
    for (deadline_t next_recovery = 0;;) {
        if (outage.count && deadline_passed(next_recovery)) {
            settle_outage();
            next_recovery = deadline_in(RECOVERY_INTERVAL_MS);
        }
        if (deadline_passed(writer.batch_deadline))
            commit_batch();
        else
            task_wait(&writer.work,
                      MIN(writer.batch_deadline, outage.count ? next_recovery : NO_DEADLINE));
    }
}

static void commit_by(deadline_t deadline)
{
    if (deadline < writer.batch_deadline) {
        writer.batch_deadline = deadline;
        task_wake_one(&writer.work);
    }
}

static void add_to_batch(const struct event *event, deadline_t deadline)
{
    if (!writer.is_running) {
        writer.is_running = true;
        task_spawn(run_writer, NULL);
    }
    if (writer.batch_count == 0)
        writer.batch_started_at = clock_unix_ms();
    buffer_append_text(&writer.batch, writer.batch_count++ ? "," : "[");
    event_append_json(&writer.batch, event);
    commit_by(deadline);
}

event_ticket event_submit(const struct event *event)
{
    add_to_batch(event, 0);
    return writer.next_ticket;
}

void event_submit_lazily(const struct event *event)
{
    add_to_batch(event, deadline_in(LAZY_DELAY_MS));
}

static void await_until(event_ticket ticket, deadline_t deadline)
{
    TASK_SHIELD();
    while (writer.done_ticket < ticket && task_wait(&writer.awaiting, deadline) == 0)
        ;
}

void event_await(event_ticket ticket)
{
    /* The stores' own timeouts bound this. */
    await_until(ticket, NO_DEADLINE);
}

void event_flush(deadline_t deadline)
{
    if (writer.batch_count)
        commit_by(0);
    await_until(writer.next_ticket - (writer.batch_count == 0), deadline);
}

int event_add_partitions(struct error *err)
{
    return postgres_query(store.postgres, NULL, "SELECT add_event_partitions()", SQL_NO_PARAMS,
                          NULL, err);
}
