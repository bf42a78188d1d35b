/* Where events wait while Postgres is down: a Redis stream. For lib/store alone. */
#pragma once

#include "common/base.h"

/*
 * Suspends. `events` is a JSON array of `count`, none older than `oldest_at`. Once both stores are
 * back, this process commits them, and records an `events.gap` if any are missing.
 */
void event_spool(const char *events, int64_t count, int64_t oldest_at);
