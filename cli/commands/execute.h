/* What `execute` and `session execute` share. */
#pragma once

#include "../client/execution.h"

#define EXECUTE_OPTIONS                                                                            \
    OPERAND("COMMAND...", REST, "words", "One word is a line for bash; several are an argv"),      \
        FIELD("--cwd", "PATH", TEXT, "request.working_dir", "Where it starts"),                    \
        FIELD("--env", "NAME=VALUE", PAIRS, "request.env", "Set a variable; may be repeated"),     \
        {"--timeout", "SECONDS", OPTION_INT, NULL, "Kill it after this long (default 600)",        \
         1,           86400,     "timeout"},                                                       \
        FIELD("--stdin", NULL, FLAG, "stdin", "Read standard input to its end, for the command")

/* In the sandbox of the field `sandbox_id`, or through the session of `session_id`. */
int execute_run(struct invocation *invocation, struct error *err);
