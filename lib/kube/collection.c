/* Lists and watches. */
#include "common/crypto.h"
#include "common/text.h"
#include "kube/call.h"

#define PAGE_SIZE 100
/* Also how long a connection that has silently died can go unnoticed. */
#define LONGEST_WATCH_SECONDS 120

static void add_parameter(struct buffer *path, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    char *escaped = curl_easy_escape(NULL, value, 0);
    if (!escaped)
        abort();
    buffer_printf(path, "%c%s=%s", strchr(buffer_text(path), '?') ? '&' : '?', name, escaped);
    curl_free(escaped);
}

static void add_query(struct buffer *path, const struct kube_query *query)
{
    buffer_append_text(path, query->collection);
    add_parameter(path, "labelSelector", query->labels);
    add_parameter(path, "fieldSelector", query->fields);
}

int kube_list(const struct kube_query *query, kube_item_function *on_item, void *context,
              struct arena *arena, const char **ret_version, struct error *err)
{
    for (const char *rest = NULL;;) {
        cleanup_arena struct arena page_arena = {0};
        cleanup_buffer struct buffer path = {0};
        add_query(&path, query);
        add_parameter(&path, "limit", INT_TEXT(PAGE_SIZE));
        add_parameter(&path, "continue", rest);

        cJSON *page;
        int r = kube_get(buffer_text(&path), &page_arena, &page, err);
        if (r < 0)
            return r;
        cJSON *items = cJSON_GetObjectItemCaseSensitive(page, "items");
        while (items && items->child)
            on_item(cJSON_DetachItemViaPointer(items, items->child), context);

        rest = arena_strdup(arena, kube_metadata(page, "continue"));
        if (!*rest) {
            if (ret_version)
                *ret_version = arena_strdup(arena, kube_metadata(page, "resourceVersion"));
            return 0;
        }
    }
}

static int deliver(struct slice line, kube_change_function *on_change, void *context,
                   struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *event;
    int r = kube_call_parse(&arena, line, &event, err);
    if (r < 0)
        return r;

    const char *type = json_get_text(event, "type", "");
    const cJSON *object = json_get(event, "object");
    if (streq(type, "ERROR") || !object)
        return kube_call_refusal((int)json_get_int(object, "code", 500), object, err);
    enum kube_change change = streq(type, "DELETED")    ? KUBE_DELETED
                              : streq(type, "BOOKMARK") ? KUBE_BOOKMARK
                                                        : KUBE_CHANGED;
    on_change(change, cJSON_DetachItemFromObjectCaseSensitive(event, "object"), context);
    return 0;
}

/* `searched` is how much of `received` is known to hold no line end. */
static int deliver_lines(struct buffer *received, size_t *searched, kube_change_function *on_change,
                         void *context, struct error *err)
{
    for (const char *end;
         *searched < received->size &&
         (end = memchr(received->data + *searched, '\n', received->size - *searched));) {
        /* A copy, because more may arrive while it is being delivered. */
        cleanup_buffer struct buffer line = {0};
        buffer_append(&line, received->data, end + 1 - received->data);
        buffer_consume(received, line.size);
        *searched = 0;
        int r = deliver(buffer_slice(&line), on_change, context, err);
        if (r < 0)
            return r;
    }
    *searched = received->size;
    return 0;
}

int kube_watch(const struct kube_query *query, const char *version, kube_change_function *on_change,
               void *context, struct error *err)
{
    int64_t seconds = crypto_jitter(LONGEST_WATCH_SECONDS);
    deadline_t deadline = deadline_in(1000 * seconds + kube_request_timeout_ms);
    cleanup_buffer struct buffer path = {0};
    add_query(&path, query);
    add_parameter(&path, "watch", "true");
    add_parameter(&path, "allowWatchBookmarks", "true");
    add_parameter(&path, "resourceVersion", version);
    add_parameter(&path, "timeoutSeconds", INT_TEXT(seconds));

    cleanup_fetch struct fetch transfer = {0};
    int r = kube_call_begin(&transfer, (struct transfer_request){"GET", buffer_text(&path)},
                            deadline_in(kube_request_timeout_ms), err);
    if (r < 0)
        return r;

    for (size_t searched = 0;;) {
        /* What came before a break is still good. */
        int delivered = deliver_lines(&transfer.received, &searched, on_change, context, err);
        if (delivered < 0)
            return delivered;
        if (r < 0)
            return kube_call_broke(r, err);
        bool was_over = transfer.is_over;
        if ((r = fetch_wait(&transfer, deadline, err)) == 0 && was_over)
            return 0;
    }
}
