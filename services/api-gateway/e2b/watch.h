/* A directory's changes, as E2B's events. */
#pragma once

#include "request.h"

struct watch {
    struct arena *arena;
    const struct e2b_caller *caller;
    const char *sandbox_id;
    const cJSON *wish; /* the message of WatchDir or CreateWatcher */
    /* `kind` is start, filesystem or keepalive. It may suspend, and a failure ends the watch. */
    int (*tell)(struct watch *watch, const char *kind, const cJSON *content, struct error *err);

    /* watch.c's own. */
    struct call call;
    int verdict;
    struct error failure;
};

/* Suspends until the directory is gone. Fails if changes were missed. */
MUST_CHECK int watch_run(struct watch *watch, struct error *err);
