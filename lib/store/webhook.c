#include "store/webhook.h"

#include "store/event_feed.h"
#include "store/internal.h"
#include "store/page.h"

/* clang-format off */
#define OPEN_CURSOR                                                                           \
    " started AS (" SQL_OPEN_CURSORS("SELECT '" WEBHOOK_CONSUMER "' || id, org_id FROM changed" \
    "  WHERE is_enabled") "),"
#define CLOSE_CURSOR(condition)                                                               \
    " stopped AS (DELETE FROM event_cursors WHERE consumer = '" WEBHOOK_CONSUMER "' || $id"   \
    "  AND EXISTS (SELECT FROM changed WHERE " condition ")),"

#define NUMBER_OR_NULL(number) ((number) < 0 ? NULL : INT_TEXT(number))
#define WEBHOOK_PARAMS(webhook)                                   \
    {"id", (webhook)->id},                                        \
    {"org_id", (webhook)->org_id},                                \
    {"url", (webhook)->url},                                      \
    {"selection", (webhook)->selection},                          \
    {"sealed_key", (webhook)->sealed_key},                        \
    {"sealed_headers", (webhook)->sealed_headers},                \
    {"header_names", (webhook)->header_names},                    \
    {"retry_count", NUMBER_OR_NULL((webhook)->retry_count)},      \
    {"retry_delay_ms", NUMBER_OR_NULL((webhook)->retry_delay_ms)},\
    {"timeout_ms", NUMBER_OR_NULL((webhook)->timeout_ms)}
/* clang-format on */

void webhook_read_row(struct row *row, struct webhook *ret)
{
    ret->id = row_text(row);
    ret->org_id = row_text(row);
    ret->url = row_text(row);
    ret->selection = row_text(row);
    ret->is_enabled = row_bool(row);
    ret->sealed_key = row_text(row);
    ret->sealed_headers = row_text(row);
    ret->header_names = row_text(row);
    ret->retry_count = row_int(row);
    ret->retry_delay_ms = row_int(row);
    ret->timeout_ms = row_int(row);
    ret->created_at = row_int(row);
}

static int query_one(struct arena *arena, const char *sql, struct sql_params params,
                     struct webhook *ret, struct error *err)
{
    const PGresult *rows;
    int r = store_find(arena, sql, params, &rows, err);
    if (r != 0)
        return r;
    webhook_read_row(&(struct row){rows}, ret);
    return 0;
}

int webhook_load(struct arena *arena, const char *org_id, const char *id, struct webhook *ret,
                 struct error *err)
{
    static const char sql[] =
        "SELECT" SQL_WEBHOOK_COLUMNS "FROM webhooks w WHERE id = $1 AND org_id = $2";
    return query_one(arena, sql, SQL_PARAMS(id, org_id), ret, err);
}

int webhook_list(struct arena *arena, const char *org_id, int64_t limit, int64_t offset,
                 struct webhook_page *ret, struct error *err)
{
    static const char sql[] =
        SQL_PAGE(SQL_WEBHOOK_COLUMNS, " FROM webhooks w WHERE org_id = $3", "created_at, id");
    const PGresult *rows;
    int r = store_page(arena, sql, SQL_PARAMS(INT_TEXT(limit), INT_TEXT(offset), org_id), &rows,
                       &ret->count, &ret->total, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, ret->count, webhook_read_row, ret);
    return 0;
}

int webhook_insert(const struct webhook *webhook, int64_t limit, const struct journal *journal,
                   struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO webhooks (id, org_id, url, selection, is_enabled, sealed_key,"
        "   sealed_headers, header_names, retry_count, retry_delay_ms, timeout_ms, created_at)"
        "  SELECT $id, $org_id, $url, $selection, $is_enabled, $sealed_key, $sealed_headers,"
        "   $header_names, $retry_count, $retry_delay_ms, $timeout_ms, from_unix_ms($created_at)"
        "  WHERE lock_and_count_webhooks($org_id) < $most RETURNING *)," OPEN_CURSOR SQL_JOURNAL
        "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    struct sql_params params =
        SQL_NAMED(JOURNAL_PARAMS(&arena, journal), WEBHOOK_PARAMS(webhook),
                  {"is_enabled", webhook->is_enabled ? "true" : "false"},
                  {"created_at", INT_TEXT(webhook->created_at)}, {"most", INT_TEXT(limit)});
    bool had_room = false;
    int r = store_ask(sql, params, &had_room, err);
    return r == 0 && !had_room ? -EDQUOT : r;
}

int webhook_update(struct arena *arena, const struct webhook *changes, bool switches,
                   const struct journal *journal, struct webhook *ret, struct error *err)
{
    /* clang-format off */
    static const char sql[] =
        "WITH changed AS (UPDATE webhooks SET url = coalesce($url, url),"
        "  selection = coalesce($selection, selection),"
        "  is_enabled = coalesce($is_enabled, is_enabled),"
        "  sealed_key = coalesce($sealed_key, sealed_key),"
        "  sealed_headers = coalesce($sealed_headers, sealed_headers),"
        "  header_names = coalesce($header_names, header_names),"
        "  retry_count = coalesce($retry_count, retry_count),"
        "  retry_delay_ms = coalesce($retry_delay_ms, retry_delay_ms),"
        "  timeout_ms = coalesce($timeout_ms, timeout_ms)"
        "  WHERE id = $id AND org_id = $org_id RETURNING *),"
        OPEN_CURSOR CLOSE_CURSOR("NOT is_enabled") SQL_JOURNAL
        "SELECT" SQL_WEBHOOK_COLUMNS "FROM changed w";
    /* clang-format on */
    const char *is_enabled = changes->is_enabled ? "true" : "false";
    return query_one(arena, sql,
                     SQL_NAMED(JOURNAL_PARAMS(arena, journal), WEBHOOK_PARAMS(changes),
                               {"is_enabled", switches ? is_enabled : NULL}),
                     ret, err);
}

int webhook_delete(const char *org_id, const char *id, const struct journal *journal,
                   struct error *err)
{
    /* clang-format off */
    static const char sql[] =
        "WITH changed AS (DELETE FROM webhooks WHERE id = $id AND org_id = $org_id RETURNING id),"
        CLOSE_CURSOR("true") SQL_JOURNAL "SELECT true FROM changed";
    /* clang-format on */
    cleanup_arena struct arena arena = {0};
    bool existed = false;
    int r =
        store_ask(sql, SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", id}, {"org_id", org_id}),
                  &existed, err);
    return r == 0 && !existed ? -ENOENT : r;
}

int webhook_close_stray_cursor(const char *id, struct error *err)
{
    /* The lock waits for a change that is enabling it. */
    static const char sql[] =
        "DELETE FROM event_cursors WHERE consumer = '" WEBHOOK_CONSUMER "' || $1"
        " AND (SELECT is_enabled FROM webhooks WHERE id = $1 FOR SHARE) IS NOT TRUE";
    return postgres_query(store.postgres, NULL, sql, SQL_PARAMS(id), NULL, err);
}
