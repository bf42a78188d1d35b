#include "store/secret.h"

#include "store/internal.h"

/* In the order of read_secret(), which then takes the sealed value and whether it is granted. */
#define COLUMNS                                                                                    \
    "id, org_id, name, revision, scope, bytes, hosts, patterns, placeholder, unix_ms(created_at)," \
    " unix_ms(updated_at), unix_ms(expires_at)"
#define COLUMN_COUNT 14

static void read_secret(struct row *row, struct secret *secret)
{
    secret->id = row_text(row);
    secret->org_id = row_text(row);
    secret->name = row_text(row);
    secret->revision = row_int(row);
    secret->scope = row_text(row);
    secret->bytes = row_int(row);
    secret->hosts = row_text(row);
    secret->patterns = row_text(row);
    secret->placeholder = row_text(row);
    secret->created_at = row_int(row);
    secret->updated_at = row_int(row);
    secret->expires_at = row_int(row);
    secret->sealed = row_text(row);
    secret->is_granted = row_bool(row);
}

static int query_secrets(struct arena *arena, const char *sql, struct sql_params params,
                         struct secret_list *ret, const PGresult **ret_rows, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_secret, ret);
    if (ret_rows)
        *ret_rows = rows;
    return 0;
}

int secret_load(struct arena *arena, const char *org_id, const char *name, struct secret *ret,
                struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS ", sealed, false FROM secrets WHERE org_id = $1 AND name = $2";
    struct secret_list found;
    int r = query_secrets(arena, sql, SQL_PARAMS(org_id, name), &found, NULL, err);
    if (r != 0)
        return r;
    if (found.count == 0)
        return -ENOENT;
    *ret = found.items[0];
    return 0;
}

int secret_list(struct arena *arena, const char *org_id, struct secret_list *ret, struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS ", NULL, false FROM secrets WHERE org_id = $1"
                              " ORDER BY name COLLATE \"C\"";
    return query_secrets(arena, sql, SQL_PARAMS(org_id), ret, NULL, err);
}

int secret_list_for_sandbox(struct arena *arena, const char *org_id, const char *sandbox_id,
                            struct secret_list *ret, int64_t *ret_version, struct error *err)
{
    /* Without secrets there is still one row, for the version. */
    static const char sql[] = "SELECT " COLUMNS ", sealed, id = ANY (secret_ids), version"
                              " FROM (SELECT) one LEFT JOIN secret_grants ON sandbox_id = $2"
                              " LEFT JOIN secrets ON org_id = $1 ORDER BY name COLLATE \"C\"";
    const PGresult *rows;
    int r = query_secrets(arena, sql, SQL_PARAMS(org_id, sandbox_id), ret, &rows, err);
    if (r != 0)
        return r;
    ret->count = ret->items[0].id ? ret->count : 0;
    *ret_version = row_int(&(struct row){rows, 0, COLUMN_COUNT});
    return 0;
}

int secret_list_bound(struct arena *arena, const char *sandbox_id, struct secret_list *ret,
                      struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS ", sealed, true"
                              " FROM secret_grants JOIN secrets ON id = ANY (bound_ids)"
                              " WHERE sandbox_id = $1 AND hosts <> ''";
    return query_secrets(arena, sql, SQL_PARAMS(sandbox_id), ret, NULL, err);
}

#define SQL_QUOTA                                                                                  \
    "WITH used AS MATERIALIZED (SELECT count, bytes,"                                              \
    "  count < $most_count AND bytes + $bytes::bigint <= $most_bytes AS has_room"                  \
    "  FROM lock_and_measure_secrets($org_id, $name)),"
#define SQL_OUTCOME                                                                                \
    SQL_JOURNAL "SELECT count, bytes, has_room, EXISTS (SELECT FROM changed) FROM used"

static int write_secret(const char *sql, const struct secret *secret, struct secret_quota quota,
                        const struct journal *journal, struct secret_quota *ret_in_use,
                        struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct sql_params params = SQL_NAMED(
        JOURNAL_PARAMS(&arena, journal), {"most_count", INT_TEXT(quota.count)},
        {"most_bytes", INT_TEXT(quota.bytes)}, {"id", secret->id}, {"org_id", secret->org_id},
        {"name", secret->name}, {"revision", INT_TEXT(secret->revision)}, {"scope", secret->scope},
        {"sealed", secret->sealed}, {"bytes", INT_TEXT(secret->bytes)}, {"hosts", secret->hosts},
        {"patterns", secret->patterns}, {"placeholder", secret->placeholder},
        {"updated_at", INT_TEXT(secret->updated_at)}, {"expires_at", INT_TEXT(secret->expires_at)});
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql, params, &rows, err);
    if (r < 0)
        return r;

    struct row row = {rows};
    ret_in_use->count = row_int(&row);
    ret_in_use->bytes = row_int(&row);
    if (!row_bool(&row))
        return error_text(err, -EDQUOT, "secret %s does not fit", secret->name);
    return row_bool(&row) ? 0 : error_text(err, -ESTALE, "secret %s has changed", secret->name);
}

int secret_insert(const struct secret *secret, struct secret_quota quota,
                  const struct journal *journal, struct secret_quota *ret_in_use, struct error *err)
{
    static const char sql[] = SQL_QUOTA
        " changed AS (INSERT INTO secrets (id, org_id, name, revision, scope, sealed, bytes, hosts,"
        "   patterns, placeholder, created_at, updated_at, expires_at)"
        "  SELECT $id, $org_id, $name, $revision, $scope, $sealed, $bytes, $hosts, $patterns,"
        "   $placeholder, from_unix_ms($updated_at), from_unix_ms($updated_at),"
        "   from_unix_ms($expires_at)"
        "  FROM used WHERE has_room RETURNING id)," SQL_OUTCOME;
    return write_secret(sql, secret, quota, journal, ret_in_use, err);
}

int secret_update(const struct secret *secret, struct secret_quota quota,
                  const struct journal *journal, struct secret_quota *ret_in_use, struct error *err)
{
    static const char sql[] = SQL_QUOTA
        " changed AS (UPDATE secrets SET revision = revision + 1, scope = $scope, sealed = $sealed,"
        "   bytes = $bytes, hosts = $hosts, patterns = $patterns, placeholder = $placeholder,"
        "   updated_at = from_unix_ms($updated_at), expires_at = from_unix_ms($expires_at)"
        "  FROM used WHERE has_room AND id = $id AND revision = $revision RETURNING id)," SQL_OUTCOME;
    return write_secret(sql, secret, quota, journal, ret_in_use, err);
}

int secret_delete(const char *org_id, const char *name, const struct journal *journal,
                  struct error *err)
{
    static const char sql[] =
        "WITH changed AS (DELETE FROM secrets WHERE org_id = $org_id AND name = $name"
        "  RETURNING id)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    bool existed = false;
    int r = store_ask(
        sql, SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"org_id", org_id}, {"name", name}),
        &existed, err);
    return r == 0 && !existed ? -ENOENT : r;
}

int secret_grant(const char *sandbox_id, int64_t version, const struct secret_list *secrets,
                 const struct event *events, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO secret_grants (sandbox_id, version, secret_ids, bound_ids)"
        "  VALUES ($sandbox_id, $version, string_to_array(rtrim($ids, ','), ','),"
        "   string_to_array(rtrim($bound_ids, ','), ','))"
        "  ON CONFLICT (sandbox_id) DO UPDATE SET version = excluded.version,"
        "   secret_ids = excluded.secret_ids, bound_ids = excluded.bound_ids"
        "  WHERE secret_grants.version = excluded.version - 1 RETURNING 1),"
        " noted AS (" SQL_INSERT_EVENTS " WHERE EXISTS (SELECT FROM changed))"
        " SELECT true FROM changed";
    cleanup_buffer struct buffer ids = {0};
    cleanup_buffer struct buffer bound_ids = {0};
    cleanup_buffer struct buffer json = {0};
    buffer_append_text(&json, "[");
    for (size_t i = 0; i < secrets->count; i++) {
        buffer_printf(&ids, "%s,", secrets->items[i].id);
        if (*secrets->items[i].hosts)
            buffer_printf(&bound_ids, "%s,", secrets->items[i].id);
        buffer_append_text(&json, i > 0 ? "," : "");
        event_append_json(&json, &events[i]);
    }
    buffer_append_text(&json, "]");

    bool is_granted = false;
    int r = store_ask(sql,
                      SQL_NAMED({"sandbox_id", sandbox_id}, {"version", INT_TEXT(version)},
                                {"ids", buffer_text(&ids)}, {"bound_ids", buffer_text(&bound_ids)},
                                {"events", buffer_text(&json)}),
                      &is_granted, err);
    return r == 0 && !is_granted
               ? error_text(err, -ESTALE, "the secrets of sandbox %s have changed", sandbox_id)
               : r;
}

int secret_purge_grants(bool *ret_has_more, struct error *err)
{
    static const char sql[] =
        "WITH purged AS (DELETE FROM secret_grants WHERE sandbox_id IN ("
        "  SELECT sandbox_id FROM secret_grants WHERE NOT EXISTS ("
        "   SELECT FROM sandboxes WHERE id = sandbox_id AND ended_at IS NULL) LIMIT 1000)"
        "  RETURNING 1)"
        " SELECT count(*) = 1000 FROM purged";
    return store_ask(sql, SQL_NO_PARAMS, ret_has_more, err);
}
