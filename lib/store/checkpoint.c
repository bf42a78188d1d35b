#include "store/checkpoint.h"

#include "store/internal.h"
#include "store/role.h"

/* In the order of read_checkpoint(). */
#define COLUMNS                                                                                    \
    "id, org_id, sandbox_id, creator_id, kind, name, description, metadata, unix_ms(created_at),"  \
    " size, file_count, stored_bytes, checksum, selection, notes, environment IS NOT NULL"
#define LISTED_COLUMNS COLUMNS ", NULL, NULL"

#define FILTERED                                                                                   \
    " FROM checkpoints WHERE org_id = $1 AND kind = 'user'"                                        \
    " AND ($2::text IS NULL OR sandbox_id = $2) AND ($4::text IS NULL OR name = $4)"               \
    " AND " SQL_MAY_SEE_SANDBOX("checkpoints.sandbox_id", "$3")

static void read_checkpoint(struct row *row, struct checkpoint *checkpoint)
{
    checkpoint->id = row_text(row);
    checkpoint->org_id = row_text(row);
    checkpoint->sandbox_id = row_text(row);
    checkpoint->creator_id = row_text(row);
    checkpoint->kind = row_text(row);
    checkpoint->name = row_text(row);
    checkpoint->description = row_text(row);
    checkpoint->metadata = row_text(row);
    checkpoint->created_at = row_int(row);
    checkpoint->size = row_int(row);
    checkpoint->file_count = row_int(row);
    checkpoint->stored_bytes = row_int(row);
    checkpoint->checksum = row_text(row);
    checkpoint->selection = row_text(row);
    checkpoint->notes = row_text(row);
    checkpoint->has_environment = row_bool(row);
    checkpoint->manifest = row_text(row);
    checkpoint->environment = row_text(row);
}

static int query(struct arena *arena, const char *sql, struct sql_params params,
                 struct checkpoint_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r != 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_checkpoint, ret);
    return 0;
}

int checkpoint_select(struct arena *arena, const char *org_id, const char *id,
                      struct checkpoint *ret, struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS ", encode(manifest, 'hex'), environment"
                              " FROM checkpoints WHERE id = $2 AND org_id = $1";
    struct checkpoint_list found;
    int r = query(arena, sql, SQL_PARAMS(org_id, id), &found, err);
    if (r != 0)
        return r;
    if (found.count == 0)
        return -ENOENT;
    *ret = found.items[0];
    return 0;
}

static int count(const struct checkpoint_filter *filter, int64_t *ret, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const PGresult *rows;
    int r = postgres_query(
        store.postgres, &arena, "SELECT count(*)" FILTERED,
        SQL_PARAMS(filter->org_id, filter->sandbox_id, filter->viewer_id, filter->name), &rows,
        err);
    if (r == 0)
        *ret = row_int(&(struct row){rows});
    return r;
}

int checkpoint_list(struct arena *arena, const struct checkpoint_filter *filter,
                    struct checkpoint_list *ret, int64_t *ret_total, struct error *err)
{
    static const char sql[] =
        "SELECT " LISTED_COLUMNS FILTERED " ORDER BY created_at DESC, id DESC LIMIT $5 OFFSET $6";
    int r = query(arena, sql,
                  SQL_PARAMS(filter->org_id, filter->sandbox_id, filter->viewer_id, filter->name,
                             INT_TEXT(filter->limit), INT_TEXT(filter->offset)),
                  ret, err);
    return r ?: count(filter, ret_total, err);
}

int checkpoint_list_due(struct arena *arena, struct checkpoint_list *ret, struct error *err)
{
    return query(arena,
                 "SELECT " LISTED_COLUMNS " FROM checkpoints WHERE review_at <= now() LIMIT 100",
                 SQL_NO_PARAMS, ret, err);
}

int checkpoint_count(const char *org_id, int64_t *ret, struct error *err)
{
    return count(&(struct checkpoint_filter){org_id}, ret, err);
}

/* Runs a statement whose one row says why it changed nothing, or is NULL. */
static int change(struct arena *arena, const char *sql, struct sql_params params, const char **ret,
                  struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r == 0)
        *ret = row_text(&(struct row){rows});
    return r;
}

/* For a journal that may be absent. */
#define WHETHER_NOTED " changed AS (SELECT FROM made WHERE $is_noted),"
#define NOTED_PARAMS(arena, journal)                                                               \
    {"is_noted", (journal) ? "t" : "f"}, JOURNAL_PARAMS(arena, (journal) ?: &no_journal)

static const struct journal no_journal = {.event.action = ""};

int checkpoint_insert(const struct checkpoint *checkpoint, struct checkpoint_uses uses,
                      int64_t limit, const struct journal *journal, struct error *err)
{
    /* The row is made by name, since a later release may add columns. */
    static const char sql[] =
        "WITH tried AS MATERIALIZED (SELECT add_checkpoint("
        "  jsonb_populate_record(NULL::checkpoints, jsonb_build_object('id', $id::text,"
        "   'org_id', $org_id::text, 'sandbox_id', $sandbox_id::text, 'kind', $kind::text,"
        "   'creator_id', $creator_id::text, 'name', $name::text, 'metadata', $metadata::jsonb,"
        "   'description', $description::text, 'created_at', from_unix_ms($created_at),"
        "   'review_at', CASE WHEN $kind <> 'user' THEN now() + interval '1 hour' END,"
        "   'size', $size::bigint, 'file_count', $file_count::bigint, 'checksum', $checksum::text,"
        "   'stored_bytes', $stored_bytes::bigint, 'selection', $selection::jsonb,"
        "   'notes', $notes::jsonb, 'manifest', '\\x' || $manifest, 'environment', $sealed::text)),"
        "  coalesce($uses, (SELECT jsonb_object_agg(pack_id, chunks::text) FROM checkpoint_uses"
        "   WHERE checkpoint_id = $original_id)), $most) AS refusal),"
        " made AS (SELECT FROM tried WHERE refusal IS NULL),"
        " based AS (INSERT INTO checkpoint_bases (sandbox_id, checkpoint_id)"
        "  SELECT $sandbox_id, $id FROM made WHERE $original_id IS NULL"
        "  ON CONFLICT (sandbox_id) DO UPDATE SET checkpoint_id = $id)," WHETHER_NOTED SQL_JOURNAL
        "SELECT refusal FROM tried";
    cleanup_arena struct arena arena = {0};
    struct sql_params params = SQL_NAMED(
        NOTED_PARAMS(&arena, journal), {"id", checkpoint->id}, {"org_id", checkpoint->org_id},
        {"sandbox_id", checkpoint->sandbox_id}, {"kind", checkpoint->kind},
        {"creator_id", checkpoint->creator_id}, {"name", checkpoint->name},
        {"metadata", checkpoint->metadata}, {"description", checkpoint->description},
        {"created_at", INT_TEXT(checkpoint->created_at)}, {"size", INT_TEXT(checkpoint->size)},
        {"file_count", INT_TEXT(checkpoint->file_count)}, {"checksum", checkpoint->checksum},
        {"stored_bytes", INT_TEXT(checkpoint->stored_bytes)}, {"selection", checkpoint->selection},
        {"notes", checkpoint->notes}, {"manifest", checkpoint->manifest},
        {"sealed", checkpoint->environment}, {"uses", uses.json}, {"original_id", uses.original_id},
        {"most", INT_TEXT(limit)});
    const char *refusal = NULL;
    int r = change(&arena, sql, params, &refusal, err);
    if (r < 0 || !refusal)
        return r;
    return error_text(err, streq(refusal, "quota") ? -EDQUOT : -ESTALE, "add checkpoint %s: %s",
                      checkpoint->id, refusal);
}

int checkpoint_set_base(const char *sandbox_id, const char *id, struct error *err)
{
    static const char sql[] = "INSERT INTO checkpoint_bases (sandbox_id, checkpoint_id)"
                              " SELECT $1, id FROM checkpoints WHERE id = $2 FOR KEY SHARE"
                              " ON CONFLICT (sandbox_id) DO UPDATE SET checkpoint_id = $2";
    return postgres_query(store.postgres, NULL, sql, SQL_PARAMS(sandbox_id, id), NULL, err);
}

int checkpoint_purge_bases(struct error *err)
{
    static const char sql[] =
        "DELETE FROM checkpoint_bases WHERE sandbox_id = ANY (ARRAY("
        "  SELECT sandbox_id FROM checkpoint_bases WHERE NOT coalesce("
        "   (SELECT ended_at IS NULL FROM sandboxes WHERE id = sandbox_id), false)"
        "  LIMIT 50000 FOR UPDATE SKIP LOCKED))";
    return postgres_query(store.postgres, NULL, sql, SQL_NO_PARAMS, NULL, err);
}

int checkpoint_delete(const char *org_id, const char *id, const struct journal *journal,
                      struct error *err)
{
    static const char sql[] =
        "WITH tried AS MATERIALIZED (SELECT delete_checkpoint($org_id, $id) AS refusal),"
        " made AS (SELECT FROM tried WHERE refusal IS NULL)," WHETHER_NOTED SQL_JOURNAL
        "SELECT refusal FROM tried";
    cleanup_arena struct arena arena = {0};
    const char *refusal = NULL;
    int r = change(&arena, sql,
                   SQL_NAMED(NOTED_PARAMS(&arena, journal), {"org_id", org_id}, {"id", id}),
                   &refusal, err);
    if (r < 0 || !refusal)
        return r;
    return error_text(err, streq(refusal, "held") ? -EBUSY : -ENOENT, "delete checkpoint %s: %s",
                      id, refusal);
}
