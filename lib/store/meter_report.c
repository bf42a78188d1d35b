#include "store/meter_report.h"

#include "store/internal.h"

static void read_report(struct row *row, struct meter_report *report)
{
    report->identifier = row_text(row);
    report->org_id = row_text(row);
    report->customer_id = row_text(row);
    report->dimension = row_text(row);
    report->micros = row_int(row);
}

int meter_report_take(struct arena *arena, int64_t rest_ms, int64_t limit,
                      struct meter_report_list *ret, struct error *err)
{
    /* A later one goes on growing until the one before it is acknowledged, so an outage leaves two
     * rows at most. A settlement locks several, and is never waited for. */
    static const char sql[] =
        "WITH due AS MATERIALIZED (SELECT identifier FROM meter_reports r"
        "  WHERE coalesce(sent_at, created_at) <= now_plus_ms($1) AND (sent_at IS NOT NULL"
        "   OR NOT EXISTS (SELECT FROM meter_reports"
        "    WHERE (org_id, dimension) = (r.org_id, r.dimension) AND sent_at IS NOT NULL))"
        "  ORDER BY coalesce(sent_at, created_at) LIMIT $2 FOR UPDATE SKIP LOCKED)"
        " UPDATE meter_reports r SET sent_at = now() FROM due, billing_accounts b"
        " WHERE r.identifier = due.identifier AND b.org_id = r.org_id"
        " RETURNING r.identifier, r.org_id, customer_id, dimension, micros";
    const PGresult *rows;
    int r = postgres_query(store.postgres, arena, sql,
                           SQL_PARAMS(INT_TEXT(-rest_ms), INT_TEXT(limit)), &rows, err);
    if (r < 0)
        return r;

    READ_ROWS(arena, rows, PQntuples(rows), read_report, ret);
    return 0;
}

int meter_report_remove(const char *identifier, struct error *err)
{
    return postgres_query(store.postgres, NULL, "DELETE FROM meter_reports WHERE identifier = $1",
                          SQL_PARAMS(identifier), NULL, err);
}

int meter_report_age(int64_t *ret_ms, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const PGresult *rows;
    int r = postgres_query(store.postgres, &arena,
                           "SELECT unix_ms(now()) - unix_ms(min(created_at)) FROM meter_reports",
                           SQL_NO_PARAMS, &rows, err);
    if (r == 0)
        *ret_ms = row_int(&(struct row){rows});
    return r;
}
