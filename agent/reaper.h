/* The one place that collects the agent's children, orphans included. */
#pragma once

#include "common/clock.h"
#include "common/error.h"

/*
 * `on_child` hears the wait status of each child that ends or stops, and must not suspend.
 * Call this before any thread exists. From then on, SIGTERM from outside ends the agent.
 */
MUST_CHECK int reaper_setup(void (*on_child)(pid_t pid, int status), struct error *err);

/* Suspends until the reaper has next run. Fails with -ETIMEDOUT or -ECANCELED. */
int reaper_wait(deadline_t deadline);
