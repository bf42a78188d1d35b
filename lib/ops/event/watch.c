#include "ops/event/watch.h"

#include <inttypes.h>

#include "common/gate.h"
#include "common/metrics.h"
#include "common/service.h"
#include "ops/event/settings.h"
#include "protocol/errors.h"
#include "store/store.h"

/* So that streams leave most connections to Postgres to other calls. */
#define MOST_READS_AT_ONCE 2

struct event_watch {
    char *org_id;
    int64_t stream_count;
    struct feed_position head;
    struct waiters streams;
    struct gate turn;
};

static struct metric open_streams = {"emberpod_event_streams", METRIC_GAUGE,
                                     "Streams of events that are open."};

METRICS_AT_START(declare_metrics)
{
    metric_declare(&open_streams);
}

static struct map watches;
static struct gate reads = {MOST_READS_AT_ONCE};
static int stream_count;
static bool is_polling;
static bool is_draining;

/* Streams wait an outage out, and the driver reports it. */
static void poll_heads(void)
{
    struct error err;
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer org_ids = {0};
    map_for_each(entry, &watches)
        buffer_printf(&org_ids, "%s%s", org_ids.size ? "," : "", entry->key);

    struct feed_head *heads = NULL;
    size_t count = 0;
    int r = event_feed_heads(&arena, buffer_text(&org_ids), &heads, &count, &err);
    for (size_t i = 0; r == 0 && i < count; i++) {
        struct event_watch *watch = map_get(&watches, heads[i].org_id);
        if (watch) {
            bool has_news = feed_position_is_after(heads[i].position, watch->head);
            watch->head = heads[i].position;
            if (has_news)
                task_wake_all(&watch->streams);
        }
    }
    store_log_failure(r, &err, "cannot look for new events");
}

static void keep_polling(void *unused)
{
    task_set_request_id("");
    while (watches.entries.count && !is_draining) {
        poll_heads();
        is_draining =
            service_await_drain(deadline_in(event_config.poll_interval_ms), &(deadline_t){0}) == 0;
    }
    map_for_each(entry, &watches)
        task_wake_all(&((struct event_watch *)entry->value)->streams);
    is_polling = false;
}

int event_watch_join(const char *org_id, struct event_watch **ret, struct error *err)
{
    struct event_watch *watch = map_get(&watches, org_id);
    int64_t limit = event_config.most_streams_per_org;
    if (watch && watch->stream_count >= limit) {
        int r = error_api(err, ERROR_CONCURRENT_LIMIT_EXCEEDED,
                          "an organization may have %" PRId64 " streams of events open "
                          "(MAX_EVENT_STREAMS_PER_ORG); close one first",
                          limit);
        error_details(err, "{\"limit\":%" PRId64 "}", limit);
        return r;
    }
    if (!watch) {
        watch = xmalloc(sizeof *watch);
        *watch = (struct event_watch){xstrdup(org_id), .turn.room = 1};
        map_put(&watches, org_id, watch);
    }
    watch->stream_count++;
    metric_record(&open_streams, ++stream_count);
    if (!is_polling)
        task_spawn(keep_polling, NULL);
    is_polling = true;
    *ret = watch;
    return 0;
}

void event_watch_leave(struct event_watch **watch)
{
    struct event_watch *left = take_pointer(watch);
    if (!left)
        return;
    metric_record(&open_streams, --stream_count);
    if (--left->stream_count > 0)
        return;
    map_remove(&watches, left->org_id);
    free(left->org_id);
    free(left);
}

int event_watch_read(struct event_watch *watch, struct arena *arena,
                     const struct feed_filter *filter, struct feed_position after,
                     struct feed_page *ret, struct error *err)
{
    /* Without a deadline, a gate lets everyone in at last. */
    int r = gate_enter(&watch->turn, NO_DEADLINE) ?: gate_enter(&reads, NO_DEADLINE);
    r = r ?: event_feed_read(arena, filter, after, ret, err);
    gate_leave(&reads);
    gate_leave(&watch->turn);
    return r;
}

int event_watch_wait(struct event_watch *watch, struct feed_position position, deadline_t deadline)
{
    int r = task_is_cancelled() ? -ECANCELED : 0;
    while (r == 0 && !is_draining && !feed_position_is_after(watch->head, position))
        r = task_wait(&watch->streams, deadline);
    return r == 0 && is_draining ? -ESHUTDOWN : r;
}
