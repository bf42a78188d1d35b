/* Shared by the files of lib/store alone. */
#pragma once

#include "common/postgres.h"
#include "common/redis.h"
#include "store/event.h"
#include "store/idempotency.h"

extern struct store {
    struct postgres *postgres;
    struct redis *redis;
    const char *redis_url;
    int64_t redis_timeout_ms;
    const char *namespace;
} store;

MUST_CHECK int store_migrate(struct error *err);

/* Runs a statement whose one row starts with a boolean, or that has no row for false. */
MUST_CHECK int store_ask(const char *sql, struct sql_params params, bool *ret, struct error *err);

/* Between a timestamptz and Unix milliseconds, in SQL. A parameter of 0 is NULL. */
#define SQL_MS(column) "(extract(epoch FROM " column ") * 1000)::bigint"
#define SQL_TIME(parameter)                                                                        \
    "(timestamptz 'epoch' + nullif(" parameter "::bigint, 0) * interval '1 ms')"
#define SQL_AFTER_MS(parameter) "(now() + " parameter "::bigint * interval '1 ms')"

/* Inserts the events in $1, a JSON array of what event_append_json() writes. A WHERE may follow. */
#define SQL_INSERT_EVENTS(outage)                                                                  \
    "INSERT INTO events (id, created_at, org_id, user_id, key_id, sandbox_id, request_id, action," \
    " outcome, details, outage) SELECT e.*, " outage " FROM jsonb_to_recordset($1) AS e(id text,"  \
    " created_at timestamptz, org_id text, user_id text, key_id text, sandbox_id text,"            \
    " request_id text, action text, outcome text, details jsonb)"

void event_append_json(struct buffer *out, const struct event *event);

/*
 * Ends a WITH list in which `changed` has a row if the change was made, and then commits its
 * journal with it. The statement's first parameters are JOURNAL_PARAMS, so its own start at $7.
 */
#define SQL_JOURNAL                                                                                        \
    " noted AS (" SQL_INSERT_EVENTS(                                                                       \
        "NULL") " WHERE EXISTS (SELECT FROM changed)),"                                                    \
                " keyed AS (INSERT INTO idempotency_keys (org_id, key, fingerprint, response, sandbox_id)" \
                "  SELECT $2, $3::text, $4, $5::json, $6 FROM changed WHERE $3::text IS NOT NULL) "

#define JOURNAL_PARAMS(arena, journal)                                                             \
    journal_event_json(arena, journal), (journal)->event.actor.org_id, (journal)->idempotency.key, \
        (journal)->idempotency.fingerprint, (journal)->idempotency.response,                       \
        (journal)->event.sandbox_id

const char *journal_event_json(struct arena *arena, const struct journal *journal);
