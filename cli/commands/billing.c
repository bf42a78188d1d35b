#include "../command.h"

#define USAGE_COLUMNS "cpu_hours memory_gb_hours sandboxes=sandbox_creations cost=cost_micros:usd"

const struct command billing_commands[] = {
    {
        .name = "billing usage",
        .summary = "Show this period's usage and cost",
        .examples = "  emberpod billing usage\n",
        .request = {"GET /usage/current", .columns = "from=period_start to=period_end "
                                                     "storage_gb_hours network_gb " USAGE_COLUMNS},
    },
    {
        .name = "billing history",
        .summary = "List earlier usage",
        .options = OPTIONS(
            FIELD("--granularity", "PERIOD", TEXT, "granularity", "hourly, daily or monthly"),
            FIELD("--since", "DATE", TEXT, "start_date", "Such as 2030-01-01"),
            FIELD("--until", "DATE", TEXT, "end_date", "Likewise")),
        .examples = "  emberpod billing history --granularity monthly\n",
        .request = {"GET /usage/history", .list = "data",
                    .columns = "from=period_start " USAGE_COLUMNS},
    },
    {
        .name = "billing cost",
        .summary = "Show what a sandbox has cost",
        .options = OPTIONS(SANDBOX_OPERAND),
        .examples = "  emberpod billing cost $id\n",
        .request = {"GET /sandbox/{sandbox_id}/cost",
                    .columns = "sandbox=sandbox_id runtime_ms cost=cost_micros:usd"},
    },
    {
        .name = "billing prices",
        .summary = "List the prices",
        .examples = "  emberpod billing prices\n",
        .request = {"GET /usage/prices", .list = "prices",
                    .columns = "dimension unit price=price_micros:usd"},
    },
    {
        .name = "billing subscription",
        .summary = "Show the plan and the credit that is left",
        .examples = "  emberpod billing subscription\n",
        .request = {"GET /billing/subscription",
                    .columns = "plan exempt credit=credit.remaining_micros:usd "
                               "spent=credit.spent_micros:usd status=subscription.status "
                               "paid_until=subscription.current_period_end available_plans"},
    },
    {
        .name = "billing invoices",
        .summary = "List invoices",
        .options = OPTIONS(LIMIT_OPTION),
        .examples = "  emberpod billing invoices --limit 3\n",
        .request = {"GET /billing/invoices", .list = "invoices", .is_paged = true,
                    .columns =
                        "number status created cents_due=amount_due currency url=hosted_url"},
    },
    {0},
};
