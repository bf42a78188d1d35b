/* Checkpoint records. A record and its references to packs change in one transaction. */
#pragma once

#include "store/idempotency.h"

/* Only a user's is listed, or can be named in a request. */
#define CHECKPOINT_OF_USER "user"
#define CHECKPOINT_OF_PAUSE "pause"
#define CHECKPOINT_OF_FORK "fork"
#define CHECKPOINT_OF_TEMPLATE "template"

struct checkpoint {
    const char *id;
    const char *org_id;
    const char *sandbox_id;
    const char *creator_id; /* NULL if Emberpod itself acted */
    const char *kind;
    const char *name;
    const char *description; /* or NULL */
    const char *metadata;    /* JSON, or NULL */
    int64_t created_at;
    int64_t size;
    int64_t file_count;
    int64_t stored_bytes;
    const char *checksum;
    const char *selection; /* JSON: {roots, exclude} */
    const char *notes;     /* JSON: {skipped_count, skipped, changed_count, changed} */
    bool has_environment;
    /* A list leaves these out. */
    const char *manifest;    /* the hashes of its chunks, in hex */
    const char *environment; /* sealed, or NULL */
};

/* What these give lives in `arena`. Fails with -ENOENT, leaving `err` alone, if `id` is unknown. */
MUST_CHECK int checkpoint_select(struct arena *arena, const char *org_id, const char *id,
                                 struct checkpoint *ret, struct error *err);

struct checkpoint_filter {
    const char *org_id;
    const char *viewer_id;  /* if set, leaves out those of sandboxes that the user may not see */
    const char *sandbox_id; /* optional */
    const char *name;       /* optional */
    int64_t limit;
    int64_t offset;
};

struct checkpoint_list {
    struct checkpoint *items;
    size_t count;
};

/* Users' checkpoints, newest first. `ret_total` ignores the limit and the offset. */
MUST_CHECK int checkpoint_list(struct arena *arena, const struct checkpoint_filter *filter,
                               struct checkpoint_list *ret, int64_t *ret_total, struct error *err);
/* Some of the others, which may be held no longer. */
MUST_CHECK int checkpoint_list_due(struct arena *arena, struct checkpoint_list *ret,
                                   struct error *err);
/* Of users' checkpoints. */
MUST_CHECK int checkpoint_count(const char *org_id, int64_t *ret, struct error *err);

/* Set one of the two. */
struct checkpoint_uses {
    const char *json;        /* from each pack's id to its bits, as "x" and hex */
    const char *original_id; /* for a clone */
};

/*
 * `journal` may be NULL. Unless it is a clone, it becomes its sandbox's base. Fails with -EDQUOT at
 * `limit` users' checkpoints, and with -ESTALE if a chunk or the original has gone.
 */
MUST_CHECK int checkpoint_insert(const struct checkpoint *checkpoint, struct checkpoint_uses uses,
                                 int64_t limit, const struct journal *journal, struct error *err);
/* Does nothing if the checkpoint has gone. */
MUST_CHECK int checkpoint_set_base(const char *sandbox_id, const char *id, struct error *err);
/* Forgets the bases of sandboxes that have ended. */
MUST_CHECK int checkpoint_purge_bases(struct error *err);
/* `journal` may be NULL. Fails with -ENOENT, or with -EBUSY if a row refers to it. */
MUST_CHECK int checkpoint_delete(const char *org_id, const char *id, const struct journal *journal,
                                 struct error *err);
