/* Calls that repeat an idempotency key. Both functions suspend. */
#pragma once

#include "ops/operation.h"

/* Once the input is there: checks any key, and gives a replayable call its fingerprint. */
MUST_CHECK int replay_prepare(struct call *call, struct error *err);

/* Gives the call its `replayed_result`. Fails with -ENOENT, leaving `err` alone, if it is the first
 * with its key. */
MUST_CHECK int replay_find(struct call *call, struct error *err);
