/*
 * The latest bytes of one stream, addressed by their offset in it.
 *
 * The first RING_MEMORY_SIZE places are in memory and the rest in a nameless file. A ring grows
 * until it is told to wrap, so it still works, at its smallest, without any disk.
 */
#pragma once

#include "common/base.h"

#define RING_MEMORY_SIZE (64 * KiB)

struct ring {
    int64_t start; /* it holds the offsets from here */
    int64_t end;
    int64_t size; /* its places */
    char *memory;
    int fd;
    bool is_wrapping;
};

#define RING_EMPTY_AT(offset) ((struct ring){.start = (offset), .end = (offset), .fd = -1})

/* Adds places for `bytes`. May suspend. If the disk fails it, the ring is as it was. */
MUST_CHECK int ring_grow(struct ring *ring, struct slice bytes);
/* Puts `bytes`, at most RING_MEMORY_SIZE, over the oldest. May suspend. If the disk fails it, the
 * ring loses all that it held, and these bytes too. */
void ring_overwrite(struct ring *ring, struct slice bytes);

/* Copies between 1 and `size` bytes, and gives their number. May suspend. Fails with -ERANGE if
 * `offset` is no longer held. */
MUST_CHECK ssize_t ring_read(struct ring *ring, int64_t offset, char *out, size_t size);

/* Frees all that it holds. It keeps its end, and takes no more bytes. */
void ring_clear(struct ring *ring);
