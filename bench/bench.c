#include "bench.h"

#include <libgen.h>
#include <stdio.h>

#include "../cli/files.h"
#include "../cli/stack/postgres.h"
#include "common/clock.h"
#include "interrupt.h"
#include "sandbox.h"

#define SETTLE_TIMEOUT_MS 60000
#define SETTLE_POLL_MS 3
#define CLUSTER_SETTLE_POLL_MS 50

static bool has_announced_itself(void *server)
{
    cleanup_arena struct arena arena = {0};
    return strstr(server_output(server, &arena), "Emberpod is ready");
}

/* Beside the default state directory, since the disk decides what a durable commit costs. */
static int start_own_stack(struct bench *bench, const char **ret_dir, struct error *err)
{
    struct arena *arena = &bench->arena;
    struct server *server = &bench->own_stack;
    struct stack usual;
    unsetenv("EMBERPOD_DIR");
    int r = stack_locate(arena, NULL, &usual, err);
    r = r ?: directory_make(dirname(arena_strdup(arena, usual.dir)), stack_passage_mode(), err);
    r = r ?: server_prepare(server, arena, arena_printf(arena, "%s-bench", usual.dir), err);
    if (r < 0)
        return r;

    /* The server of the row `egress` is on loopback, and nothing else is to be reached. */
    const char *argv[] = {
        "/usr/bin/env",
        "EGRESS_OPEN_RANGES=127.0.0.1",
        "EGRESS_PUBLIC_ACCESS=false",
        bench->pool_size
            ? arena_printf(arena, "WARM_POOL_PROFILES=[{\"size\": %d}]", bench->pool_size)
            : "WARM_POOL_ENABLED=true",
        stack_program(&usual, "emberpod"),
        "up",
        "--dir",
        server->directory,
        "--port",
        "0",
        NULL,
    };
    *ret_dir = server->directory;
    return server_start(server, argv, has_announced_itself, server, err);
}

static int port_of(const char *url)
{
    const char *colon = strrchr(url ?: "", ':');
    return colon ? (int)strtol(colon + 1, NULL, 10) : 0;
}

int bench_open(struct bench *bench, const char *dir, struct error *err)
{
    bench->api = bench->pool_manager = client_of(0);
    postgres_ignore_environment();
    int r = dir ? 0 : start_own_stack(bench, &dir, err);
    r = r ?: manifest_find(&bench->arena, dir, &bench->stack, &bench->manifest, err);
    if (r < 0)
        return r;
    bench->database_url = postgres_url(&bench->stack);
    bench->api.port = port_of(bench->manifest.url);
    bench->pool_manager.port = port_of(bench->manifest.components[POOL_MANAGER].metrics_url);
    return sql_connect(bench, &bench->arena, &bench->observer, err);
}

int bench_close(struct bench *bench, struct error *err)
{
    client_close(&bench->api);
    client_close(&bench->pool_manager);
    buffer_clear(&bench->sandboxes);
    int r = server_remove(&bench->own_stack, err);
    arena_clear(&bench->arena);
    return r;
}

static void dismiss(void *argument)
{
    struct bench *visitor = argument;
    struct error ignored;
    if (sandbox_stop_all(visitor, &ignored) < 0)
        fprintf(stderr, "emberpod-bench: some sandboxes are left to expire\n");
    client_close(&visitor->api);
    buffer_clear(&visitor->sandboxes);
}

struct bench *bench_visitors(const struct bench *bench, struct arena *arena, size_t count)
{
    struct bench *visitors = arena_alloc(arena, count * sizeof *visitors);
    for (size_t i = 0; i < count; i++) {
        visitors[i] = (struct bench){.stack = bench->stack, .api = client_of(bench->api.port)};
        arena_defer(arena, dismiss, &visitors[i]);
    }
    return visitors;
}

int bench_read_health(struct bench *bench, struct arena *arena, cJSON **ret, struct error *err)
{
    struct client *client = &bench->pool_manager;
    int r = client_call(client, request_format(arena, "GET /health", NULL, NULL), err);
    r = r ?: client_read_json(client, 200, arena, ret, err);
    return r < 0 ? error_wrap(err, r, "ask the pool manager") : 0;
}

/* The pool manager learns of a claim a little late, and of a teardown never. Postgres knows. */
static int check_settled(struct bench *bench, bool *ret, struct error *err)
{
    static const char sql[] = "SELECT count(*) FILTER (WHERE state = 'ready'),"
                              " count(*) FILTER (WHERE state IN ('starting', 'doomed')) FROM pods";
    cleanup_arena struct arena arena = {0};
    PGresult *counts = NULL;
    cJSON *health = NULL;
    int r = sql_check(bench->observer, PQexec(bench->observer, sql), &arena, &counts, err);
    if (r < 0 || (r = bench_read_health(bench, &arena, &health, err)) < 0)
        return r;

    int64_t size = 0;
    bool are_full = true;
    const cJSON *pool;
    cJSON_ArrayForEach(pool, json_get(health, "pools")) {
        size += json_get_int(pool, "size", 0);
        are_full &= json_get_int(pool, "ready", 0) >= json_get_int(pool, "size", 0);
    }
    *ret = are_full && strtoll(PQgetvalue(counts, 0, 0), NULL, 10) >= size &&
           streq(PQgetvalue(counts, 0, 1), "0");
    return 0;
}

int bench_settle(struct bench *bench, struct error *err)
{
    deadline_t deadline = deadline_in(SETTLE_TIMEOUT_MS);
    int64_t poll_ms = bench->cluster.namespace ? CLUSTER_SETTLE_POLL_MS : SETTLE_POLL_MS;
    while (!deadline_passed(deadline)) {
        bool has_settled = false;
        int r = check_settled(bench, &has_settled, err);
        if (r < 0 || has_settled || (r = pause_ms(poll_ms, err)) < 0)
            return r;
    }
    return error_text(err, -ETIMEDOUT, "after %d s, pods are still starting or being removed",
                      SETTLE_TIMEOUT_MS / 1000);
}

static void finish_connection(void *connection)
{
    PQfinish(connection);
}

static int sql_failure(const PGconn *connection, struct error *err)
{
    const char *reason = PQerrorMessage(connection);
    return error_text(err, -EIO, "Postgres: %.*s", (int)strcspn(reason, "\n"), reason);
}

int sql_connect(const struct bench *bench, struct arena *arena, PGconn **ret, struct error *err)
{
    PGconn *connection = PQconnectdb(bench->database_url);
    arena_defer(arena, finish_connection, connection);
    if (PQstatus(connection) != CONNECTION_OK)
        return sql_failure(connection, err);
    *ret = connection;
    return 0;
}

static void clear_result(void *result)
{
    PQclear(result);
}

int sql_check(PGconn *connection, PGresult *result, struct arena *arena, PGresult **ret,
              struct error *err)
{
    arena_defer(arena, clear_result, result);
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        return sql_failure(connection, err);
    if (ret)
        *ret = result;
    return 0;
}
