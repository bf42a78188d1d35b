/* Which server the commands talk to. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

struct deployment {
    const char *url;
    const char *key;
    const char *ca_file; /* NULL: the system's authorities */
    const char *source;  /* what chose it, for messages */
    bool is_local;       /* it is a local stack, found by its directory */
};

/*
 * The first of: the local stack in `dir`, EMBERPOD_URL, the stack in EMBERPOD_DIR, the saved
 * settings, and the default local stack. Strings live in `arena`. Even after a failure, `is_local`
 * says whether it looked for a local stack.
 */
MUST_CHECK int deployment_find(struct arena *arena, const char *dir, struct deployment *ret,
                               struct error *err);

bool deployment_could_be_key(const char *text);
/* Whether a key that is sent there stays secret: it is https://, or this machine. */
bool deployment_is_confidential(const char *url);
