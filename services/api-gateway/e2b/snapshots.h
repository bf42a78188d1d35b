/* E2B's snapshots are checkpoints, and share one space of names with its templates. */
#pragma once

#include "request.h"

#define SNAPSHOTS_HOLD_NO_MEMORY                                                                   \
    "only files are saved, and processes end; ask for that with keep_memory=False (keepMemory: false) or the mode \"filesystem\""

/* Adds to the input of a create the template or the checkpoint that `name` stands for. Suspends. */
MUST_CHECK int snapshots_resolve(struct e2b_request *request, const char *name, cJSON *create,
                                 struct error *err);
