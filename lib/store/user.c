#include "store/user.h"

#include "store/internal.h"
#include "store/page.h"

/* In the order of read_organization() and read_user(). */
#define ORGANIZATION_COLUMNS "o.id, o.name, o.slug, o.plan, o.suspended_at IS NOT NULL"
#define COLUMNS                                                                                    \
    "u.id, u.email, u.first_name, u.last_name, u.role, unix_ms(u.created_at), u.password_hash,"    \
    " u.sso_issuer, u.sso_subject, u.token_generation, " ORGANIZATION_COLUMNS
#define USERS_WHERE                                                                                \
    " FROM users u JOIN organizations o ON o.id = u.org_id WHERE u.removed_at IS NULL AND "

#define END_TOKENS "token_generation = token_generation + 1, tokens_ended_at = now()"

/* Every change to who is an admin waits for the one before it, and sees what that one did. */
#define WITH_VERDICT(stays_admin)                                                                  \
    "WITH admins AS MATERIALIZED (SELECT lock_and_list_admins($org_id) AS ids),"                   \
    " verdict AS (SELECT $actor_id = ANY(ids) AS is_by_admin,"                                     \
    "  " stays_admin " OR ids <> ARRAY[$id::text] AS leaves_admin FROM admins),"
#define IF_ALLOWED                                                                                 \
    " FROM verdict WHERE is_by_admin AND leaves_admin AND id = $id AND org_id = $org_id"           \
    "  AND removed_at IS NULL RETURNING id),"
#define SELECT_VERDICT "SELECT is_by_admin, leaves_admin, EXISTS (SELECT FROM changed) FROM verdict"

static void read_organization(struct row *row, struct user *user)
{
    user->organization.id = row_text(row);
    user->organization.name = row_text(row);
    user->organization.slug = row_text(row);
    user->organization.plan = row_text(row);
    user->organization.is_suspended = row_bool(row);
}

static void read_user(struct row *row, struct user *user)
{
    user->id = row_text(row);
    user->email = row_text(row);
    user->first_name = row_text(row);
    user->last_name = row_text(row);
    user->role = row_text(row);
    user->created_at = row_int(row);
    user->sign_in.password_hash = row_text(row);
    user->sign_in.sso_issuer = row_text(row);
    user->sign_in.sso_subject = row_text(row);
    user->token_generation = row_int(row);
    read_organization(row, user);
}

static int load(struct arena *arena, const char *sql, struct sql_params params,
                void (*read)(struct row *, struct user *), struct user *ret, struct error *err)
{
    const PGresult *rows;
    int r = store_find(arena, sql, params, &rows, err);
    if (r != 0)
        return r;
    read(&(struct row){rows}, ret);
    return 0;
}

int user_load(struct arena *arena, const char *id, struct user *ret, struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS USERS_WHERE "u.id = $1";
    return load(arena, sql, SQL_PARAMS(id), read_user, ret, err);
}

int user_load_by_email(struct arena *arena, const char *email, struct user *ret, struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS USERS_WHERE "lower(u.email) = lower($1)";
    return load(arena, sql, SQL_PARAMS(email), read_user, ret, err);
}

int user_load_by_identity(struct arena *arena, const struct sign_in *identity, struct user *ret,
                          struct error *err)
{
    static const char sql[] = "SELECT " COLUMNS USERS_WHERE "sso_issuer = $1 AND sso_subject = $2";
    return load(arena, sql, SQL_PARAMS(identity->sso_issuer, identity->sso_subject), read_user, ret,
                err);
}

int user_choose_organization(struct arena *arena, const char *name, struct user *user,
                             struct error *err)
{
    static const char sql[] =
        "SELECT " ORGANIZATION_COLUMNS " FROM organizations o WHERE id = $1 OR slug = $1";
    return load(arena, sql, SQL_PARAMS(name), read_organization, user, err);
}

int user_list(struct arena *arena, const char *org_id, int64_t limit, int64_t offset,
              struct user_page *ret, struct error *err)
{
    static const char sql[] = SQL_PAGE(COLUMNS, USERS_WHERE "u.org_id = $3", "u.created_at, u.id");
    const PGresult *rows;
    int r = store_page(arena, sql, SQL_PARAMS(INT_TEXT(limit), INT_TEXT(offset), org_id), &rows,
                       &ret->count, &ret->total, err);
    if (r < 0)
        return r;
    READ_ROWS(arena, rows, ret->count, read_user, ret);
    return 0;
}

static int change_membership(const char *sql, struct sql_params params, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql, params, &rows, err);
    if (r < 0)
        return r;
    struct row row = {rows};
    if (!row_bool(&row))
        return error_text(err, -EPERM, "the caller is no longer an admin");
    if (!row_bool(&row))
        return error_text(err, -EBUSY, "no admin would be left");
    return row_bool(&row) ? 0 : -ENOENT;
}

int user_set_role(const char *id, const char *role, const struct journal *journal,
                  struct error *err)
{
    static const char sql[] = WITH_VERDICT(
        "$role::text = 'admin'") " changed AS (UPDATE users SET role = $role" IF_ALLOWED
                                 " withdrawn AS (DELETE FROM invitations"
                                 "  WHERE $role <> 'admin' AND invited_by IN (SELECT id FROM changed))," SQL_JOURNAL
                                     SELECT_VERDICT;
    cleanup_arena struct arena arena = {0};
    const struct actor *actor = &journal->event.actor;
    return change_membership(sql,
                             SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"org_id", actor->org_id},
                                       {"actor_id", actor->user_id}, {"id", id}, {"role", role}),
                             err);
}

int user_remove(const char *id, const struct journal *journal, struct error *err)
{
    static const char sql[] = WITH_VERDICT(
        "false") " changed AS (UPDATE users SET removed_at = now(), email = id,"
                 "  role = 'member', first_name = NULL, last_name = NULL, password_hash = NULL" IF_ALLOWED
                 " revoked AS (UPDATE api_keys SET revoked_at = now() WHERE org_id = $org_id"
                 "  AND user_id IN (SELECT id FROM changed) AND revoked_at IS NULL)," SQL_JOURNAL
                     SELECT_VERDICT;
    cleanup_arena struct arena arena = {0};
    const struct actor *actor = &journal->event.actor;
    return change_membership(sql,
                             SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"org_id", actor->org_id},
                                       {"actor_id", actor->user_id}, {"id", id}),
                             err);
}

/* `refusal` is the result if the statement has no row. */
static int change(const char *sql, struct sql_params params, int refusal, struct error *err)
{
    bool is_changed = false;
    int r = store_ask(sql, params, &is_changed, err);
    return r == 0 && !is_changed ? error_set(err, refusal, "change a user") : r;
}

#define IF_UNCHANGED                                                                               \
    " WHERE id = $id AND token_generation = $generation AND removed_at IS NULL"                    \
    " RETURNING id)," SQL_JOURNAL "SELECT true FROM changed"

int user_set_password(const struct user *user, const char *password_hash,
                      const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (UPDATE users SET password_hash = $hash, " END_TOKENS IF_UNCHANGED;
    cleanup_arena struct arena arena = {0};
    return change(sql,
                  SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", user->id},
                            {"generation", INT_TEXT(user->token_generation)},
                            {"hash", password_hash}),
                  -ESTALE, err);
}

int user_link_identity(const struct user *user, const struct sign_in *identity,
                       const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (UPDATE users SET sso_issuer = $issuer, sso_subject = $subject" IF_UNCHANGED;
    cleanup_arena struct arena arena = {0};
    return change(sql,
                  SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", user->id},
                            {"generation", INT_TEXT(user->token_generation)},
                            {"issuer", identity->sso_issuer}, {"subject", identity->sso_subject}),
                  -ESTALE, err);
}

int user_end_tokens(const char *id, const struct journal *journal, struct error *err)
{
    static const char sql[] = "WITH changed AS (UPDATE users SET " END_TOKENS
                              " WHERE id = $id RETURNING id)," SQL_JOURNAL "SELECT FROM changed";
    cleanup_arena struct arena arena = {0};
    return postgres_query(store.postgres, NULL, sql,
                          SQL_NAMED(JOURNAL_PARAMS(&arena, journal), {"id", id}), NULL, err);
}

int user_enrol(const struct user *user, const struct journal *journal, struct error *err)
{
    static const char sql[] =
        "WITH changed AS (INSERT INTO users"
        "  (id, org_id, email, first_name, last_name, role, sso_issuer, sso_subject)"
        "  SELECT $id, $org_id, $email, $first_name, $last_name, $role, $issuer, $subject"
        "  WHERE NOT EXISTS (SELECT FROM users WHERE org_id = $org_id AND sso_issuer = $issuer"
        "   AND sso_subject = $subject AND removed_at IS NOT NULL)"
        "  RETURNING id)," SQL_JOURNAL "SELECT true FROM changed";
    cleanup_arena struct arena arena = {0};
    struct sql_params params = SQL_NAMED(
        JOURNAL_PARAMS(&arena, journal), {"id", user->id}, {"org_id", user->organization.id},
        {"email", user->email}, {"first_name", user->first_name}, {"last_name", user->last_name},
        {"role", user->role}, {"issuer", user->sign_in.sso_issuer},
        {"subject", user->sign_in.sso_subject});
    return change(sql, params, -EPERM, err);
}
