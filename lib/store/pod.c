#include "store/pod.h"

#include "store/internal.h"
#include "store/notice.h"

/* In the order of query_pods(), which also wants a sandbox's id after them. */
#define COLUMNS "id, address, epoch + 1, pool, state IN ('ready', 'claimed'), unix_ms(created_at)"

int pod_insert(const char *id, const char *pool, int64_t pool_size, int64_t timeout_ms,
               struct error *err)
{
    static const char sql[] =
        "INSERT INTO pods (id, state, pool, deadline)"
        " SELECT $1, 'starting', $2::text, now_plus_ms($4)"
        " WHERE CASE WHEN $2::text IS NULL THEN true ELSE lock_and_count_pool($2) < $3 END"
        " RETURNING true";
    bool has_room = false;
    int r = store_ask(sql, SQL_PARAMS(id, pool, INT_TEXT(pool_size), INT_TEXT(timeout_ms)),
                      &has_room, err);
    return r == 0 && !has_room ? error_text(err, -EDQUOT, "pool %s is full", pool) : r;
}

int pod_set_ready(const struct pod_endpoint *pod, int64_t max_idle_ms, int64_t *ret_created_at,
                  struct error *err)
{
    static const char sql[] =
        "UPDATE pods SET state = 'ready', address = $2, deadline = now_plus_ms($3)"
        " WHERE id = $1 AND state = 'starting' RETURNING unix_ms(created_at)";
    cleanup_arena struct arena arena = {0};
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql,
                           SQL_PARAMS(pod->id, pod->address, INT_TEXT(max_idle_ms)), &rows, err);
    if (r < 0)
        return r;
    if (PQntuples(rows) == 0)
        return error_text(err, -ESTALE, "pod %s started too late", pod->id);
    *ret_created_at = row_int(&(struct row){rows});
    return 0;
}

static int doom(const char *sql, const char *parameter, struct error *err)
{
    bool has_changed = false;
    int r = store_ask(sql, SQL_PARAMS(parameter), &has_changed, err);
    if (has_changed)
        notice_send(NOTICE_REAP, "");
    return r;
}

int pod_doom(const char *id, struct error *err)
{
    return doom("UPDATE pods SET state = 'doomed', deadline = now()"
                " WHERE id = $1 AND state IN ('starting', 'ready') RETURNING true",
                id, err);
}

int pod_doom_surplus(const cJSON *sizes, struct error *err)
{
    static const char sql[] =
        "UPDATE pods SET state = 'doomed', deadline = now() WHERE state = 'ready' AND id IN ("
        " SELECT id FROM (SELECT id, pool,"
        "  row_number() OVER (PARTITION BY pool ORDER BY created_at DESC)"
        "  FROM pods WHERE pool IS NOT NULL AND state = 'ready') ranked"
        " WHERE row_number > coalesce(($1::jsonb ->> pool)::bigint, 0)) RETURNING true";
    cleanup_arena struct arena arena = {0};
    return doom(sql, json_print(&arena, sizes).data, err);
}

static int query_pods(struct arena *arena, const char *sql, struct sql_params params,
                      struct pod_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r < 0)
        return r;

    ret->count = PQntuples(rows);
    ret->items = arena_alloc(arena, ret->count * sizeof *ret->items);
    for (size_t i = 0; i < ret->count; i++) {
        struct row row = {rows, (int)i};
        struct pod_record *record = &ret->items[i];
        record->pod.id = row_text(&row);
        record->pod.address = row_text(&row);
        record->pod.epoch = row_int(&row);
        record->pool = row_text(&row);
        record->is_up = row_bool(&row);
        record->created_at = row_int(&row);
        record->sandbox_id = row_text(&row);
    }
    return 0;
}

int pod_list_all(struct arena *arena, struct pod_list *ret, struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS ", (SELECT sandbox_id FROM placements p"
        "  WHERE p.pod_id = pods.id AND p.epoch = pods.epoch AND p.ended_at IS NULL) FROM pods";
    return query_pods(arena, sql, SQL_NO_PARAMS, ret, err);
}

int pod_list_ready(struct arena *arena, struct pod_list *ret, struct error *err)
{
    return query_pods(
        arena, "SELECT " COLUMNS ", NULL FROM pods WHERE pool IS NOT NULL AND state = 'ready'",
        SQL_NO_PARAMS, ret, err);
}

int pod_lease_overdue(struct arena *arena, int64_t limit, int64_t lease_ms, struct pod_list *ret,
                      struct error *err)
{
    static const char sql[] =
        "UPDATE pods SET state = 'doomed', deadline = now_plus_ms($2) WHERE id = ANY (ARRAY("
        "  SELECT id FROM pods WHERE deadline <= now() ORDER BY deadline LIMIT $1"
        "  FOR UPDATE SKIP LOCKED))"
        " RETURNING " COLUMNS ", NULL";
    return query_pods(arena, sql, SQL_PARAMS(INT_TEXT(limit), INT_TEXT(lease_ms)), ret, err);
}

int pod_delete(const char *id, struct error *err)
{
    bool was_pooled = false;
    int r =
        store_ask("DELETE FROM pods WHERE id = $1 AND state = 'doomed' RETURNING pool IS NOT NULL",
                  SQL_PARAMS(id), &was_pooled, err);
    if (was_pooled)
        notice_send(NOTICE_POOL_SHRANK, "");
    return r;
}
