#include "store/pod.h"

#include "common/log.h"
#include "store/internal.h"
#include "store/notice.h"

/* In the order of query_pods(), which also wants a sandbox's id after them. */
#define COLUMNS                                                                                    \
    "id, address, pods.epoch + 1, pool, shape, org_id, state IN ('ready', 'claimed'),"             \
    " unix_ms(created_at)"

int pod_insert(const char *id, struct pod_origin origin, int64_t most_pods, int64_t timeout_ms,
               struct error *err)
{
    static const char sql[] =
        "INSERT INTO pods (id, state, pool, deadline, shape, revision, org_id,"
        "  template_build, template_revision)"
        " SELECT $1, 'starting', $2::text, now_plus_ms($4), $5, $6, $7, $8, $9"
        " WHERE CASE WHEN (CASE WHEN $10::bigint > 0 THEN lock_and_count_pods() >= $10 END) THEN false"
        "  WHEN $2::text IS NULL THEN true ELSE lock_and_count_pool($2) < $3 END"
        " RETURNING true";
    const char *pool = origin.pool;
    bool has_room = false;
    int r = store_ask(sql,
                      SQL_PARAMS(id, pool, INT_TEXT(origin.pool_size), INT_TEXT(timeout_ms),
                                 origin.shape, origin.revision, origin.assignment.org_id,
                                 origin.assignment.build_id, origin.template_revision,
                                 INT_TEXT(most_pods)),
                      &has_room, err);
    return r == 0 && !has_room ? error_text(err, -EDQUOT, "there is no room for another pod") : r;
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
                " WHERE id = $1 AND state IN ('starting', 'ready', 'cleaning') RETURNING true",
                id, err);
}

void pod_discard(const char *id)
{
    struct error err;
    if (pod_doom(id, &err) < 0)
        log_warn("a discarded pod waits for its deadline", LOG_TEXT("pod", id), LOG_ERROR(&err));
}

int pod_doom_surplus(const cJSON *wanted, struct error *err)
{
    /* An organization's own pool has its size enforced where pods enter it. */
    static const char sql[] =
        "UPDATE pods SET state = 'doomed', deadline = now() WHERE state = 'ready' AND id IN ("
        " SELECT id FROM (SELECT id, org_id, revision, $1::jsonb -> shape AS wanted,"
        "  row_number() OVER (PARTITION BY pool, revision ORDER BY created_at DESC)"
        "  FROM pods WHERE pool IS NOT NULL AND state = 'ready' AND NOT" SQL_IS_IN_TEMPLATE_POOL
        ") ranked"
        " WHERE wanted IS NULL OR revision <> wanted ->> 'revision'"
        "  OR org_id IS NULL AND row_number > (wanted ->> 'size')::bigint) RETURNING true";
    cleanup_arena struct arena arena = {0};
    return doom(sql, json_print(&arena, wanted).data, err);
}

#define IS_SPARE "(state = 'cleaning' OR state IN ('starting', 'ready') AND pool IS NOT NULL)"

int pod_retire(const char *ids, struct error *err)
{
    static const char sql[] = "UPDATE pods SET revision = NULL,"
                              " state = CASE WHEN " IS_SPARE " THEN 'doomed' ELSE state END,"
                              " deadline = CASE WHEN " IS_SPARE " THEN now() ELSE deadline END"
                              " WHERE id = ANY (string_to_array($1, ' ')) RETURNING true";
    return doom(sql, ids, err);
}

int pod_any_is_pooled(const char *shape, bool *ret, struct error *err)
{
    return store_ask("SELECT EXISTS (SELECT FROM pods"
                     " WHERE pool IS NOT NULL AND shape = $1 AND state IN ('starting', 'ready')"
                     "  AND NOT" SQL_IS_IN_TEMPLATE_POOL ")",
                     SQL_PARAMS(shape), ret, err);
}

int pod_set_node(const char *id, const char *node, struct error *err)
{
    return postgres_query(store.postgres, NULL, "UPDATE pods SET node = $2 WHERE id = $1",
                          SQL_PARAMS(id, node), NULL, err);
}

int pod_set_mark(const char *id, const char *sandbox_id, struct error *err)
{
    return postgres_query(store.postgres, NULL,
                          "UPDATE pods SET marked_for = $2, marked_at = now() WHERE id = $1",
                          SQL_PARAMS(id, sandbox_id), NULL, err);
}

static void read_pod(struct row *row, struct pod_record *record)
{
    record->pod.id = row_text(row);
    record->pod.address = row_text(row);
    record->pod.epoch = row_int(row);
    record->pool = row_text(row);
    record->shape = row_text(row);
    record->org_id = row_text(row);
    record->is_up = row_bool(row);
    record->created_at = row_int(row);
    record->sandbox_id = row_text(row);
}

static int query_pods(struct arena *arena, const char *sql, struct sql_params params,
                      struct pod_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r < 0)
        return r;

    READ_ROWS(arena, rows, PQntuples(rows), read_pod, ret);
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

int pod_list_mismarked(struct arena *arena, int64_t grace_ms, int64_t limit, struct pod_list *ret,
                       struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS ", sandbox_id FROM pods LEFT JOIN placements p"
        "  ON p.pod_id = id AND p.epoch = pods.epoch AND ended_at IS NULL"
        " WHERE state IN ('ready', 'claimed') AND marked_for IS DISTINCT FROM sandbox_id"
        "  AND coalesce(started_at, marked_at) <= now_plus_ms($1)"
        " ORDER BY marked_at NULLS FIRST LIMIT $2";
    return query_pods(arena, sql, SQL_PARAMS(INT_TEXT(-grace_ms), INT_TEXT(limit)), ret, err);
}

int pod_lease_overdue(struct arena *arena, struct pod_lease lease, struct pod_list *ret,
                      struct error *err)
{
    /*
     * The end of a sandbox gives its placement and its pod's deadline the same time, and a lease
     * moves the deadline. So a pod is never cleaned once any reaper may have begun to remove it.
     */
    static const char sql[] =
        "WITH due AS MATERIALIZED (SELECT id AS due_id, CASE WHEN state = 'doomed' AND epoch < $4"
        "   AND org_id IS NOT NULL AND revision = ruling_revisions() ->> shape THEN"
        "   (SELECT s.id FROM placements p JOIN sandboxes s ON s.id = p.sandbox_id"
        "    WHERE p.pod_id = pods.id AND p.epoch = pods.epoch AND p.ended_at = pods.deadline"
        "     AND end_reason IN ('stopped', 'expired') AND writable_paths IS NULL) END AS used_by"
        "  FROM pods WHERE deadline <= now() ORDER BY deadline LIMIT $1 FOR UPDATE SKIP LOCKED)"
        " UPDATE pods SET state = CASE WHEN used_by IS NULL THEN 'doomed' ELSE 'cleaning' END,"
        "  deadline = now_plus_ms(CASE WHEN used_by IS NULL THEN $2::bigint ELSE $3::bigint END)"
        " FROM due WHERE id = due_id RETURNING " COLUMNS ", used_by";
    return query_pods(arena, sql,
                      SQL_PARAMS(INT_TEXT(lease.limit), INT_TEXT(lease.removal_ms),
                                 INT_TEXT(lease.cleaning_ms), INT_TEXT(lease.most_uses)),
                      ret, err);
}

int pod_set_clean(const char *id, const char *pool, int64_t pool_size, int64_t max_idle_ms,
                  struct error *err)
{
    static const char sql[] =
        "UPDATE pods SET state = 'ready', pool = $2, deadline = now_plus_ms($4)"
        " WHERE id = $1 AND state = 'cleaning' AND (SELECT lock_and_count_pool($2)) < $3 RETURNING true";
    bool is_pooled = false;
    int r = store_ask(sql, SQL_PARAMS(id, pool, INT_TEXT(pool_size), INT_TEXT(max_idle_ms)),
                      &is_pooled, err);
    return r == 0 && !is_pooled ? error_text(err, -EDQUOT, "pool %s has no room", pool) : r;
}

int pod_delete(const char *id, struct error *err)
{
    static const char sql[] =
        "WITH gone AS (DELETE FROM pods WHERE id = $1 AND state = 'doomed' RETURNING *),"
        " unbased AS (DELETE FROM checkpoint_bases"
        "  WHERE sandbox_id IN (SELECT id FROM gone WHERE template_build IS NOT NULL))"
        " SELECT pool IS NOT NULL FROM gone";
    bool was_pooled = false;
    int r = store_ask(sql, SQL_PARAMS(id), &was_pooled, err);
    if (was_pooled)
        notice_send(NOTICE_POOL_SHRANK, "");
    return r;
}
