#include "store/invitation.h"

#include "store/internal.h"
#include "store/page.h"

/* In the order of read_invitation(). */
#define COLUMNS "id, org_id, email, role, invited_by, unix_ms(created_at), unix_ms(expires_at)"

#define IS_OPEN                                                                                    \
    "expires_at > now() AND EXISTS (SELECT FROM users"                                             \
    " WHERE users.id = invited_by AND users.role = 'admin' AND removed_at IS NULL)"

static void read_invitation(struct row *row, struct invitation *invitation)
{
    invitation->id = row_text(row);
    invitation->org_id = row_text(row);
    invitation->email = row_text(row);
    invitation->role = row_text(row);
    invitation->invited_by = row_text(row);
    invitation->created_at = row_int(row);
    invitation->expires_at = row_int(row);
}

int invitation_insert(const struct invitation *invitation, const char *token_hash,
                      const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO invitations"
        "  (id, org_id, email, role, token_hash, invited_by, created_at, expires_at)"
        "  SELECT $id, $org_id, $email, $role, $hash, $invited_by, from_unix_ms($created_at),"
        "   from_unix_ms($expires_at)"
        "  WHERE NOT EXISTS (SELECT FROM users"
        "   WHERE org_id = $org_id AND lower(email) = lower($email))"
        "  ON CONFLICT (org_id, lower(email)) DO UPDATE SET"
        "   (id, email, role, token_hash, invited_by, created_at, expires_at) ="
        "   (excluded.id, excluded.email, excluded.role, excluded.token_hash, excluded.invited_by,"
        "    excluded.created_at, excluded.expires_at)"
        "  RETURNING id),"
        " purged AS (DELETE FROM invitations WHERE id IN (SELECT id FROM invitations"
        "  WHERE expires_at <= now() AND lower(email) <> lower($email)"
        "  LIMIT 100 FOR UPDATE SKIP LOCKED))," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    struct sql_params params = SQL_NAMED(
        JOURNAL_PARAMS(&arena, journal), {"id", invitation->id}, {"org_id", invitation->org_id},
        {"email", invitation->email}, {"role", invitation->role}, {"hash", token_hash},
        {"invited_by", invitation->invited_by}, {"created_at", INT_TEXT(invitation->created_at)},
        {"expires_at", INT_TEXT(invitation->expires_at)});
    bool is_made = false;
    int r = store_ask(sql, params, &is_made, err);
    return r == 0 && !is_made ? error_text(err, -EEXIST, "the invited user has joined") : r;
}

int invitation_load(struct arena *arena, const char *token_hash, struct invitation *ret,
                    struct error *err)
{
    static const char sql[] =
        "SELECT " COLUMNS " FROM invitations WHERE token_hash = $1 AND " IS_OPEN;
    const PGresult *rows;
    int r = store_find(arena, sql, SQL_PARAMS(token_hash), &rows, err);
    if (r != 0)
        return r;
    read_invitation(&(struct row){rows}, ret);
    return 0;
}

int invitation_list(struct arena *arena, const char *org_id, int64_t limit, int64_t offset,
                    struct invitation_page *ret, struct error *err)
{
    static const char sql[] =
        SQL_PAGE(COLUMNS, " FROM invitations WHERE org_id = $3 AND " IS_OPEN, "created_at, id");
    const PGresult *rows;
    int r = store_page(arena, sql, SQL_PARAMS(INT_TEXT(limit), INT_TEXT(offset), org_id), &rows,
                       &ret->count, &ret->total, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, ret->count, read_invitation, ret);
    return 0;
}

int invitation_delete(const char *id, const char *org_id, const struct journal *journal,
                      struct error *err)
{
    static const char sql[] =
        "WITH changed AS (DELETE FROM invitations WHERE id = $id AND org_id = $org_id"
        "  AND " IS_OPEN " RETURNING id)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    bool was_open = false;
    int r =
        store_ask(sql, SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", id}, {"org_id", org_id}),
                  &was_open, err);
    return r == 0 && !was_open ? -ENOENT : r;
}

int invitation_accept(const char *id, const struct user *user, const struct journal *journal,
                      struct error *err)
{
    static const char sql[] =
        "WITH changed AS (DELETE FROM invitations WHERE id = $id AND " IS_OPEN
        "  RETURNING org_id, email, role),"
        " joined AS (INSERT INTO users (id, org_id, email, role, first_name, last_name,"
        "   password_hash, sso_issuer, sso_subject)"
        "  SELECT $user_id, org_id, email, role, $first_name, $last_name, $password_hash, $issuer,"
        "   $subject FROM changed)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    struct sql_params params =
        SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", id}, {"user_id", user->id},
                  {"first_name", user->first_name}, {"last_name", user->last_name},
                  {"password_hash", user->sign_in.password_hash},
                  {"issuer", user->sign_in.sso_issuer}, {"subject", user->sign_in.sso_subject});
    bool was_open = false;
    int r = store_ask(sql, params, &was_open, err);
    return r == 0 && !was_open ? -ENOENT : r;
}
