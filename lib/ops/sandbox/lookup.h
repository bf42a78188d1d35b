/*
 * Sandbox records, cached. A change anywhere sends a notice that makes the cache reload; without
 * notices it reloads every time. While Postgres is down, the last known record stands if it says
 * that the sandbox runs: one that was paused or due may have been resumed or extended since.
 */
#pragma once

#include "store/sandbox.h"

enum lookup_freshness {
    LOOKUP_CACHED,
    LOOKUP_FRESH,
};

void sandbox_lookup_start(void);

/* Suspends. Strings live in `arena`.
 * Fails with -ENOENT, leaving `err` alone, if `id` is unknown. */
MUST_CHECK int sandbox_lookup(struct arena *arena, const char *id, enum lookup_freshness freshness,
                              struct sandbox *ret, struct error *err);
/* After this process has changed it: `sandbox` is what the record now says. */
void sandbox_remember(const struct sandbox *sandbox);

/* The 404 for one that has ended, also if the reaper has yet to notice its expiry. */
MUST_CHECK int sandbox_refuse_if_ended(const struct sandbox *sandbox, struct error *err);
