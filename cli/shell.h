/* Text that a user pastes into a shell, or that a shell evaluates. */
#pragma once

#include "common/arena.h"

/* `text` as one word, quoted only if it has to be. */
const char *shell_quote(struct arena *arena, const char *text);
