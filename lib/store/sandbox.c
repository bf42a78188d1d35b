#include "store/sandbox.h"

#include "store/metering.h"
#include "store/notice.h"
#include "store/role.h"
#include "store/sandbox_internal.h"
#include "store/sandbox_search.h"

/* In the order of read_sandbox(). */
#define COLUMNS                                                                                    \
    "id, org_id, owner_id, session_id, state, revision, cpu_millis, memory_bytes, disk_bytes,"     \
    " isolation, image, metadata, is_private, idle_timeout_seconds, unix_ms(created_at),"          \
    " unix_ms(expires_at), unix_ms(review_at), startup_metrics, pod_id, pod_address, epoch,"       \
    " end_reason, end_detail, writable_paths, gpu_count, gpu_type, roles, egress, template,"       \
    " timeout_seconds, pauses_on_expiry, turn, unix_ms(settle_by), pause_phase, pause_error,"      \
    " unix_ms(paused_at), unix_ms(resumed_at), checkpoint_id, max_cost_cents,"                     \
    " max_runtime_seconds, unix_ms(ended_at)"

/* A later release may add states that hold no pod, which this one must leave alone. */
#define HOLDS_SLOT "state IN ('creating', 'running')"

static const char *const state_names[] = {
    [SANDBOX_CREATING] = "creating",
    [SANDBOX_RUNNING] = "running",
    [SANDBOX_PAUSED] = "paused",
    [SANDBOX_TERMINATED] = "terminated",
};

const char *sandbox_state_name(enum sandbox_state state)
{
    return state_names[state];
}

/* To this release, a later one's state is one in which the sandbox exists but does not run. */
static enum sandbox_state state_named(const char *name)
{
    for (size_t state = 0; state < ARRAY_SIZE(state_names); state++)
        if (streq(name, state_names[state]))
            return state;
    return SANDBOX_CREATING;
}

struct sandbox sandbox_copy(struct arena *arena, const struct sandbox *sandbox)
{
    struct sandbox copy = *sandbox;
    arena_adopt(arena, &copy.id, &copy.org_id, &copy.owner_id, &copy.session_id,
                &copy.spec.isolation, &copy.spec.image, &copy.metadata, &copy.startup_metrics,
                &copy.pod.id, &copy.pod.address, &copy.end_reason, &copy.end_detail,
                &copy.spec.writable_paths, &copy.spec.gpu.type, &copy.roles, &copy.egress,
                &copy.template, &copy.pause_error, &copy.checkpoint_id);
    return copy;
}

static void read_sandbox(struct row *row, struct sandbox *sandbox)
{
    sandbox->id = row_text(row);
    sandbox->org_id = row_text(row);
    sandbox->owner_id = row_text(row);
    sandbox->session_id = row_text(row);
    sandbox->state = state_named(row_text(row));
    sandbox->revision = row_int(row);
    sandbox->spec.cpu_millis = row_int(row);
    sandbox->spec.memory_bytes = row_int(row);
    sandbox->spec.disk_bytes = row_int(row);
    sandbox->spec.isolation = row_text(row);
    sandbox->spec.image = row_text(row);
    sandbox->metadata = row_text(row);
    sandbox->is_private = row_bool(row);
    sandbox->idle_timeout_seconds = row_int(row);
    sandbox->created_at = row_int(row);
    sandbox->expires_at = row_int(row);
    sandbox->review_at = row_int(row);
    sandbox->startup_metrics = row_text(row);
    sandbox->pod.id = row_text(row);
    sandbox->pod.address = row_text(row);
    sandbox->pod.epoch = row_int(row);
    sandbox->end_reason = row_text(row);
    sandbox->end_detail = row_text(row);
    sandbox->spec.writable_paths = row_text(row);
    sandbox->spec.gpu.count = row_int(row);
    sandbox->spec.gpu.type = row_text(row);
    sandbox->roles = row_text(row);
    sandbox->egress = row_text(row);
    sandbox->template = row_text(row);
    sandbox->timeout_seconds = row_int(row);
    sandbox->pauses_on_expiry = row_bool(row);
    sandbox->turn = row_int(row);
    sandbox->settle_by = row_int(row);
    const char *phase = row_text(row);
    sandbox->pause_phase = !phase                   ? PAUSE_NONE
                           : streq(phase, "saving") ? PAUSE_SAVING
                                                    : PAUSE_UNDOING;
    sandbox->pause_error = row_text(row);
    sandbox->paused_at = row_int(row);
    sandbox->resumed_at = row_int(row);
    sandbox->checkpoint_id = row_text(row);
    sandbox->budget.max_cost_cents = row_int(row);
    sandbox->budget.max_runtime_seconds = row_int(row);
    sandbox->ended_at = row_int(row);
}

static int query_sandboxes(struct arena *arena, const char *sql, struct sql_params params,
                           struct sandbox_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_sandbox, ret);
    return 0;
}

int sandbox_load(struct arena *arena, const char *id, struct sandbox *ret, struct error *err)
{
    struct sandbox_list found;
    int r = query_sandboxes(arena, "SELECT " COLUMNS " FROM sandboxes WHERE id = $1",
                            SQL_PARAMS(id), &found, err);
    if (r != 0)
        return r;
    if (found.count == 0)
        return -ENOENT;
    *ret = found.items[0];
    return 0;
}

#define IS_ALLOWED "CASE WHEN $5 THEN " SQL_IS_OWNER("$2") " ELSE " SQL_IS_VIEWER("$2") " END"
#define CURSOR "(SELECT created_at, id FROM sandboxes WHERE id = $9 AND org_id = $1)"
#define FOUND_SANDBOXES                                                                            \
    " FROM sandboxes WHERE org_id = $1 AND ended_at IS NULL AND" SQL_IS_UNEXPIRED                  \
    " AND (" HOLDS_SLOT " OR state = 'paused' AND ($3::text = state OR $6))"                       \
    " AND " IS_ALLOWED " AND ($3 IS NULL OR state = $3) AND metadata @> $4"                        \
    " AND ($7::text IS NULL OR coalesce(template, '') = $7) AND unix_ms(created_at) >= $8"         \
    " AND ($9::text IS NULL OR CASE WHEN $10 THEN (created_at, id) > " CURSOR                      \
    "  ELSE (created_at, id) < " CURSOR " END)"
#define SEARCH_PARAMS(search, filter)                                                              \
    (filter)->org_id, (filter)->user_id, (filter)->status, (filter)->metadata,                     \
        INT_TEXT((filter)->must_own), INT_TEXT((filter)->includes_paused), (search)->template,     \
        INT_TEXT((search)->created_from), (search)->after_id, INT_TEXT((search)->is_oldest_first)
#define PAGE_IN(order)                                                                             \
    "SELECT " COLUMNS FOUND_SANDBOXES " ORDER BY created_at " order ", id " order                  \
    " LIMIT $11 OFFSET $12"

int sandbox_search(struct arena *arena, const struct sandbox_search *search,
                   struct sandbox_list *ret, int64_t *ret_total, struct error *err)
{
    const struct sandbox_filter *filter = &search->filter;
    int r = query_sandboxes(arena, search->is_oldest_first ? PAGE_IN("ASC") : PAGE_IN("DESC"),
                            SQL_PARAMS(SEARCH_PARAMS(search, filter), INT_TEXT(filter->limit),
                                       INT_TEXT(filter->offset)),
                            ret, err);
    if (r < 0)
        return r;

    const PGresult *rows;
    r = postgres_query(store.postgres, arena, "SELECT count(*)" FOUND_SANDBOXES,
                       SQL_PARAMS(SEARCH_PARAMS(search, filter)), &rows, err);
    if (r == 0)
        *ret_total = row_int(&(struct row){rows});
    return r;
}

int sandbox_list(struct arena *arena, const struct sandbox_filter *filter, struct sandbox_list *ret,
                 int64_t *ret_total, struct error *err)
{
    return sandbox_search(arena, &(struct sandbox_search){*filter}, ret, ret_total, err);
}

int sandbox_list_due(struct arena *arena, int64_t time, int64_t limit, struct sandbox_list *ret,
                     struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS
        " FROM sandboxes WHERE ended_at IS NULL AND (settle_by <= from_unix_ms($1)"
        " OR settle_by IS NULL AND (expires_at <= from_unix_ms($1) AND state = 'running'"
        "  OR expires_at <= now() AND state = 'paused'"
        "  OR review_at <= from_unix_ms($1) AND " HOLDS_SLOT ")) LIMIT $2";
    return query_sandboxes(arena, sql, SQL_PARAMS(INT_TEXT(time), INT_TEXT(limit)), ret, err);
}

int sandbox_list_over_budget(struct arena *arena, int64_t limit, struct sandbox_list *ret,
                             struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS " FROM sandboxes WHERE ended_at IS NULL AND state = 'running'"
        " AND CASE WHEN coalesce(max_cost_cents, max_runtime_seconds) IS NOT NULL THEN"
        "  (SELECT sum(cost_micros) >= max_cost_cents * $2::bigint"
        "    OR sum(quantity) FILTER (WHERE dimension = 'cpu') / cpu_millis / 1000"
        "     >= max_runtime_seconds"
        "   FROM usage_of_sandbox(id) WHERE dimension IN ('cpu', 'memory')) END LIMIT $1";
    return query_sandboxes(arena, sql, SQL_PARAMS(INT_TEXT(limit), INT_TEXT(MICROS_PER_CENT)), ret,
                           err);
}

int sandbox_conclude_change(const struct sandbox *sandbox, bool has_changed, struct error *err)
{
    if (!has_changed)
        return error_text(err, -ESTALE, "sandbox %s changed in the meantime", sandbox->id);
    notice_send(NOTICE_SANDBOX_CHANGED, sandbox->id);
    return 0;
}

int sandbox_change(const struct sandbox *sandbox, const char *sql, struct sql_params params,
                   struct error *err)
{
    bool has_changed = false;
    return store_ask(sql, params, &has_changed, err)
               ?: sandbox_conclude_change(sandbox, has_changed, err);
}

int sandbox_set_expiry(const struct sandbox *sandbox, const struct journal *journal,
                       struct error *err)
{
    static const char sql[] =
        "WITH changed AS (UPDATE sandboxes"
        "  SET revision = revision + 1, expires_at = from_unix_ms($expires_at)"
        "  WHERE id = $id AND revision = $revision RETURNING id)," SQL_JOURNAL
        "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    return sandbox_change(sandbox, sql,
                          SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", sandbox->id},
                                    {"revision", INT_TEXT(sandbox->revision)},
                                    {"expires_at", INT_TEXT(sandbox->expires_at)}),
                          err);
}

int sandbox_set_review(const struct sandbox *sandbox, int64_t review_at, struct error *err)
{
    return postgres_query(
        store.postgres, NULL,
        "UPDATE sandboxes SET review_at = from_unix_ms($3) WHERE id = $1 AND revision = $2",
        SQL_PARAMS(sandbox->id, INT_TEXT(sandbox->revision), INT_TEXT(review_at)), NULL, err);
}

int sandbox_terminate(const struct sandbox *sandbox, const char *reason, const char *detail,
                      const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (UPDATE sandboxes SET state = 'terminated', revision = revision + 1,"
        "   ended_at = now(), end_reason = $reason, end_detail = $detail, checkpoint_id = NULL,"
        "   spent_ids = NULL"
        "  WHERE id = $id AND revision = $revision AND ended_at IS NULL RETURNING pod_id, epoch)," SQL_VACATE(
            "changed") SQL_RELEASE_KEY SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    return sandbox_change(sandbox, sql,
                          SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", sandbox->id},
                                    {"revision", INT_TEXT(sandbox->revision)}, {"reason", reason},
                                    {"detail", detail}),
                          err);
}
