/* Files that come with the programs, in a checkout and in an installation alike. */
#pragma once

#include "options.h"

/* The resolved path of what the source tree has at deploy/`name`. */
MUST_CHECK int resource_find(struct arena *arena, const char *name, const char **ret,
                             struct error *err);
/* LOCAL_TOOLKIT_DIR, or where `up` otherwise looks. It need not exist. */
const char *resource_toolkit_dir(struct arena *arena);

/* Replaces this process with `argv`, whose first word is looked up on PATH. Gives the failure. */
MUST_CHECK int resource_exec(struct words argv, struct error *err);
