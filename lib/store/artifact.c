#include "store/artifact.h"

#include "store/internal.h"
#include "store/loose_blob.h"
#include "store/role.h"

/* clang-format off */
#define LABEL_NAMES "id, org_id, sandbox_id, path, content_type, metadata, created_at, expires_at"
#define LABEL_VALUES                                                                \
    "$id, $org_id, $sandbox_id, $path, $content_type, $metadata,"                   \
    " from_unix_ms($created_at), from_unix_ms(nullif($expires_at::bigint, 0))"
#define LABEL_PARAMS(label)                                                         \
    {"id", (label)->id}, {"org_id", (label)->org_id},                               \
    {"sandbox_id", (label)->sandbox_id}, {"path", (label)->path},                   \
    {"content_type", (label)->content_type}, {"metadata", (label)->metadata},       \
    {"created_at", INT_TEXT((label)->created_at)},                                  \
    {"expires_at", INT_TEXT((label)->expires_at)}
#define BYTES_PARAMS(bytes)                                                         \
    {"blob_key", (bytes)->key}, {"size", INT_TEXT((bytes)->size)}, {"checksum", (bytes)->checksum}

/* In the order of read_label() and read_artifacts(). */
#define LABEL_COLUMNS                                                               \
    "id, org_id, sandbox_id, path, content_type, metadata, unix_ms(created_at), unix_ms(expires_at)"
#define COLUMNS                                                                     \
    LABEL_COLUMNS ", key, size, checksum, link_secret,"                             \
    " (SELECT suspended_at IS NOT NULL FROM organizations WHERE organizations.id = org_id)"

#define IS_LIVE "(expires_at IS NULL OR expires_at > now())"
#define FILTERED                                                                    \
    " FROM artifacts WHERE org_id = $1 AND " IS_LIVE                                \
    " AND " SQL_MAY_SEE_SANDBOX("artifacts.sandbox_id", "$2")                       \
    " AND ($3::text IS NULL OR sandbox_id = $3) AND metadata @> $4"
#define FILTER_PARAMS(filter)                                                       \
    (filter)->org_id, (filter)->viewer, (filter)->sandbox_id, (filter)->metadata
/* clang-format on */

static void read_label(struct row *row, struct artifact_label *label)
{
    label->id = row_text(row);
    label->org_id = row_text(row);
    label->sandbox_id = row_text(row);
    label->path = row_text(row);
    label->content_type = row_text(row);
    label->metadata = row_text(row);
    label->created_at = row_int(row);
    label->expires_at = row_int(row);
}

static void read_bytes(struct row *row, struct stored_bytes *bytes)
{
    bytes->key = row_text(row);
    bytes->size = row_int(row);
    bytes->checksum = row_text(row);
}

static void read_row(struct row *row, struct artifact *artifact)
{
    read_label(row, &artifact->label);
    read_bytes(row, &artifact->bytes);
    artifact->link_secret = row_text(row);
    artifact->is_withheld = row_bool(row);
}

static int read_artifacts(struct arena *arena, const char *sql, struct sql_params params,
                          struct artifact_list *ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_row, ret);
    return 0;
}

static int read_artifact(struct arena *arena, const char *sql, const char *id, struct artifact *ret,
                         struct error *err)
{
    struct artifact_list found = {0};
    int r = read_artifacts(arena, sql, SQL_PARAMS(id), &found, err);
    if (found.count == 0)
        return r ?: -ENOENT;
    *ret = found.items[0];
    return 0;
}

int artifact_load(struct arena *arena, const char *id, struct artifact *ret, struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS " FROM artifacts WHERE id = $1 AND " IS_LIVE;
    return read_artifact(arena, sql, id, ret, err);
}

int artifact_load_completed(struct arena *arena, const char *upload_id, struct artifact *ret,
                            struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS " FROM artifacts WHERE upload_id = $1 AND " IS_LIVE;
    return read_artifact(arena, sql, upload_id, ret, err);
}

int artifact_list(struct arena *arena, const struct artifact_filter *filter,
                  struct artifact_list *ret, int64_t *ret_total, struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS FILTERED " ORDER BY created_at DESC, id DESC LIMIT $5 OFFSET $6";
    int r = read_artifacts(
        arena, sql,
        SQL_PARAMS(FILTER_PARAMS(filter), INT_TEXT(filter->limit), INT_TEXT(filter->offset)), ret,
        err);
    if (r < 0)
        return r;
    const PGresult *rows;
    r = postgres_query(store.postgres, arena, "SELECT count(*)" FILTERED,
                       SQL_PARAMS(FILTER_PARAMS(filter)), &rows, err);
    if (r == 0)
        *ret_total = row_int(&(struct row){rows});
    return r;
}

static int refuse_late(struct error *err)
{
    return error_text(err, -ETIME, "its blob was given up before it was committed");
}

int artifact_insert(const struct artifact *artifact, const struct artifact_upload *upload,
                    const struct journal *journal, struct error *err)
{
    /* clang-format off */
    static const char sql[] =
        "WITH verdict AS MATERIALIZED (SELECT $upload_id::text IS NULL OR EXISTS ("
        "  SELECT FROM artifact_uploads WHERE id = $upload_id AND revision = $revision FOR UPDATE)"
        "  AS is_as_seen),"
        SQL_TAKE_BLOB("(SELECT is_as_seen FROM verdict)")
        " ended AS (DELETE FROM artifact_uploads WHERE id = $upload_id"
        "  AND EXISTS (SELECT FROM taken)),"
        " changed AS (INSERT INTO artifacts (" LABEL_NAMES ", key, size, checksum, link_secret,"
        "  upload_id) SELECT " LABEL_VALUES ", key, $size, $checksum, $link_secret, $upload_id"
        "  FROM taken RETURNING id),"
        SQL_JOURNAL "SELECT is_as_seen, EXISTS (SELECT FROM changed) FROM verdict";
    /* clang-format on */
    cleanup_arena struct arena arena = {0};
    struct sql_params params =
        SQL_NAMED(JOURNAL_PARAMS(&arena, journal), LABEL_PARAMS(&artifact->label),
                  BYTES_PARAMS(&artifact->bytes), {"link_secret", artifact->link_secret},
                  {"upload_id", upload ? upload->label.id : NULL},
                  {"revision", INT_TEXT(upload ? upload->revision : 0)});
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    struct row row = {rows};
    if (!row_bool(&row))
        return error_text(err, -ESTALE, "its upload has changed");
    return row_bool(&row) ? 0 : refuse_late(err);
}

static int delete_row(const char *sql, const char *id, const struct journal *journal,
                      struct error *err)
{
    cleanup_arena struct arena arena = {0};
    bool was_there = false;
    int r = store_ask(sql, SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", id}), &was_there, err);
    return r == 0 && !was_there ? -ENOENT : r;
}

int artifact_delete(const char *id, const struct journal *journal, struct error *err)
{
    return delete_row(
        "WITH changed AS (DELETE FROM artifacts WHERE id = $id RETURNING id)," SQL_JOURNAL
        "SELECT true FROM changed",
        id, journal, err);
}

int artifact_purge(struct arena *arena, struct artifact_list *ret, struct error *err)
{
    static const char sql[] = "DELETE FROM artifacts WHERE id IN (SELECT id FROM artifacts"
                              " WHERE expires_at <= now() LIMIT 200) RETURNING " COLUMNS;
    return read_artifacts(arena, sql, SQL_NO_PARAMS, ret, err);
}

int upload_insert(const struct artifact_upload *upload, int64_t limit,
                  const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO artifact_uploads (" LABEL_NAMES ", lifetime_seconds)"
        "  SELECT " LABEL_VALUES ", $lifetime WHERE lock_and_count_uploads($org_id) < $most"
        "  RETURNING id)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    bool had_room = false;
    int r = store_ask(sql,
                      SQL_NAMED(JOURNAL_PARAMS(&arena, journal), LABEL_PARAMS(&upload->label),
                                {"lifetime", INT_TEXT(upload->lifetime_seconds)},
                                {"most", INT_TEXT(limit)}),
                      &had_room, err);
    return r == 0 && !had_room ? error_text(err, -EDQUOT, "too many uploads are open") : r;
}

int upload_load(struct arena *arena, const char *id, struct artifact_upload *ret, struct error *err)
{
    /* The revision is read first, so that it is never newer than the parts. */
    static const char sql[] = "SELECT " LABEL_COLUMNS ", lifetime_seconds, revision"
                              " FROM artifact_uploads WHERE id = $1 AND " IS_LIVE;
    static const char parts_sql[] = "SELECT number, key, size, checksum FROM artifact_parts"
                                    " WHERE upload_id = $1 ORDER BY number";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_PARAMS(id), &rows, err);
    if (r != 0 || PQntuples(rows) == 0)
        return r ?: -ENOENT;
    struct row row = {rows};
    read_label(&row, &ret->label);
    ret->lifetime_seconds = row_int(&row);
    ret->revision = row_int(&row);

    if ((r = postgres_query(store.postgres, arena, parts_sql, SQL_PARAMS(id), &rows, err)) < 0)
        return r;
    ret->part_count = PQntuples(rows);
    ret->parts = arena_alloc(arena, ret->part_count * sizeof *ret->parts);
    for (size_t i = 0; i < ret->part_count; i++) {
        row = (struct row){rows, (int)i};
        ret->parts[i].number = row_int(&row);
        read_bytes(&row, &ret->parts[i].bytes);
    }
    return 0;
}

int upload_put_part(const char *id, const struct artifact_part *part, int64_t most_bytes,
                    const struct journal *journal, struct error *err)
{
    /* clang-format off */
    static const char sql[] =
        "WITH verdict AS MATERIALIZED (SELECT"
        "  lock_and_sum_parts($id, $number) + $size::bigint <= $most AS has_room),"
        SQL_TAKE_BLOB("(SELECT has_room FROM verdict)")
        " revised AS (UPDATE artifact_uploads SET revision = revision + 1 WHERE id = $id"
        "  AND EXISTS (SELECT FROM taken)),"
        " changed AS (INSERT INTO artifact_parts (upload_id, number, key, size, checksum)"
        "  SELECT $id, $number, key, $size, $checksum FROM taken ON CONFLICT (upload_id, number)"
        "  DO UPDATE SET key = excluded.key, size = excluded.size, checksum = excluded.checksum"
        "  RETURNING number),"
        SQL_JOURNAL "SELECT has_room IS NULL, has_room, EXISTS (SELECT FROM changed) FROM verdict";
    /* clang-format on */
    cleanup_arena struct arena arena = {0};
    struct sql_params params =
        SQL_NAMED(JOURNAL_PARAMS(&arena, journal), BYTES_PARAMS(&part->bytes), {"id", id},
                  {"number", INT_TEXT(part->number)}, {"most", INT_TEXT(most_bytes)});
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    struct row row = {rows};
    if (row_bool(&row))
        return -ENOENT;
    if (!row_bool(&row))
        return error_text(err, -EFBIG, "the parts of upload %s are too large", id);
    return row_bool(&row) ? 0 : refuse_late(err);
}

int upload_delete(const char *id, const struct journal *journal, struct error *err)
{
    return delete_row(
        "WITH changed AS (DELETE FROM artifact_uploads WHERE id = $id RETURNING id)," SQL_JOURNAL
        "SELECT true FROM changed",
        id, journal, err);
}

int upload_purge(bool *ret_has_more, struct error *err)
{
    static const char sql[] =
        "WITH purged AS (DELETE FROM artifact_uploads WHERE id IN ("
        "  SELECT id FROM artifact_uploads WHERE expires_at <= now() LIMIT 20) RETURNING 1)"
        " SELECT count(*) = 20 FROM purged";
    return store_ask(sql, SQL_NO_PARAMS, ret_has_more, err);
}
