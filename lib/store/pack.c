#include "store/pack.h"

#include "store/internal.h"

#define COLUMNS(used)                                                                              \
    "SELECT pack.id, pack.org_id, blob, pack.size, encode(contents, 'hex'), " used ", pack.xmin"
#define USED_PACKS                                                                                 \
    COLUMNS("chunks") " FROM checkpoint_uses JOIN checkpoint_packs pack ON pack.id = pack_id"
#define PACKS_WITH_USES                                                                            \
    COLUMNS("(SELECT bit_or(chunks) FROM checkpoint_uses WHERE pack_id = pack.id)")                \
    " FROM checkpoint_packs pack"

static void read_pack(struct row *row, struct pack *pack)
{
    pack->id = row_int(row);
    pack->org_id = row_text(row);
    pack->blob = row_text(row);
    pack->size = row_int(row);
    pack->contents = row_text(row);
    pack->used = row_text(row);
    pack->version = row_text(row);
}

static int query(struct arena *arena, const char *sql, struct sql_params params,
                 struct pack_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r != 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_pack, ret);
    return 0;
}

static int execute(const char *sql, struct sql_params params, struct error *err)
{
    return postgres_query(store.postgres, NULL, sql, params, NULL, err);
}

int pack_list_of_checkpoint(struct arena *arena, const char *checkpoint_id, struct pack_list *ret,
                            struct error *err)
{
    return query(arena, USED_PACKS " WHERE checkpoint_id = $1", SQL_PARAMS(checkpoint_id), ret,
                 err);
}

int pack_list_of_base(struct arena *arena, const char *sandbox_id, struct pack_list *ret,
                      struct error *err)
{
    /* A pod of a template's pool was given its files under its own id. */
    static const char sql[] =
        USED_PACKS " WHERE NOT is_damaged AND checkpoint_id ="
                   " (SELECT checkpoint_id FROM checkpoint_bases"
                   "  WHERE sandbox_id IN ($1, (SELECT pod_id FROM sandboxes WHERE id = $1))"
                   "  ORDER BY sandbox_id = $1 DESC LIMIT 1)";
    return query(arena, sql, SQL_PARAMS(sandbox_id), ret, err);
}

int pack_list_of_blob(struct arena *arena, int64_t id, const char *blob, struct pack_list *ret,
                      struct error *err)
{
    return query(arena,
                 COLUMNS("present") " FROM checkpoint_packs pack WHERE id = $1 AND blob = $2",
                 SQL_PARAMS(INT_TEXT(id), blob), ret, err);
}

int pack_find_chunks(struct arena *arena, const char *org_id, const char *sandbox_id,
                     const char *hashes, struct pack_find **ret, size_t *ret_count,
                     struct error *err)
{
    /* The subqueries keep the plan to one probe of the index for each hash, whatever the
     * statistics say. A pack that is locked is passed over: the commit checks again. */
    static const char sql[] =
        "WITH asked AS MATERIALIZED (SELECT decode($3, 'hex') AS hashes),"
        " found AS MATERIALIZED (SELECT n, pack_id, ordinal, size"
        "  FROM asked, generate_series(0, length(hashes) / 32 - 1) n, LATERAL ("
        "   SELECT pack_id, ordinal, size FROM checkpoint_chunks"
        "   WHERE org_id = $1 AND hash = substring(hashes, n * 32 + 1, 32)"
        "    AND (SELECT NOT is_damaged AND coalesce(scope, $2) = $2"
        "     FROM checkpoint_packs WHERE id = pack_id)"
        "   ORDER BY pack_id LIMIT 1) chunk),"
        " pinned AS (UPDATE checkpoint_packs SET found_at = now() WHERE id = ANY (ARRAY("
        "  SELECT id FROM checkpoint_packs WHERE id = ANY (ARRAY(SELECT pack_id FROM found))"
        "   AND found_at < (SELECT started_at FROM checkpoint_leases WHERE name = $2)"
        "  FOR NO KEY UPDATE SKIP LOCKED)))"
        " SELECT * FROM found";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_PARAMS(org_id, sandbox_id, hashes),
                           &rows, err);
    if (r != 0)
        return r;
    *ret_count = PQntuples(rows);
    *ret = arena_alloc(arena, *ret_count * sizeof **ret);
    for (size_t i = 0; i < *ret_count; i++) {
        struct row row = {rows, (int)i};
        struct pack_find *find = &(*ret)[i];
        find->position = row_int(&row);
        find->pack_id = row_int(&row);
        find->ordinal = row_int(&row);
        find->size = row_int(&row);
    }
    return 0;
}

int pack_announce_blob(const char *org_id, const char *blob, struct error *err)
{
    return execute("INSERT INTO checkpoint_loose_blobs (org_id, blob) VALUES ($1, $2)",
                   SQL_PARAMS(org_id, blob), err);
}

int pack_insert(struct pack *pack, const char *scope, struct error *err)
{
    static const char sql[] =
        "WITH given AS MATERIALIZED (SELECT decode($contents, 'hex') AS contents),"
        " adopted AS (DELETE FROM checkpoint_loose_blobs WHERE blob = $blob AND NOT is_doomed"
        "  RETURNING blob),"
        " pack AS (INSERT INTO checkpoint_packs (org_id, scope, blob, size, contents, present)"
        "  SELECT $org_id, $scope, blob, $size, contents,"
        "   repeat('1', length(contents) / 44)::bit(1024) FROM adopted, given RETURNING id),"
        " listed AS (INSERT INTO checkpoint_chunks (org_id, hash, pack_id, ordinal, size)"
        "  SELECT $org_id, substring(contents, n * 44 + 1, 32), id, n,"
        "   ('x' || encode(substring(contents, n * 44 + 41, 4), 'hex'))::bit(32)::integer"
        "  FROM pack, given, generate_series(0, length(contents) / 44 - 1) n)"
        " SELECT id FROM pack";
    cleanup_arena struct arena arena = {0};
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql,
                           SQL_NAMED({"contents", pack->contents}, {"blob", pack->blob},
                                     {"org_id", pack->org_id}, {"scope", scope},
                                     {"size", INT_TEXT(pack->size)}),
                           &rows, err);
    if (r != 0)
        return r;
    if (PQntuples(rows) == 0)
        return error_text(err, -ESTALE, "the blob %s was collected", pack->blob);
    pack->id = row_int(&(struct row){rows});
    return 0;
}

int pack_mark_damaged(const struct pack *pack, struct error *err)
{
    return execute("UPDATE checkpoint_packs SET is_damaged = true WHERE id = $1 AND blob = $2",
                   SQL_PARAMS(INT_TEXT(pack->id), pack->blob), err);
}

int pack_list_untidy(struct arena *arena, int64_t after_id, int64_t grace_ms, struct pack_list *ret,
                     struct error *err)
{
    static const char sql[] = PACKS_WITH_USES
        " WHERE id = ANY (ARRAY(SELECT id FROM checkpoint_packs"
        "  WHERE untidy_since <= now_plus_ms(-$2::bigint) AND id > $1"
        "   AND found_at < checkpoint_horizon(org_id) ORDER BY id LIMIT 32)) ORDER BY id";
    return query(arena, sql, SQL_PARAMS(INT_TEXT(after_id), INT_TEXT(grace_ms)), ret, err);
}

int pack_mark_tidy(const struct pack *pack, struct error *err)
{
    return execute("UPDATE checkpoint_packs SET untidy_since = NULL WHERE id = $1 AND xmin = $2",
                   SQL_PARAMS(INT_TEXT(pack->id), pack->version), err);
}

int pack_shrink(const struct pack *pack, const struct pack *successor, bool *ret_is_done,
                struct error *err)
{
    static const char sql[] = "SELECT shrink_checkpoint_pack($1, $2, $3, $4::text::bit(1024), $5,"
                              " $6, decode($7, 'hex'))";
    successor = successor ?: &(const struct pack){0};
    return store_ask(sql,
                     SQL_PARAMS(pack->org_id, INT_TEXT(pack->id), pack->blob, pack->used ?: "0",
                                successor->blob, INT_TEXT(successor->size), successor->contents),
                     ret_is_done, err);
}

int pack_doom_blobs(struct arena *arena, int64_t grace_ms, const char ***ret, struct error *err)
{
    /* `since` is stamped before its commit, so work that began just after it may know the blob. */
    static const char sql[] =
        "UPDATE checkpoint_loose_blobs SET is_doomed = true WHERE blob = ANY (ARRAY("
        "  SELECT blob FROM checkpoint_loose_blobs"
        "  WHERE since < least(now(), checkpoint_horizon(org_id)) - $1::bigint * interval '1 ms'"
        "  LIMIT 100))"
        " RETURNING blob";
    return store_query_texts(arena, sql, SQL_PARAMS(INT_TEXT(grace_ms)), ret, err);
}

int pack_forget_blob(const char *blob, struct error *err)
{
    return execute("DELETE FROM checkpoint_loose_blobs WHERE blob = $1", SQL_PARAMS(blob), err);
}
