#include "store/store.h"

#include "common/log.h"
#include "common/task.h"
#include "store/internal.h"
#include "store/report.h"

#define RETRY_DELAY_MS 20
#define FIRST_REDIS_WAIT_MS 500

struct store store;
static const char *read_replica_url;
static int64_t database_pool_size;
static int64_t database_timeout_ms;
static const char *redis_url;
static const char *redis_ca_file;
static int64_t redis_timeout_ms;

const struct setting store_settings[] = {
    {"DATABASE_URL", SETTING_TEXT, &store.database_url, NULL,
     "Postgres: postgres://user:password@host/database."},
    {"DATABASE_READ_REPLICA_URL", SETTING_TEXT, &read_replica_url, "",
     "A streaming standby of that server, for audit and usage reports."},
    {"DATABASE_POOL_SIZE", SETTING_INT, &database_pool_size, "8",
     "The most connections from one process.", .min = 1},
    {"DATABASE_TIMEOUT_MS", SETTING_INT, &database_timeout_ms, "5000",
     "How long one statement may take.", .min = 1, .max = INT32_MAX},
    {"REDIS_URL", SETTING_TEXT, &redis_url, NULL,
     "Redis: redis://:password@host:port/database (rediss:// for TLS) or unix://:password@/socket."},
    {"REDIS_CA_FILE", SETTING_TEXT, &redis_ca_file, "",
     "The CA certificates, in PEM, that rediss:// trusts in place of the system's."},
    {"REDIS_TIMEOUT_MS", SETTING_INT, &redis_timeout_ms, "1000", "How long one command may take.",
     .min = 1},
    {"NAMESPACE", SETTING_TEXT, &store.namespace, "emberpod",
     "Keeps this installation's Redis keys apart from another's."},
    {0},
};

int store_configure(struct error *err)
{
    if (store.namespace[strspn(store.namespace, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return error_text(err, -EINVAL, "NAMESPACE is \"%s\", but may hold only a-z, 0-9 and -",
                          store.namespace);
    int r = postgres_new(store.database_url, database_pool_size, database_timeout_ms,
                         &store.postgres, err);
    if (r < 0)
        return error_wrap(err, r, "DATABASE_URL");
    if (read_replica_url && (r = report_use_replica(read_replica_url, database_pool_size,
                                                    database_timeout_ms, err)) < 0)
        return error_wrap(err, r, "DATABASE_READ_REPLICA_URL");
    r = redis_new(redis_url, redis_timeout_ms, &store.redis, err);
    if (r < 0)
        return error_wrap(err, r, "REDIS_URL");
    r = redis_trust(store.redis, redis_ca_file, err);
    return r < 0 ? error_wrap(err, r, "REDIS_CA_FILE") : 0;
}

int store_outwait(int (*step)(struct error *), struct error *err)
{
    int r;
    while ((r = step(err)) < 0 && err->kind == &ERROR_UNAVAILABLE)
        if (task_sleep(RETRY_DELAY_MS) < 0)
            return error_set(err, -ECANCELED, "wait for Postgres");
    return r;
}

int store_start(bool is_patient, struct error *err)
{
    redis_start(store.redis);
    int r = is_patient ? store_outwait(store_migrate, err) : store_migrate(err);

    /* Everything works without Redis, but the first creates would be cold. */
    deadline_t deadline = deadline_in(FIRST_REDIS_WAIT_MS);
    while (r == 0 && !redis_is_connected(store.redis) && !deadline_passed(deadline) &&
           task_sleep(RETRY_DELAY_MS) == 0)
        ;
    return r;
}

void store_flush(deadline_t deadline)
{
    event_flush(deadline);
    /* Redis answers in order. */
    struct error err;
    if (redis_call(store.redis, NULL, REDIS_COMMAND("PING"), NULL, &err) < 0)
        log_debug("notices may be lost", LOG_ERROR(&err));
}

bool store_describe_health(cJSON *health)
{
    bool is_up = postgres_is_up(store.postgres);
    json_add_text(health, "database", is_up ? "connected" : "disconnected");
    json_add_text(health, "redis", redis_is_connected(store.redis) ? "connected" : "disconnected");
    report_describe_health(health);
    return is_up;
}

int store_ask(const char *sql, struct sql_params params, bool *ret, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, sql, params, &rows, err);
    if (r == 0)
        *ret = PQntuples(rows) > 0 && row_bool(&(struct row){rows});
    return r;
}

int store_find(struct arena *arena, const char *sql, struct sql_params params, const PGresult **ret,
               struct error *err)
{
    int r = postgres_query(store.postgres, arena, sql, params, ret, err);
    return r == 0 && PQntuples(*ret) == 0 ? -ENOENT : r;
}

int store_query_texts(struct arena *arena, const char *sql, struct sql_params params,
                      const char ***ret, struct error *err)
{
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql, params, &rows, err);
    if (r != 0)
        return r;
    *ret = arena_alloc(arena, (PQntuples(rows) + 1) * sizeof **ret);
    for (int i = 0; i < PQntuples(rows); i++)
        (*ret)[i] = row_text(&(struct row){rows, i});
    return 0;
}
