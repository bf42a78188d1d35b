#include "store/template.h"

#include "store/internal.h"

/* In the order of read_build() and read_template(). */
#define BUILD_COLUMNS(b)                                                                           \
    b ".id," b ".number," b ".started_by," b ".status," b ".recipe," b ".env," b                   \
      ".checkpoint_id," b ".steps_done," b ".log_size," b ".error_code," b                         \
      ".error_message, unix_ms(" b ".created_at), unix_ms(" b ".finished_at),"
/* clang-format off */
#define SELECT_TEMPLATES(ready_pods)                                                               \
    "SELECT t.id, t.org_id, t.name, t.revision, t.creator_id, t.description, t.pool_size,"         \
    "  t.pool_error, unix_ms(t.created_at), unix_ms(t.updated_at),"                                \
    BUILD_COLUMNS("latest") BUILD_COLUMNS("serving") ready_pods " FROM templates t"                \
    " JOIN LATERAL (SELECT * FROM template_builds WHERE template_id = t.id"                        \
    "  ORDER BY number DESC LIMIT 1) latest ON true"                                               \
    " LEFT JOIN LATERAL (SELECT * FROM template_builds WHERE template_id = t.id"                   \
    "  AND status = 'succeeded' ORDER BY number DESC LIMIT 1) serving ON true"
/* clang-format on */
#define READY_PODS                                                                                 \
    "CASE WHEN t.pool_size > 0 THEN (SELECT count(*) FROM pods"                                    \
    " WHERE pool IS NOT NULL AND state = 'ready' AND template_build = serving.id"                  \
    "  AND" SQL_IS_IN_TEMPLATE_POOL ") END"

static void read_build(struct row *row, struct template_build *build)
{
    build->id = row_text(row);
    build->number = row_int(row);
    build->started_by = row_text(row);
    build->status = row_text(row);
    build->recipe = row_text(row);
    build->env = row_text(row);
    build->checkpoint_id = row_text(row);
    build->steps_done = row_int(row);
    build->log_size = row_int(row);
    build->error_code = row_text(row);
    build->error_message = row_text(row);
    build->created_at = row_int(row);
    build->finished_at = row_int(row);
}

static void read_template(struct row *row, struct template_record *template)
{
    template->id = row_text(row);
    template->org_id = row_text(row);
    template->name = row_text(row);
    template->revision = row_int(row);
    template->creator_id = row_text(row);
    template->description = row_text(row);
    template->pool_size = row_int(row);
    template->pool_error = row_text(row);
    template->created_at = row_int(row);
    template->updated_at = row_int(row);
    read_build(row, &template->latest);
    read_build(row, &template->serving);
    template->ready_pods = row_int(row);
}

static int query_templates(struct arena *arena, const char *sql, struct sql_params params,
                           struct template_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_template, ret);
    return 0;
}

static int query_template(struct arena *arena, const char *sql, struct sql_params params,
                          struct template_record *ret, struct error *err)
{
    struct template_list found;
    int r = query_templates(arena, sql, params, &found, err);
    if (r != 0)
        return r;
    if (found.count == 0)
        return -ENOENT;
    *ret = found.items[0];
    return 0;
}

int template_load(struct arena *arena, const char *org_id, const char *name,
                  struct template_record *ret, struct error *err)
{
    static const char sql[] = SELECT_TEMPLATES(READY_PODS) " WHERE t.org_id = $1 AND t.name = $2";
    return query_template(arena, sql, SQL_PARAMS(org_id, name), ret, err);
}

int template_load_for_use(struct arena *arena, const char *org_id, const char *name,
                          struct template_record *ret, struct error *err)
{
    static const char sql[] = SELECT_TEMPLATES("0") " WHERE t.org_id = $1 AND t.name = $2";
    return query_template(arena, sql, SQL_PARAMS(org_id, name), ret, err);
}

int template_list(struct arena *arena, const char *org_id, int64_t limit, int64_t offset,
                  struct template_list *ret, int64_t *ret_total, struct error *err)
{
    static const char sql[] = SELECT_TEMPLATES(
        READY_PODS) " WHERE t.org_id = $1 ORDER BY t.name COLLATE \"C\" LIMIT $2 OFFSET $3";
    const PGresult *rows;
    int r =
        query_templates(arena, sql, SQL_PARAMS(org_id, INT_TEXT(limit), INT_TEXT(offset)), ret, err)
            ?: postgres_query(store.postgres, arena,
                              "SELECT count(*) FROM templates WHERE org_id = $1",
                              SQL_PARAMS(org_id), &rows, err);
    if (r == 0)
        *ret_total = row_int(&(struct row){rows});
    return r;
}

int template_list_pooled(struct arena *arena, struct template_list *ret, struct error *err)
{
    static const char sql[] = SELECT_TEMPLATES(
        READY_PODS) " JOIN organizations o ON o.id = t.org_id"
                    " WHERE t.pool_size > 0 AND serving.id IS NOT NULL AND o.suspended_at IS NULL"
                    " ORDER BY t.created_at, t.id";
    return query_templates(arena, sql, SQL_NO_PARAMS, ret, err);
}

static int has_changed_meanwhile(const struct template_record *template, struct error *err)
{
    return error_text(err, -ESTALE, "template %s changed in the meantime", template->name);
}

int template_store(const struct template_record *template, struct new_job *job,
                   struct template_limits limits, const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH room AS MATERIALIZED (SELECT $revision::bigint >= 0 OR count < $most AS has_room,"
        "   pods + $pool_size::bigint <= $most_pods"
        "    OR $pool_size <= coalesce((SELECT pool_size FROM templates WHERE id = $id), 0) AS has_pods"
        "  FROM lock_and_measure_templates($org_id, $id)),"
        " inserted AS (INSERT INTO templates"
        "   (id, org_id, name, creator_id, description, pool_size, created_at, updated_at)"
        "  SELECT $id, $org_id, $name, $creator_id, $description, $pool_size, from_unix_ms($now),"
        "   from_unix_ms($now) FROM room WHERE $revision < 0 AND has_room AND has_pods"
        "  ON CONFLICT DO NOTHING RETURNING id),"
        " updated AS (UPDATE templates SET revision = revision + 1, description = $description,"
        "   pool_size = $pool_size, pool_error = NULL, updated_at = from_unix_ms($now)"
        "  FROM room WHERE id = $id AND revision = $revision AND has_pods RETURNING id),"
        " changed AS (TABLE inserted UNION ALL TABLE updated),"
        " dropped AS (DELETE FROM template_builds WHERE template_id IN (TABLE updated)"
        "  AND status <> 'succeeded' AND $job_id::text IS NOT NULL),"
        " built AS (INSERT INTO template_builds"
        "   (id, template_id, number, job_id, started_by, status, recipe, env, created_at)"
        "  SELECT $build_id, id, $number, $job_id, $started_by, 'queued', $recipe, $env,"
        "   from_unix_ms($now) FROM changed WHERE $job_id IS NOT NULL)," SQL_ENQUEUE "," SQL_JOURNAL
        "SELECT has_room, has_pods, EXISTS (SELECT FROM changed) FROM room";
    cleanup_arena struct arena arena = {0};
    const struct template_build *build = &template->latest;
    struct sql_params params = SQL_NAMED(
        JOURNAL_PARAMS(&arena, journal), ENQUEUE_PARAMS(&arena, job), {"id", template->id},
        {"org_id", template->org_id}, {"name", template->name},
        {"revision", INT_TEXT(template->revision)}, {"creator_id", template->creator_id},
        {"description", template->description}, {"pool_size", INT_TEXT(template->pool_size)},
        {"now", INT_TEXT(template->updated_at)}, {"most", INT_TEXT(limits.most_templates)},
        {"most_pods", INT_TEXT(limits.most_pods)}, {"job_id", job ? job_identify(job) : NULL},
        {"build_id", build->id}, {"number", INT_TEXT(build->number)},
        {"started_by", build->started_by}, {"recipe", build->recipe}, {"env", build->env});
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql, params, &rows, err);
    if (r < 0)
        return r;

    struct row row = {rows};
    if (!row_bool(&row))
        return error_text(err, -EDQUOT, "organization %s has too many templates", template->org_id);
    if (!row_bool(&row))
        return error_text(err, -ENOSPC, "organization %s pools too many pods", template->org_id);
    if (!row_bool(&row))
        return has_changed_meanwhile(template, err);
    if (job)
        job_announce();
    return 0;
}

int template_delete(const struct template_record *template, const struct journal *journal,
                    struct error *err)
{
    static const char sql[] = "WITH changed AS (DELETE FROM templates"
                              "  WHERE id = $id AND revision = $revision RETURNING id)," SQL_JOURNAL
                              "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    bool has_changed = false;
    int r = store_ask(sql,
                      SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", template->id},
                                {"revision", INT_TEXT(template->revision)}),
                      &has_changed, err);
    if (has_changed)
        job_announce();
    return r == 0 && !has_changed ? has_changed_meanwhile(template, err) : r;
}

int template_set_pool_error(const char *id, const char *message, struct error *err)
{
    return postgres_query(store.postgres, NULL,
                          "UPDATE templates SET pool_error = $2 WHERE id = $1 AND pool_size > 0",
                          SQL_PARAMS(id, message), NULL, err);
}

int template_end_build(const struct template_build *build, const struct journal *journal,
                       struct error *err)
{
    /* Like every change, it locks the template, then its builds, then their jobs. */
    static const char sql[] =
        "WITH locked AS MATERIALIZED (SELECT id FROM templates"
        "  WHERE id = (SELECT template_id FROM template_builds WHERE id = $id) FOR NO KEY UPDATE),"
        " changed AS (UPDATE template_builds SET status = $status, checkpoint_id = $checkpoint_id,"
        "   error_code = $error_code, error_message = $error_message, finished_at = now()"
        "  WHERE id = $id AND finished_at IS NULL AND template_id IN (TABLE locked)"
        "  RETURNING template_id, number, status),"
        " replaced AS (DELETE FROM template_builds old USING changed"
        "  WHERE changed.status = 'succeeded' AND old.template_id = changed.template_id"
        "   AND old.number < changed.number)," SQL_JOURNAL "SELECT FROM changed";
    cleanup_arena struct arena arena = {0};
    struct sql_params params =
        SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", build->id}, {"status", build->status},
                  {"checkpoint_id", build->checkpoint_id}, {"error_code", build->error_code},
                  {"error_message", build->error_message});
    return postgres_query(store.postgres, NULL, sql, params, NULL, err);
}
