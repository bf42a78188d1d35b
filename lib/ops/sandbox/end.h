/* Ending a sandbox, for whatever reason. Both suspend, and fail with -ESTALE if it has changed. */
#pragma once

#include "store/sandbox.h"

/* Commits the end, kills the workload, and leaves the pod to the reaper. `detail` may be NULL. */
MUST_CHECK int sandbox_end(const struct sandbox *sandbox, const char *reason, const char *detail,
                           const struct journal *journal, struct error *err);

/* The same when no caller asked for it: records a `sandbox.end` event. */
MUST_CHECK int sandbox_end_unasked(const struct sandbox *sandbox, const char *reason,
                                   const char *detail, struct error *err);
