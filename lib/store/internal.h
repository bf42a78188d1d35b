/* Shared by the files of lib/store alone. */
#pragma once

#include "common/postgres.h"
#include "common/redis.h"
#include "store/event.h"
#include "store/idempotency.h"

extern struct store {
    struct postgres *postgres;
    struct redis *redis;
    const char *database_url;
    const char *namespace;
} store;

MUST_CHECK int store_migrate(struct error *err);

/* Runs a statement whose one row starts with a boolean, or that has no row for false. */
MUST_CHECK int store_ask(const char *sql, struct sql_params params, bool *ret, struct error *err);
/* Runs a statement, and gives -ENOENT, without a message, if it has no row. */
MUST_CHECK int store_find(struct arena *arena, const char *sql, struct sql_params params,
                          const PGresult **ret, struct error *err);
/* Gives the first column of each row, and then NULL, in `arena`. */
MUST_CHECK int store_query_texts(struct arena *arena, const char *sql, struct sql_params params,
                                 const char ***ret, struct error *err);

/* Fills `list->items` from the first `how_many` of `rows`, each with `read(struct row *, item *)`.
 */
#define READ_ROWS(arena, rows, how_many, read, list)                                               \
    do {                                                                                           \
        (list)->count = (how_many);                                                                \
        (list)->items = arena_alloc(arena, (list)->count * sizeof *(list)->items);                 \
        for (size_t each = 0; each < (list)->count; each++)                                        \
            read(&(struct row){rows, (int)each}, &(list)->items[each]);                            \
    } while (0)

/*
 * postgres_query() for a statement of a report, which only reads. It runs on the read replica if
 * that has all that was committed before this call, and otherwise on the primary.
 */
MUST_CHECK int store_report(struct arena *arena, const char *sql, struct sql_params params,
                            const PGresult **ret, struct error *err);

/* Of a row of `sandboxes` that has not ended: the reaper is not about to end it for its expiry. */
#define SQL_IS_UNEXPIRED                                                                           \
    " (sandboxes.expires_at > now() OR state = 'creating'"                                         \
    "  OR state = 'running' AND (pauses_on_expiry OR pause_phase IS NOT NULL)) "

/* For the organization `o`: the columns that row_funds() reads, and the join that they need. */
#define SQL_FUNDS " b.granted_micros - b.spent_micros, b.subscription_id IS NOT NULL, b.is_paying "
#define SQL_JOIN_FUNDS " LEFT JOIN billing_accounts b ON b.org_id = o.id "
struct funds;
void row_funds(struct row *row, struct funds *ret);

#define TEMPLATE_POOL_PREFIX "template:"
/* Of a row of `pods`. */
#define SQL_IS_IN_TEMPLATE_POOL " starts_with(pool, '" TEMPLATE_POOL_PREFIX "') "

/* A JSON array of what event_append_json() writes, in $events, as rows. */
#define SQL_EVENT_COLUMNS                                                                          \
    "id, created_at, org_id, user_id, key_id, sandbox_id, request_id, action, outcome, details"
#define SQL_GIVEN_EVENTS                                                                           \
    " jsonb_to_recordset($events) AS given(id text, created_at timestamptz, org_id text,"          \
    " user_id text, key_id text, sandbox_id text, request_id text, action text, outcome text,"     \
    " details jsonb) "
#define SQL_INSERT_EVENTS                                                                          \
    "INSERT INTO events (" SQL_EVENT_COLUMNS ") SELECT * FROM" SQL_GIVEN_EVENTS

void event_append_json(struct buffer *out, const struct event *event);

/*
 * A condition that is true while the job is held under the fence of FENCE_PARAMS, or if that is
 * zeroed. Otherwise the whole statement fails with -ENOLCK.
 */
#define SQL_FENCE " ($fence_job::text IS NULL OR check_job_fence($fence_job, $fence_number)) "
/* clang-format off */
#define FENCE_PARAMS(fence) {"fence_job", (fence)->job_id}, {"fence_number", INT_TEXT((fence)->number)}
/* clang-format on */

/*
 * A member of a WITH list that enqueues the job of ENQUEUE_PARAMS, which may be NULL, if `changed`
 * has a row. Call job_announce() after the statement.
 */
#define SQL_ENQUEUE                                                                                 \
    " enqueued AS (INSERT INTO jobs (id, kind, org_id, user_id, key_id, request_id, input, due_at)" \
    "  SELECT id, kind, org_id, user_id, key_id, request_id, input, now_plus_ms(delay_ms)"          \
    "  FROM jsonb_to_recordset($new_job) AS given(id text, kind text, org_id text, user_id text,"   \
    "   key_id text, request_id text, input jsonb, delay_ms bigint)"                                \
    "  WHERE EXISTS (SELECT FROM changed) ON CONFLICT (id) DO NOTHING) "
/* clang-format off */
#define ENQUEUE_PARAMS(arena, job) {"new_job", new_job_json(arena, job)}
/* clang-format on */

struct new_job;
const char *new_job_json(struct arena *arena, struct new_job *job);

/*
 * Ends a WITH list in which `changed` has a row if the change was made, and then commits its
 * journal with it. The statement's parameters include JOURNAL_PARAMS, and so FENCE_PARAMS.
 */
#define SQL_JOURNAL SQL_JOURNAL_ANSWERING("$response::json")
#define SQL_JOURNAL_ANSWERING(response)                                                            \
    " noted AS (" SQL_INSERT_EVENTS " WHERE EXISTS (SELECT FROM changed) AND" SQL_FENCE "),"       \
    " keyed AS (INSERT INTO idempotency_keys (org_id, key, fingerprint, response, sandbox_id)"     \
    "  SELECT $key_org_id, $key::text, $fingerprint, " response ", $key_sandbox_id"                \
    "  FROM changed WHERE $key::text IS NOT NULL) "

/* Parts of such a list, for the key of a call on the sandbox $id that committed without a response.
 * One gives it $response. The other gives the key back, so that a retry can use it. */
#define SQL_ANSWER_KEY                                                                             \
    " answered AS (UPDATE idempotency_keys SET response = $response::json"                         \
    "  WHERE sandbox_id = $id AND response IS NULL AND EXISTS (SELECT FROM changed)),"
#define SQL_RELEASE_KEY                                                                            \
    " released AS (DELETE FROM idempotency_keys"                                                   \
    "  WHERE sandbox_id = $id AND response IS NULL AND EXISTS (SELECT FROM changed)),"

/* clang-format off */
#define JOURNAL_PARAMS(arena, journal)                   \
    {"events", journal_event_json(arena, journal)},      \
    FENCE_PARAMS(&(journal)->fence),                     \
    {"key_org_id", (journal)->event.actor.org_id},       \
    {"key", (journal)->idempotency.key},                 \
    {"fingerprint", (journal)->idempotency.fingerprint}, \
    {"response", (journal)->idempotency.response},       \
    {"key_sandbox_id", (journal)->event.sandbox_id}
/* clang-format on */

const char *journal_event_json(struct arena *arena, const struct journal *journal);
