/*
 * Messages in Redis, from one process to whichever asks for them. A mailbox lasts only while its
 * sender renews it, so one that is gone shows that messages may have been lost. Every call
 * suspends. All but the first fail with -ENOENT, leaving `err` alone, if it is gone.
 */
#pragma once

#include "common/arena.h"
#include "common/error.h"

#define MAILBOX_LEASE_MS 10000

MUST_CHECK int mailbox_open(const char *name, struct error *err);
MUST_CHECK int mailbox_renew(const char *name, int64_t lease_ms, struct error *err);
/* Fails with -ENOSPC, leaving `err` alone, if `most` messages wait already. */
MUST_CHECK int mailbox_put(const char *name, const char *message, int64_t most, struct error *err);
/* Takes all that wait. The list lives in `arena`, and ends with NULL. */
MUST_CHECK int mailbox_take(struct arena *arena, const char *name, const char ***ret,
                            struct error *err);
MUST_CHECK int mailbox_close(const char *name, struct error *err);
