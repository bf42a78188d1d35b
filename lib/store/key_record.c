#include "store/key_record.h"

#include "store/internal.h"
#include "store/page.h"

#define HELD_BY(org_id, user_id)                                                                   \
    "org_id = " org_id " AND user_id = coalesce(" user_id ", user_id) AND revoked_at IS NULL"

int key_record_insert(const struct key_record *key, const char *org_id, const char *hash,
                      int64_t limit, const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO api_keys"
        "  (id, org_id, user_id, name, key_hash, key_prefix, scopes, created_at, expires_at)"
        "  SELECT $id, $org_id, $user_id, $name, $hash, $prefix, string_to_array($scopes, ' '),"
        "   from_unix_ms($created_at), from_unix_ms($expires_at)"
        "  WHERE lock_and_count_api_keys($org_id, $user_id) < $most"
        "  RETURNING id)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    struct sql_params params = SQL_NAMED(
        JOURNAL_PARAMS(&arena, journal), {"id", key->id}, {"org_id", org_id},
        {"user_id", key->user_id}, {"name", key->name}, {"hash", hash}, {"prefix", key->prefix},
        {"scopes", key->scopes}, {"created_at", INT_TEXT(key->created_at)},
        {"expires_at", INT_TEXT(key->expires_at)}, {"most", INT_TEXT(limit)});
    bool has_room = false;
    int r = store_ask(sql, params, &has_room, err);
    return r == 0 && !has_room ? error_text(err, -EDQUOT, "a user has too many keys") : r;
}

static void read_key(struct row *row, struct key_record *key)
{
    key->id = row_text(row);
    key->user_id = row_text(row);
    key->name = row_text(row);
    key->prefix = row_text(row);
    key->scopes = row_text(row);
    key->created_at = row_int(row);
    key->expires_at = row_int(row);
    key->last_used_at = row_int(row);
}

int key_record_list(struct arena *arena, struct key_holder holder, int64_t limit, int64_t offset,
                    struct key_page *ret, struct error *err)
{
    static const char sql[] =
        SQL_PAGE("id, user_id, name, key_prefix, array_to_string(scopes, ' '), unix_ms(created_at),"
                 " unix_ms(expires_at), unix_ms(last_used_at)",
                 " FROM api_keys WHERE " HELD_BY("$3", "$4"), "created_at, id");
    const PGresult *rows;
    int r = store_page(arena, sql,
                       SQL_PARAMS(INT_TEXT(limit), INT_TEXT(offset), holder.org_id, holder.user_id),
                       &rows, &ret->count, &ret->total, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, ret->count, read_key, ret);
    return 0;
}

int key_record_revoke(const char *id, struct key_holder holder, const struct journal *journal,
                      struct error *err)
{
    static const char sql[] =
        "WITH changed AS (UPDATE api_keys SET revoked_at = now() WHERE id = $id"
        "  AND " HELD_BY("$org_id", "$user_id") " RETURNING id)," SQL_JOURNAL
                                                "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    bool was_held = false;
    int r = store_ask(sql,
                      SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", id},
                                {"org_id", holder.org_id}, {"user_id", holder.user_id}),
                      &was_held, err);
    return r == 0 && !was_held ? -ENOENT : r;
}

int key_record_note_use(const char *ids, struct error *err)
{
    static const char sql[] =
        "UPDATE api_keys SET last_used_at = now() WHERE id IN (SELECT id FROM api_keys"
        " WHERE id = ANY(string_to_array($1, ',')) FOR NO KEY UPDATE SKIP LOCKED)";
    return postgres_query(store.postgres, NULL, sql, SQL_PARAMS(ids), NULL, err);
}
