#include "store/tunnel.h"

#include "store/internal.h"
#include "store/role.h"

/* In the order of read_tunnel(). */
#define COLUMNS                                                                                    \
    "id, sandbox_id, (SELECT org_id FROM sandboxes WHERE sandboxes.id = sandbox_id),"              \
    " port, token_hash, unix_ms(created_at), unix_ms(expires_at)"

#define IS_OPEN_TO_MAKER SQL_IS_OPEN_TO("created_by")
#define MAKER_MAY_OPERATE                                                                          \
    "(" IS_OPEN_TO_MAKER " OR roles ->> created_by IN ('operator', 'owner')"                       \
    " OR EXISTS (SELECT FROM users WHERE users.id = created_by AND role = 'admin'))"

#define IS_SHUT_OUT                                                                                \
    "(EXISTS (SELECT FROM users WHERE users.id = created_by AND removed_at IS NOT NULL)"           \
    " OR EXISTS (SELECT FROM organizations o"                                                      \
    "  WHERE o.id = sandboxes.org_id AND suspended_at IS NOT NULL))"

#define IS_LIVE                                                                                    \
    "(tunnels.expires_at > now() AND EXISTS (SELECT FROM sandboxes"                                \
    " WHERE sandboxes.id = tunnels.sandbox_id AND ended_at IS NULL AND NOT " IS_SHUT_OUT           \
    " AND " MAKER_MAY_OPERATE "  AND" SQL_IS_UNEXPIRED "))"

static void read_tunnel(struct row *row, struct tunnel *tunnel)
{
    tunnel->id = row_text(row);
    tunnel->sandbox_id = row_text(row);
    tunnel->org_id = row_text(row);
    tunnel->port = row_int(row);
    tunnel->token_hash = row_text(row);
    tunnel->created_at = row_int(row);
    tunnel->expires_at = row_int(row);
}

int tunnel_load(struct arena *arena, const char *id, struct tunnel *ret, struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS " FROM tunnels WHERE id = $1 AND " IS_LIVE;
    const PGresult *rows;
    int r = store_find(arena, sql, SQL_PARAMS(id), &rows, err);
    if (r != 0)
        return r;
    read_tunnel(&(struct row){rows}, ret);
    return 0;
}

int tunnel_list(struct arena *arena, const char *sandbox_id, struct tunnel_list *ret,
                struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS " FROM tunnels WHERE sandbox_id = $1 AND " IS_LIVE
                              " ORDER BY created_at, id";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_PARAMS(sandbox_id), &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_tunnel, ret);
    return 0;
}

void tunnel_append_edition(struct buffer *editions, const struct tunnel *tunnel)
{
    buffer_printf(editions, "%s@%s,", tunnel->id, INT_TEXT(tunnel->created_at));
}

static void read_edition(struct row *row, struct tunnel *tunnel)
{
    tunnel->id = row_text(row);
    tunnel->created_at = row_int(row);
}

int tunnel_find_ended(struct arena *arena, const char *editions, struct tunnel_list *ret,
                      struct error *err)
{
    static const char sql[] =
        "SELECT asked_id, asked_ms FROM ("
        "  SELECT DISTINCT split_part(edition, '@', 1), split_part(edition, '@', 2)::bigint"
        "  FROM unnest(string_to_array(rtrim($1, ','), ',')) edition) asked (asked_id, asked_ms)"
        " WHERE NOT EXISTS (SELECT FROM tunnels WHERE tunnels.id = asked_id"
        "  AND unix_ms(tunnels.created_at) = asked_ms AND " IS_LIVE ")";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_PARAMS(editions), &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_edition, ret);
    return 0;
}

int tunnel_insert(const struct tunnel *tunnel, int64_t limit, const struct journal *journal,
                  struct error *err)
{
    static const char sql[] =
        "WITH quota AS MATERIALIZED (SELECT lock_and_count_tunnels($sandbox_id) < $most AS has_room),"
        " changed AS (INSERT INTO tunnels (id, sandbox_id, port, token_hash, created_at, expires_at,"
        "   created_by)"
        "  SELECT $id, $sandbox_id, $port, $token_hash, from_unix_ms($created_at),"
        "   from_unix_ms($expires_at), $created_by"
        "  FROM quota, sandboxes WHERE has_room AND id = $sandbox_id AND ended_at IS NULL"
        "  ON CONFLICT (id) DO UPDATE SET (token_hash, created_at, expires_at, created_by) ="
        "   (excluded.token_hash, excluded.created_at, excluded.expires_at, excluded.created_by)"
        "  RETURNING id)," SQL_JOURNAL "SELECT has_room, EXISTS (SELECT FROM changed) FROM quota";
    cleanup_arena struct arena arena = {0};
    struct sql_params params = SQL_NAMED(
        JOURNAL_PARAMS(&arena, journal), {"id", tunnel->id}, {"sandbox_id", tunnel->sandbox_id},
        {"most", INT_TEXT(limit)}, {"port", INT_TEXT(tunnel->port)},
        {"token_hash", tunnel->token_hash}, {"created_at", INT_TEXT(tunnel->created_at)},
        {"expires_at", INT_TEXT(tunnel->expires_at)}, {"created_by", journal->event.actor.user_id});
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql, params, &rows, err);
    if (r < 0)
        return r;

    struct row row = {rows};
    if (!row_bool(&row))
        return error_text(err, -EDQUOT, "sandbox %s has too many tunnels", tunnel->sandbox_id);
    return row_bool(&row) ? 0
                          : error_text(err, -ESTALE, "sandbox %s has ended", tunnel->sandbox_id);
}

int tunnel_delete(const char *id, const char *sandbox_id, const struct journal *journal,
                  struct error *err)
{
    static const char sql[] =
        "WITH changed AS (DELETE FROM tunnels WHERE id = $id AND sandbox_id = $sandbox_id"
        "  AND " IS_LIVE " RETURNING id)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    bool was_live = false;
    int r = store_ask(
        sql, SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", id}, {"sandbox_id", sandbox_id}),
        &was_live, err);
    return r == 0 && !was_live ? -ENOENT : r;
}

int tunnel_purge(bool *ret_has_more, struct error *err)
{
    static const char sql[] =
        "WITH purged AS (DELETE FROM tunnels WHERE id IN ("
        "  SELECT id FROM tunnels WHERE NOT " IS_LIVE " LIMIT 1000) RETURNING 1)"
        " SELECT count(*) = 1000 FROM purged";
    return store_ask(sql, SQL_NO_PARAMS, ret_has_more, err);
}
