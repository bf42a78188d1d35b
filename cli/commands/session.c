#include "execute.h"

#define SESSION_OPERAND OPERAND("SESSION", TEXT, "session_id", "A session's id")
#define CHANGE(verb, what)                                                                         \
    {                                                                                              \
        .name = "session " verb, .summary = what, .options = OPTIONS(SESSION_OPERAND),             \
        .examples = "  emberpod session " verb " $session\n",                                      \
        .request = {"POST /agent-sessions/{session_id}/" verb, .item = "session",                  \
                    .says = "{id} is {status}."},                                                  \
    }

const struct command session_commands[] = {
    {
        .name = "session create",
        .summary = "Define an agent session, and print its id",
        .options = OPTIONS(
            FIELD("--name", "NAME", TEXT, "name", "To find it by"), SHAPE_OPTIONS("sandbox."),
            FIELD("--template", "NAME", TEXT, "sandbox.template", "What its sandbox starts from"),
            FIELD("--max-cents", "N", INT, "budget.cost_cap_cents", "End it at this cost"),
            FIELD("--max-commands", "N", INT, "budget.iteration_limit", "End it after so many"),
            FIELD("--max-seconds", "N", INT, "budget.duration_limit_seconds", "End it by then"),
            FIELD("--rotate-every", "SECONDS", INT, "rotation.interval_seconds",
                  "Move to a fresh sandbox this often"),
            FIELD("--on-end", "ACTION", TEXT, "on_end", "stop, pause or keep its sandbox")),
        .examples = "  session=$(emberpod session create --name triage --max-commands 50)\n"
                    "  emberpod session start $session\n",
        .request = {"POST /agent-sessions", .item = "session", .says = "{id}"},
    },
    CHANGE("start", "Give a new session its sandbox"),
    {
        .name = "session execute",
        .summary = "Run a command through a session, against its budget",
        .kind = COMMAND_CLIENT,
        .options = OPTIONS(SESSION_OPERAND, EXECUTE_OPTIONS),
        .examples = "  emberpod session execute $session 'echo hello > note'\n",
        .failure_status = EXIT_OWN_FAILURE,
        .run = execute_run,
    },
    {
        .name = "session list",
        .summary = "List sessions",
        .options = OPTIONS(FIELD("--status", "STATUS", TEXT, "status", "Such as running"),
                           FIELD("--search", "TEXT", TEXT, "search", "In names and descriptions"),
                           LIMIT_OPTION),
        .examples = "  emberpod session list --status running\n",
        .request = {"GET /agent-sessions", .list = "sessions", .is_paged = true,
                    .columns =
                        "id status sandbox=current_sandbox_id commands=total_exec_count name"},
    },
    {
        .name = "session get",
        .summary = "Describe a session",
        .options = OPTIONS(SESSION_OPERAND),
        .examples = "  emberpod session get $session\n",
        .request = {"GET /agent-sessions/{session_id}", .item = "session",
                    .columns = "id name status sandbox=current_sandbox_id budget=budget_config "
                               "commands=total_exec_count seconds=budget_consumed.duration_seconds "
                               "cost=budget_consumed.cost_micros:usd rotations=rotation_count "
                               "created=created_at ended=completed_at error=error_message"},
    },
    {
        .name = "session events",
        .summary = "Show a session's history",
        .options = OPTIONS(SESSION_OPERAND, LIMIT_OPTION),
        .examples = "  emberpod session events $session\n",
        .request = {"GET /agent-sessions/{session_id}/events", .list = "events", .is_paged = true,
                    .columns = "n=sequence_number time=created_at type=event_type "
                               "subtype=event_subtype error=error_message"},
    },
    CHANGE("pause", "Pause a session and its sandbox"),
    CHANGE("resume", "Resume a paused session"),
    CHANGE("rotate", "Move a session to a fresh sandbox"),
    CHANGE("stop", "End a session once its commands have"),
    CHANGE("cancel", "End a session at once"),
    {
        .name = "session delete",
        .summary = "Cancel sessions, and delete their history",
        .options = OPTIONS(OPERAND("SESSION...", LIST, "session_id", "The ids of sessions")),
        .examples = "  emberpod session delete $session\n",
        .request = {"DELETE /agent-sessions/{session_id}", .says = "Deleted {session_id}."},
    },
    {0},
};
