#include "store/sandbox.h"

#include "store/internal.h"
#include "store/notice.h"

/* In the order of read_sandbox(). */
#define COLUMNS                                                                                         \
    "id, org_id, owner_id, session_id, state, revision, cpu_millis, memory_bytes, disk_bytes,"          \
    " isolation, image, metadata, is_private, idle_timeout_seconds, " SQL_MS("created_at") ", " SQL_MS( \
        "expires_at") ", " SQL_MS("review_at") ", startup_metrics, pod_id, pod_address, epoch,"         \
                                               " end_reason, end_detail"

/* Claims the pod $8 for the sandbox $7 under the epoch $9, if `condition` holds. */
#define SQL_CLAIM_POD(condition)                                                                          \
    " pod AS (UPDATE pods SET state = 'claimed', pool = NULL, deadline = NULL, epoch = $9, address = $10" \
    "  WHERE id = $8 AND state IN ('starting', 'ready') AND epoch < $9 AND " condition                    \
    " RETURNING id),"                                                                                     \
    " placed AS (INSERT INTO placements (pod_id, epoch, sandbox_id) SELECT id, $9, $7 FROM pod),"

/* The parameters $7 to $14 of both ways to start running. */
#define PLACEMENT_PARAMS(sandbox)                                                                  \
    (sandbox)->id, (sandbox)->pod.id, INT_TEXT((sandbox)->pod.epoch), (sandbox)->pod.address,      \
        INT_TEXT((sandbox)->created_at), INT_TEXT((sandbox)->expires_at),                          \
        INT_TEXT((sandbox)->review_at), (sandbox)->startup_metrics

static const char *const state_names[] = {
    [SANDBOX_CREATING] = "creating",
    [SANDBOX_RUNNING] = "running",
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
    const char **strings[] = {
        &copy.id,          &copy.org_id,          &copy.owner_id,
        &copy.session_id,  &copy.spec.isolation,  &copy.spec.image,
        &copy.metadata,    &copy.startup_metrics, &copy.pod.id,
        &copy.pod.address, &copy.end_reason,      &copy.end_detail,
    };
    for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
        *strings[i] = arena_strdup(arena, *strings[i]);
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
}

static int query_sandboxes(struct arena *arena, const char *sql, struct sql_params params,
                           struct sandbox_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    ret->count = PQntuples(rows);
    ret->items = arena_alloc(arena, ret->count * sizeof *ret->items);
    for (size_t i = 0; i < ret->count; i++)
        read_sandbox(&(struct row){rows, (int)i}, &ret->items[i]);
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

#define FILTERED_SANDBOXES                                                                         \
    " FROM sandboxes WHERE org_id = $1 AND ended_at IS NULL"                                       \
    " AND (state <> 'running' OR expires_at > now())"                                              \
    " AND (NOT is_private OR $2::text IS NULL OR owner_id = $2)"                                   \
    " AND ($3::text IS NULL OR state = $3) AND metadata @> $4"
#define FILTER_PARAMS(filter)                                                                      \
    (filter)->org_id, (filter)->user_id, (filter)->status, (filter)->metadata

int sandbox_list(struct arena *arena, const struct sandbox_filter *filter, struct sandbox_list *ret,
                 int64_t *ret_total, struct error *err)
{
    int r = query_sandboxes(
        arena,
        "SELECT " COLUMNS FILTERED_SANDBOXES
        " ORDER BY created_at DESC, id DESC LIMIT $5 OFFSET $6",
        SQL_PARAMS(FILTER_PARAMS(filter), INT_TEXT(filter->limit), INT_TEXT(filter->offset)), ret,
        err);
    if (r < 0)
        return r;

    const PGresult *rows;
    r = postgres_query(store.postgres, arena, "SELECT count(*)" FILTERED_SANDBOXES,
                       SQL_PARAMS(FILTER_PARAMS(filter)), &rows, err);
    if (r == 0)
        *ret_total = row_int(&(struct row){rows});
    return r;
}

int sandbox_list_due(struct arena *arena, int64_t time, int64_t limit, struct sandbox_list *ret,
                     struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS " FROM sandboxes WHERE ended_at IS NULL AND"
        " ((expires_at <= " SQL_TIME("$1") " AND state = 'running') OR review_at <= " SQL_TIME(
            "$1") ")"
                  " LIMIT $2";
    return query_sandboxes(arena, sql, SQL_PARAMS(INT_TEXT(time), INT_TEXT(limit)), ret, err);
}

static int pod_is_taken(const struct sandbox *sandbox, struct error *err)
{
    return error_text(err, -EBUSY, "pod %s is not free", sandbox->pod.id);
}

int sandbox_insert(const struct sandbox *sandbox, int64_t quota, const struct journal *journal,
                   int64_t *ret_in_use, struct error *err)
{
    static const char sql[] =
        "WITH quota AS MATERIALIZED (SELECT used, $15::bigint < 0 OR used < $15 AS has_room FROM ("
        "  SELECT CASE WHEN $15::bigint < 0 THEN 0 ELSE lock_and_count_sandboxes($16) END AS used) counted)," SQL_CLAIM_POD(
            "(SELECT has_room FROM quota)") " changed AS (INSERT INTO sandboxes (id, pod_id, epoch, pod_address, created_at, expires_at,"
                                            "   review_at, startup_metrics, org_id, owner_id, session_id, state, cpu_millis, memory_bytes,"
                                            "   disk_bytes, isolation, image, metadata, is_private, idle_timeout_seconds)"
                                            "  SELECT $7, $8, $9, $10, " SQL_TIME("$11") ", " SQL_TIME("$12") ", " SQL_TIME(
                                                "$13") ","
                                                       "   $14, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27"
                                                       "  FROM quota WHERE has_room AND ($8::text IS NULL OR EXISTS (SELECT FROM pod)) RETURNING id)," SQL_JOURNAL
                                                       "SELECT has_room, used, EXISTS (SELECT FROM changed) FROM quota";
    cleanup_arena struct arena arena = {0};
    const struct pod_spec *spec = &sandbox->spec;
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql,
                           SQL_PARAMS(JOURNAL_PARAMS(&arena, journal), PLACEMENT_PARAMS(sandbox),
                                      INT_TEXT(quota), sandbox->org_id, sandbox->owner_id,
                                      sandbox->session_id, sandbox_state_name(sandbox->state),
                                      INT_TEXT(spec->cpu_millis), INT_TEXT(spec->memory_bytes),
                                      INT_TEXT(spec->disk_bytes), spec->isolation, spec->image,
                                      sandbox->metadata, INT_TEXT(sandbox->is_private),
                                      INT_TEXT(sandbox->idle_timeout_seconds)),
                           &rows, err);
    if (r < 0)
        return r;

    struct row row = {rows};
    bool has_room = row_bool(&row);
    *ret_in_use = row_int(&row);
    if (!has_room)
        return error_text(err, -EDQUOT, "organization %s is at its quota", sandbox->org_id);
    return row_bool(&row) ? 0 : pod_is_taken(sandbox, err);
}

static int conclude_change(const struct sandbox *sandbox, bool has_changed, struct error *err)
{
    if (!has_changed)
        return error_text(err, -ESTALE, "sandbox %s changed in the meantime", sandbox->id);
    notice_send(NOTICE_SANDBOX_CHANGED, sandbox->id);
    return 0;
}

int sandbox_place(const struct sandbox *sandbox, const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH waiting AS MATERIALIZED (SELECT FROM sandboxes WHERE id = $7 AND state = 'creating' FOR UPDATE)," SQL_CLAIM_POD(
            "EXISTS (SELECT FROM waiting)") " changed AS (UPDATE sandboxes SET state = 'running', revision = revision + 1, pod_id = $8,"
                                            "   epoch = $9, pod_address = $10, created_at = " SQL_TIME("$11") ", expires_at = " SQL_TIME(
                                                "$12") ","
                                                       "   review_at = " SQL_TIME(
                                                           "$13") ", startup_metrics = $14"
                                                                  "  WHERE id = $7 AND EXISTS (SELECT FROM pod) RETURNING id),"
                                                                  " answered AS (UPDATE idempotency_keys SET response = $5::json"
                                                                  "  WHERE sandbox_id = $7 AND response IS NULL AND EXISTS (SELECT FROM changed))," SQL_JOURNAL
                                                                  "SELECT EXISTS (SELECT FROM waiting), EXISTS (SELECT FROM changed)";
    cleanup_arena struct arena arena = {0};
    struct journal keyless = {journal->event, {.response = journal->idempotency.response}};
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql,
                           SQL_PARAMS(JOURNAL_PARAMS(&arena, &keyless), PLACEMENT_PARAMS(sandbox)),
                           &rows, err);
    if (r < 0)
        return r;

    struct row row = {rows};
    bool was_waiting = row_bool(&row);
    bool has_changed = row_bool(&row);
    return was_waiting && !has_changed ? pod_is_taken(sandbox, err)
                                       : conclude_change(sandbox, has_changed, err);
}

static int change(const struct sandbox *sandbox, const char *sql, struct sql_params params,
                  struct error *err)
{
    bool has_changed = false;
    return store_ask(sql, params, &has_changed, err) ?: conclude_change(sandbox, has_changed, err);
}

int sandbox_set_expiry(const struct sandbox *sandbox, const struct journal *journal,
                       struct error *err)
{
    static const char sql[] =
        "WITH changed AS (UPDATE sandboxes SET revision = revision + 1, expires_at = " SQL_TIME(
            "$9") "  WHERE id = $7 AND revision = $8 RETURNING id)," SQL_JOURNAL
                  "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    return change(sandbox, sql,
                  SQL_PARAMS(JOURNAL_PARAMS(&arena, journal), sandbox->id,
                             INT_TEXT(sandbox->revision), INT_TEXT(sandbox->expires_at)),
                  err);
}

int sandbox_set_review(const struct sandbox *sandbox, int64_t review_at, struct error *err)
{
    return postgres_query(
        store.postgres, NULL,
        "UPDATE sandboxes SET review_at = " SQL_TIME("$3") " WHERE id = $1 AND revision = $2",
        SQL_PARAMS(sandbox->id, INT_TEXT(sandbox->revision), INT_TEXT(review_at)), NULL, err);
}

int sandbox_terminate(const struct sandbox *sandbox, const char *reason, const char *detail,
                      const struct journal *journal, struct error *err)
{
    /* A create that never finished gives its idempotency key back, so that a retry can use it. */
    static const char sql[] =
        "WITH changed AS (UPDATE sandboxes SET state = 'terminated', revision = revision + 1,"
        "   ended_at = now(), end_reason = $9, end_detail = $10"
        "  WHERE id = $7 AND revision = $8 AND ended_at IS NULL RETURNING pod_id, epoch),"
        " vacated AS (UPDATE placements SET ended_at = now()"
        "  WHERE (pod_id, epoch) = (SELECT pod_id, epoch FROM changed)),"
        " doomed AS (UPDATE pods SET state = 'doomed', deadline = now()"
        "  WHERE id = (SELECT pod_id FROM changed)),"
        " released AS (DELETE FROM idempotency_keys"
        "  WHERE sandbox_id = $7 AND response IS NULL AND EXISTS (SELECT FROM changed))," SQL_JOURNAL
        "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    return change(sandbox, sql,
                  SQL_PARAMS(JOURNAL_PARAMS(&arena, journal), sandbox->id,
                             INT_TEXT(sandbox->revision), reason, detail),
                  err);
}
