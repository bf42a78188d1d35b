#include "store/mcp_server.h"

#include "store/internal.h"

/* In the order of read_server(). */
#define COLUMNS                                                                                    \
    "sandbox_id, name, definition, sealed_env, unix_ms(created_at), process_id, placement,"        \
    " unix_ms(started_at), handshake, failure"

#define IS_SAME_LAUNCH " sandbox_id = $sandbox_id AND name = $name AND process_id = $process_id "
/* clang-format off */
#define LAUNCH_PARAMS(server) \
    {"sandbox_id", (server)->sandbox_id}, {"name", (server)->name}, {"process_id", (server)->process_id}
/* clang-format on */

static void read_server(struct row *row, struct mcp_server *server)
{
    server->sandbox_id = row_text(row);
    server->name = row_text(row);
    server->definition = row_text(row);
    server->sealed_env = row_text(row);
    server->created_at = row_int(row);
    server->process_id = row_text(row);
    server->placement = row_text(row);
    server->started_at = row_int(row);
    server->handshake = row_text(row);
    server->failure = row_text(row);
}

int mcp_server_load(struct arena *arena, const char *sandbox_id, const char *name,
                    struct mcp_server *ret, struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS " FROM mcp_servers WHERE sandbox_id = $1 AND name = $2";
    const PGresult *rows;
    int r = store_find(arena, sql, SQL_PARAMS(sandbox_id, name), &rows, err);
    if (r != 0)
        return r;
    read_server(&(struct row){rows}, ret);
    return 0;
}

int mcp_server_list(struct arena *arena, const char *sandbox_id, struct mcp_server_list *ret,
                    struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS " FROM mcp_servers WHERE sandbox_id = $1 ORDER BY name COLLATE \"C\"";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_PARAMS(sandbox_id), &rows, err);
    if (r != 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_server, ret);
    return 0;
}

int mcp_server_insert(const struct mcp_server *server, int64_t limit, const struct journal *journal,
                      struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO mcp_servers (sandbox_id, name, definition, sealed_env,"
        "   created_at, process_id, placement, started_at)"
        "  SELECT $sandbox_id, $name, $definition::json, $sealed_env, from_unix_ms($started_at),"
        "   $process_id, $placement, from_unix_ms($started_at)"
        "  WHERE lock_and_count_mcp_servers($sandbox_id) < $most"
        "  RETURNING name)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    struct sql_params params = SQL_NAMED(
        JOURNAL_PARAMS(&arena, journal), LAUNCH_PARAMS(server), {"definition", server->definition},
        {"sealed_env", server->sealed_env}, {"placement", server->placement},
        {"started_at", INT_TEXT(server->started_at)}, {"most", INT_TEXT(limit)});
    bool had_room = false;
    int r = store_ask(sql, params, &had_room, err);
    return r == 0 && !had_room
               ? error_text(err, -EDQUOT, "sandbox %s has too many MCP servers", server->sandbox_id)
               : r;
}

static int change(const char *sql, struct sql_params params, const struct mcp_server *server,
                  struct error *err)
{
    bool was_current = false;
    int r = store_ask(sql, params, &was_current, err);
    return r == 0 && !was_current
               ? error_text(err, -ESTALE, "MCP server %s has changed", server->name)
               : r;
}

int mcp_server_relaunch(const struct mcp_server *server, const struct mcp_server *next,
                        const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (UPDATE mcp_servers SET process_id = $next_id, placement = $placement,"
        "  started_at = from_unix_ms($started_at), handshake = NULL, failure = NULL"
        "  WHERE" IS_SAME_LAUNCH "RETURNING name)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    return change(sql,
                  SQL_NAMED(JOURNAL_PARAMS(&arena, journal), LAUNCH_PARAMS(server),
                            {"next_id", next->process_id}, {"placement", next->placement},
                            {"started_at", INT_TEXT(next->started_at)}),
                  server, err);
}

int mcp_server_settle(const struct mcp_server *server, struct error *err)
{
    static const char sql[] = "UPDATE mcp_servers SET handshake = $handshake, failure = $failure"
                              " WHERE" IS_SAME_LAUNCH "RETURNING true";
    return change(sql,
                  SQL_NAMED(LAUNCH_PARAMS(server), {"handshake", server->handshake},
                            {"failure", server->failure}),
                  server, err);
}

int mcp_server_delete(const struct mcp_server *server, const struct journal *journal,
                      struct error *err)
{
    static const char sql[] =
        "WITH changed AS (DELETE FROM mcp_servers WHERE" IS_SAME_LAUNCH
        "  AND handshake IS NOT DISTINCT FROM $handshake RETURNING name)," SQL_JOURNAL
        "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    return change(sql,
                  SQL_NAMED(JOURNAL_PARAMS(&arena, journal), LAUNCH_PARAMS(server),
                            {"handshake", server->handshake}),
                  server, err);
}

int mcp_server_withdraw(const struct mcp_server *server, struct error *err)
{
    static const char sql[] = "DELETE FROM mcp_servers WHERE" IS_SAME_LAUNCH "RETURNING true";
    return change(sql, SQL_NAMED(LAUNCH_PARAMS(server)), server, err);
}

int mcp_server_purge(bool *ret_has_more, struct error *err)
{
    static const char sql[] =
        "WITH purged AS (DELETE FROM mcp_servers WHERE (sandbox_id, name) IN ("
        "  SELECT sandbox_id, m.name FROM mcp_servers m JOIN sandboxes s ON s.id = sandbox_id"
        "  WHERE ended_at < now() - interval '7 days' LIMIT 1000) RETURNING 1)"
        " SELECT count(*) = 1000 FROM purged";
    return store_ask(sql, SQL_NO_PARAMS, ret_has_more, err);
}
