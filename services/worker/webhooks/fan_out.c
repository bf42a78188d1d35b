#include "fan_out.h"

#include "common/crypto.h"
#include "common/log.h"
#include "common/service.h"
#include "ops/event/settings.h"
#include "ops/event/type.h"
#include "store/delivery.h"
#include "store/store.h"

#include "sender.h"

static struct delivery delivery_of(struct arena *arena, const struct feed_event *entry,
                                   const char *type, int64_t ordinal)
{
    const char *event_id =
        event_place_text(arena, (struct event_place){entry->id, entry->time_us, ordinal});
    cJSON *payload = json_new_object(arena);
    json_add_text(payload, "id", event_id);
    event_describe(entry, type, payload);
    return (struct delivery){crypto_random_id("msg", arena_alloc(arena, ID_SIZE), ID_SIZE), type,
                             event_id, json_print(arena, payload).data};
}

static int enqueue_page(struct arena *arena, const struct webhook *webhook,
                        const struct event_cursor *cursor, const struct feed_page *page,
                        struct error *err)
{
    struct delivery *items = arena_alloc(arena, page->count * EVENT_MOST_TYPES * sizeof *items);
    size_t count = 0;
    for (const struct feed_event *entry = page->items; entry < page->items + page->count; entry++) {
        struct event_types types = event_types_of(arena, entry);
        for (int64_t i = 0; i < EVENT_MOST_TYPES; i++)
            if (types.names[i] && event_selection_has(webhook->selection, types.names[i]))
                items[count++] = delivery_of(arena, entry, types.names[i], i);
    }
    int r = delivery_enqueue(webhook->id, items, count, cursor, page->end, err);
    if (r == 0 && count > 0)
        sender_wake();
    return r;
}

/* One page, so that webhooks take turns. */
static int advance(const struct event_cursor *cursor, bool *has_more, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *id = after_prefix(cursor->consumer, WEBHOOK_CONSUMER);
    struct webhook webhook = {0};
    int r = webhook_load(&arena, cursor->org_id, id, &webhook, err);
    if (r == -ENOENT || (r == 0 && !webhook.is_enabled))
        return webhook_close_stray_cursor(id, err);
    if (r < 0)
        return r;

    const struct feed_filter filter = {
        cursor->org_id, .actions = event_selection_actions(&arena, webhook.selection)};
    struct feed_page page = {0};
    r = event_feed_read(&arena, &filter, cursor->position, &page, err);
    r = r ?: enqueue_page(&arena, &webhook, cursor, &page, err);
    *has_more |= r == 0 && page.has_more;
    return r;
}

static void report(int r, const char *consumer, const struct error *err)
{
    store_log_failure(r, err, "cannot read events for webhooks", LOG_TEXT("cursor", consumer));
}

static void keep_fanning_out(void *unused)
{
    bool has_more;
    do {
        cleanup_arena struct arena arena = {0};
        struct error err;
        struct event_cursor *cursors = NULL;
        size_t count = 0;
        has_more = false;
        report(event_cursors_behind(&arena, WEBHOOK_CONSUMER, &cursors, &count, &err), NULL, &err);
        for (size_t i = 0; i < count && !task_is_cancelled(); i++)
            report(advance(&cursors[i], &has_more, &err), cursors[i].consumer, &err);
    } while (task_sleep(has_more ? 0 : event_config.poll_interval_ms) == 0);
}

void fan_out_start(void)
{
    service_spawn(keep_fanning_out, NULL);
}
