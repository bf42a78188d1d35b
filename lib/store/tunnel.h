/* Tunnel records. One is live until it is deleted, it expires or its sandbox ends. */
#pragma once

#include "common/buffer.h"
#include "store/idempotency.h"

/* The port of a tunnel to all of them. Its id is its sandbox's. */
#define TUNNEL_ALL_PORTS 0

struct tunnel {
    const char *id;
    const char *sandbox_id;
    const char *org_id;
    int64_t port;
    const char *token_hash; /* NULL: it is public */
    int64_t created_at;
    int64_t expires_at;
};

struct tunnel_list {
    struct tunnel *items;
    size_t count;
};

/* What these give lives in `arena`. Fails with -ENOENT, leaving `err` alone, unless it is live. */
MUST_CHECK int tunnel_load(struct arena *arena, const char *id, struct tunnel *ret,
                           struct error *err);
/* A sandbox's live ones, oldest first. */
MUST_CHECK int tunnel_list(struct arena *arena, const char *sandbox_id, struct tunnel_list *ret,
                           struct error *err);

/* An edition is a tunnel's id and `created_at`, which tells it from one that has replaced it. */
void tunnel_append_edition(struct buffer *editions, const struct tunnel *tunnel);
/* Those of `editions` that are not live, with only those two members. */
MUST_CHECK int tunnel_find_ended(struct arena *arena, const char *editions, struct tunnel_list *ret,
                                 struct error *err);

/* Replaces one with the same id. Fails with -EDQUOT if the sandbox has `limit` already, and with
 * -ESTALE if it has ended. */
MUST_CHECK int tunnel_insert(const struct tunnel *tunnel, int64_t limit,
                             const struct journal *journal, struct error *err);
/* Fails with -ENOENT, leaving `err` alone, unless it is a live one of that sandbox. */
MUST_CHECK int tunnel_delete(const char *id, const char *sandbox_id, const struct journal *journal,
                             struct error *err);

/* Removes a batch of rows that are not live. */
MUST_CHECK int tunnel_purge(bool *ret_has_more, struct error *err);
