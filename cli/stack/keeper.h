/* Keeps one component running. */
#pragma once

#include "supervisor.h"

/* Starts it in a task of `supervisor->keepers`. Cancelling that task leaves the process running. */
MUST_CHECK int keeper_start(struct supervisor *supervisor, enum component_id id,
                            struct launch launch, struct error *err);

/* Suspends until it is healthy. Gives up, showing its log, if it keeps dying or takes too long. */
MUST_CHECK int keeper_await_ready(const struct component *component, struct error *err);
