#pragma once

#include "findings.h"

/* Whether this machine can run the local stack in `dir` (NULL: the default), and how that is if it
 * runs. Suspends. */
void machine_check(struct arena *arena, const char *dir, cJSON *findings);
