#include "../command.h"

const struct command audit_commands[] = {
    {
        .name = "audit list",
        .summary = "List what was done, newest first: by default the last 50",
        .options =
            OPTIONS(FIELD("--sandbox", "ID", TEXT, "sandbox_id", "Only in this sandbox"),
                    FIELD("--user", "ID", TEXT, "user_id", "Only by this user"),
                    FIELD("--action", "NAME", TEXT, "action", "Such as command.execute"),
                    FIELD("--outcome", "OUTCOME", TEXT, "outcome", "success or failure"),
                    FIELD("--since", "TIME", TEXT, "start_time", "Such as 2030-01-01T00:00:00Z"),
                    FIELD("--until", "TIME", TEXT, "end_time", "Likewise"), LIMIT_OPTION),
        .examples = "  emberpod audit list --sandbox $id\n"
                    "  emberpod audit list --outcome failure --limit 1000 --json\n",
        .request = {"GET /audit", .defaults = "{\"limit\": 50}", .list = "events", .is_paged = true,
                    .columns = "time=timestamp action outcome sandbox=sandbox_id resource:short"},
    },
    {
        .name = "audit summary",
        .summary = "Count what was done in a sandbox",
        .options = OPTIONS(SANDBOX_OPERAND),
        .examples = "  emberpod audit summary $id\n",
        .request = {"GET /sandbox/{sandbox_id}/audit/summary",
                    .columns = "events=total_events commands=commands_executed files_written "
                               "files_read secrets=secrets_accessed errors"},
    },
    {0},
};
