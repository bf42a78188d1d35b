/* The stack under measurement, and our connections to it. Every call blocks. */
#pragma once

#include <libpq-fe.h>

#include "../cli/stack/manifest.h"
#include "client.h"
#include "server.h"

struct bench {
    struct arena arena;
    int64_t seconds;   /* how long a row measures */
    int64_t file_size; /* of a transfer */

    struct server own_stack; /* zeroed if the stack was already running */
    struct stack stack;
    struct manifest manifest;
    const char *database_url;
    struct {
        const char *namespace; /* the sandboxes'; NULL for a local stack */
        const char *image;
    } cluster;

    struct client api;
    struct client pool_manager;
    PGconn *observer;        /* never timed */
    struct buffer sandboxes; /* the ids of those that we must stop, each terminated */
    size_t creates;
    size_t warm_creates;
    int pool_size; /* of a stack that we start; 0 for the default */
};

/* With NULL for `dir`, starts a stack. Call bench_close() afterwards, even after a failure. */
MUST_CHECK int bench_open(struct bench *bench, const char *dir, struct error *err);
/* Likewise for an installation of the chart. Of `stack`, it has only the API key. */
MUST_CHECK int bench_open_cluster(struct bench *bench, struct error *err);
MUST_CHECK int bench_close(struct bench *bench, struct error *err);

/* `count` copies that each have their own connection and sandboxes. Both end with `arena`. */
struct bench *bench_visitors(const struct bench *bench, struct arena *arena, size_t count);

/* The pool manager's /health. */
MUST_CHECK int bench_read_health(struct bench *bench, struct arena *arena, cJSON **ret,
                                 struct error *err);
/* Waits until every pool is full, and no pod is starting or being removed. */
MUST_CHECK int bench_settle(struct bench *bench, struct error *err);

/* A connection to the stack's Postgres, which closes with `arena`. */
MUST_CHECK int sql_connect(const struct bench *bench, struct arena *arena, PGconn **ret,
                           struct error *err);
/* Takes what a call on `connection` gave. It lives in `arena`, and `ret` may be NULL. */
MUST_CHECK int sql_check(PGconn *connection, PGresult *result, struct arena *arena, PGresult **ret,
                         struct error *err);
