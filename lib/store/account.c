#include "store/account.h"

#include "store/internal.h"

int api_key_load(struct arena *arena, const char *key_hash, struct api_key *ret, struct error *err)
{
    static const char sql[] =
        "SELECT k.org_id, k.user_id, k.id, u.role, ' ' || array_to_string(k.scopes, ' ') || ' ', " SQL_MS(
            "k.expires_at") ", p.name, coalesce(p.max_sandboxes, -1), p.max_lifetime_seconds,"
                            " p.requests_per_minute"
                            " FROM api_keys k JOIN users u ON u.id = k.user_id"
                            " JOIN organizations o ON o.id = k.org_id JOIN plans p ON p.name = o.plan"
                            " WHERE k.key_hash = $1 AND k.revoked_at IS NULL";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, SQL_PARAMS(key_hash), &rows, err);
    if (r < 0)
        return r;
    if (PQntuples(rows) == 0)
        return -ENOENT;

    struct row row = {rows};
    ret->actor.org_id = row_text(&row);
    ret->actor.user_id = row_text(&row);
    ret->actor.key_id = row_text(&row);
    ret->user_role = row_text(&row);
    ret->scopes = row_text(&row);
    ret->expires_at = row_int(&row);
    ret->plan.name = row_text(&row);
    ret->plan.max_sandboxes = row_int(&row);
    ret->plan.max_lifetime_seconds = row_int(&row);
    ret->plan.requests_per_minute = row_int(&row);
    return 0;
}

int account_create(const struct new_account *account, const struct journal *journal,
                   struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO organizations (id, name, slug, plan)"
        "  VALUES ($7, $10, $11, $12) RETURNING id),"
        " admin AS (INSERT INTO users (id, org_id, email, first_name, last_name, role)"
        "  VALUES ($8, $7, $13, $14, $15, 'admin')),"
        " first_key AS (INSERT INTO api_keys (id, org_id, user_id, name, key_hash, key_prefix, scopes)"
        "  VALUES ($9, $7, $8, $16, $17, $18, '{*}'))," SQL_JOURNAL "SELECT FROM changed";
    cleanup_arena struct arena arena = {0};
    return postgres_query(store.postgres, NULL, sql,
                          SQL_PARAMS(JOURNAL_PARAMS(&arena, journal), account->ids.org_id,
                                     account->ids.user_id, account->ids.key_id, account->name,
                                     account->slug, account->plan, account->email,
                                     account->first_name, account->last_name, account->key_name,
                                     account->key_hash, account->key_prefix),
                          NULL, err);
}

int account_slug_exists(const char *slug, bool *ret, struct error *err)
{
    return store_ask("SELECT true FROM organizations WHERE slug = $1", SQL_PARAMS(slug), ret, err);
}
