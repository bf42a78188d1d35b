#include "store/metering.h"

#include "store/internal.h"

static const char *const dimension_names[] = {
    [USAGE_CPU] = "cpu",       [USAGE_MEMORY] = "memory",       [USAGE_STORAGE] = "storage",
    [USAGE_EGRESS] = "egress", [USAGE_CREATIONS] = "creations",
};

int64_t metered_cost_micros(const struct metered *metered)
{
    int64_t sum = 0;
    for (size_t dimension = 0; dimension < USAGE_DIMENSION_COUNT; dimension++)
        sum += metered->cost_micros[dimension];
    return sum;
}

/* Reads a dimension, its quantity and its cost. Passes over one of a later release. */
static void read_dimension(struct row *row, struct metered *metered)
{
    const char *name = row_text(row);
    for (size_t dimension = 0; dimension < USAGE_DIMENSION_COUNT; dimension++) {
        if (streq(name, dimension_names[dimension])) {
            metered->quantity[dimension] = row_int(row);
            metered->cost_micros[dimension] = row_int(row);
        }
    }
}

int metering_load_sandbox(const char *sandbox_id, struct metered *ret, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena, "SELECT * FROM usage_of_sandbox($1)",
                           SQL_PARAMS(sandbox_id), &rows, err);
    if (r < 0)
        return r;
    *ret = (struct metered){0};
    for (int i = 0; i < PQntuples(rows); i++)
        read_dimension(&(struct row){rows, i}, ret);
    return 0;
}

/* The first row is the range. The others are a period and a dimension each. */
static const char load_history[] =
    "WITH given AS MATERIALIZED (SELECT step, date_trunc($length, to_timestamp(0)"
    "    + $start::bigint * interval '1 ms', 'UTC') AS since,"
    "   (date_trunc($length, timestamp 'epoch' + ($end::bigint - 1) * interval '1 ms') + step)"
    "    AT TIME ZONE 'UTC' AS until"
    "  FROM CAST('1 ' || $length AS interval) step),"
    " unrecorded AS (SELECT u.* FROM placements p, LATERAL (SELECT s FROM sandboxes s"
    "    WHERE s.id = p.sandbox_id AND s.org_id = $org OFFSET 0) own, unrecorded_compute(p, s) u"
    "   WHERE NOT p.is_settled"
    "  UNION ALL SELECT u.* FROM storage_spans span, unrecorded_storage(span) u"
    "   WHERE span.org_id = $org),"
    " parts AS ((SELECT started_at, dimension, quantity, worth FROM usage_periods"
    "   WHERE org_id = $org AND length = $length"
    "    AND started_at >= (SELECT since FROM given) AND started_at < (SELECT until FROM given)"
    "   ORDER BY started_at LIMIT $most_rows)"
    "  UNION ALL SELECT date_trunc($length, occurred_at, 'UTC'), dimension, quantity,"
    "    quantity::numeric * price_micros"
    "   FROM unrecorded, given WHERE occurred_at >= since AND occurred_at < until)"
    " SELECT unix_ms(since), unix_ms(until), NULL AS dimension, NULL, NULL FROM given"
    " UNION ALL SELECT unix_ms(started_at),"
    "  unix_ms((started_at AT TIME ZONE 'UTC' + step) AT TIME ZONE 'UTC'),"
    "  dimension, sum(quantity), div(sum(worth), quantity_per_unit)"
    " FROM parts LEFT JOIN usage_prices USING (dimension), given"
    " GROUP BY started_at, step, dimension, quantity_per_unit"
    " ORDER BY 1, dimension NULLS FIRST";

int metering_load_history(struct arena *arena, const char *org_id, const struct usage_range *range,
                          int64_t limit, struct usage_history *ret, struct error *err)
{
    const PGresult *rows;
    int r = store_report(arena, load_history,
                         SQL_NAMED({"org", org_id}, {"length", range->length},
                                   {"start", INT_TEXT(range->start)}, {"end", INT_TEXT(range->end)},
                                   {"most_rows", INT_TEXT(limit * USAGE_DIMENSION_COUNT)}),
                         &rows, err);
    if (r < 0)
        return r;

    struct row row = {rows};
    *ret = (struct usage_history){.range.length = range->length};
    ret->range.start = row_int(&row);
    ret->range.end = row_int(&row);
    ret->periods = arena_alloc(arena, MIN(PQntuples(rows), limit) * sizeof *ret->periods);
    for (int i = 1; i < PQntuples(rows); i++) {
        row = (struct row){rows, i};
        int64_t start = row_int(&row);
        int64_t end = row_int(&row);
        bool is_new = ret->count == 0 || ret->periods[ret->count - 1].start != start;
        if (is_new && (int64_t)ret->count == limit)
            break;
        if (is_new)
            ret->periods[ret->count++] = (struct usage_period){start, end};
        read_dimension(&row, &ret->periods[ret->count - 1].metered);
    }
    return 0;
}
