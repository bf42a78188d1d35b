/* What E2B says of a file. */
#pragma once

#include "request.h"

/* From one of our entries. */
void entry_describe(const cJSON *entry, cJSON *out);
/* Adds the member `entry` for an absolute path, and on failure nothing. Suspends. */
MUST_CHECK int entry_add(const struct e2b_caller *caller, const char *sandbox_id, const char *path,
                         cJSON *out, struct error *err);
