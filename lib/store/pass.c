#include "store/pass.h"

#include "store/internal.h"

int pass_note(const char *sandbox_id, const char *key_id, struct error *err)
{
    static const char sql[] =
        "INSERT INTO passes (sandbox_id, key_id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    return postgres_query(store.postgres, NULL, sql, SQL_PARAMS(sandbox_id, key_id), NULL, err);
}

static void read_grant(struct row *row, struct ticket_grant *grant)
{
    grant->key_hash = row_text(row);
    grant->sandbox_id = row_text(row);
}

int pass_list(struct arena *arena, const char *sandbox_id, struct pass_list *ret, struct error *err)
{
    static const char sql[] =
        "SELECT k.key_hash, s.id FROM passes p JOIN api_keys k ON k.id = p.key_id"
        " JOIN sandboxes s ON s.id = p.sandbox_id"
        " WHERE s.ended_at IS NULL AND s.state = 'running' AND k.revoked_at IS NULL"
        "  AND ($1::text IS NULL OR s.id = $1)";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_PARAMS(sandbox_id), &rows, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, PQntuples(rows), read_grant, ret);
    return 0;
}

int pass_purge(bool *ret_has_more, struct error *err)
{
    static const char sql[] =
        "WITH purged AS (DELETE FROM passes WHERE sandbox_id IN ("
        "  SELECT sandbox_id FROM passes WHERE NOT EXISTS ("
        "   SELECT FROM sandboxes WHERE id = passes.sandbox_id AND ended_at IS NULL)"
        "  LIMIT 1000) RETURNING 1)"
        " SELECT count(*) >= 1000 FROM purged";
    return store_ask(sql, SQL_NO_PARAMS, ret_has_more, err);
}
