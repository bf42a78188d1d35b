/* Others' text, made unable to steer a terminal. Results live in `arena`. */
#pragma once

#include "common/arena.h"

/* One line. Controls become JSON's escapes, so that compact JSON keeps its meaning. */
const char *safe_text(struct arena *arena, const char *text);
/* For a log or a program's output: keeps its lines and tabs, and drops its colours. */
const char *safe_lines(struct arena *arena, const char *text);
