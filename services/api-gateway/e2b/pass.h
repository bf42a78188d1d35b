/*
 * E2B's SDKs send their API key only to the control plane. To a sandbox they show a pass, which
 * stands for that key on that one sandbox, and so ends with the key.
 */
#pragma once

#include "store/ticket.h"

enum pass_kind {
    PASS_ACCESS,  /* envdAccessToken */
    PASS_TRAFFIC, /* trafficAccessToken: only for ports and for managing contexts */
};

/* It lives in `arena`. */
const char *pass_issue(struct arena *arena, enum pass_kind kind, const struct ticket_grant *grant);
/* What `text`, which may be NULL, grants on this sandbox; or NULL. */
const struct ticket_grant *pass_read(struct arena *arena, enum pass_kind kind,
                                     const char *sandbox_id, const char *text);
