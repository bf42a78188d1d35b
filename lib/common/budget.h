/*
 * One allowance of memory per process, for bytes that are held on a peer's behalf. Its last quarter
 * is kept for holders that have little, so that no one of them can starve the others.
 */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/config.h"

/* Until they are loaded, there is no limit. */
extern const struct setting budget_settings[];

/* A buffer whose bytes count against the allowance until its arena is cleared. */
struct budgeted_buffer {
    struct buffer bytes;
    int64_t charged;
    const char *holder;
};

/* `holder`, which must last as long as the arena, is NULL for bytes that are nobody's in
 * particular. */
struct budgeted_buffer *budget_new_buffer(struct arena *arena, const char *holder);
/* Empties it and gives its bytes back before that. */
void budget_release(struct budgeted_buffer *buffer);

/* Call before the buffer grows by `size`. Fails with a 503 for the client. */
MUST_CHECK int budget_charge(struct budgeted_buffer *buffer, size_t size, struct error *err);

/*
 * For a stream that is about to wait for its reader: charges what fills up behind it meanwhile, to
 * a buffer that has only its holder. If that fails, end the stream. Release it after the wait.
 */
MUST_CHECK int budget_charge_wait(struct budgeted_buffer *wait, struct error *err);
#define cleanup_budgeted CLEANUP(budget_release)
