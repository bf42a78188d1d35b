#include "ring.h"

#include "disk.h"

/* How many of `size` places from `place` lie together, in the memory or in the file. */
static size_t run_length(const struct ring *ring, int64_t place, size_t size)
{
    int64_t boundary = place < RING_MEMORY_SIZE ? RING_MEMORY_SIZE : ring->size;
    return MIN((int64_t)size, boundary - place);
}

static int grow_file(struct ring *ring, struct slice bytes, int64_t position)
{
    if (ring->fd < 0) {
        int fd = disk_open_scratch();
        if (fd < 0)
            return fd;
        ring->fd = fd;
    }
    return disk_write(ring->fd, bytes, position);
}

int ring_grow(struct ring *ring, struct slice bytes)
{
    assert(!ring->is_wrapping);
    int64_t size = (int64_t)bytes.size;
    int64_t for_memory = MIN(size, MAX(RING_MEMORY_SIZE - ring->size, 0));
    if (for_memory < size) {
        struct slice for_file = {bytes.data + for_memory, size - for_memory};
        int r = grow_file(ring, for_file, ring->size + for_memory - RING_MEMORY_SIZE);
        if (r < 0)
            return r;
    }
    if (for_memory > 0) {
        ring->memory = xrealloc(ring->memory, ring->size + for_memory);
        memcpy(ring->memory + ring->size, bytes.data, for_memory);
    }
    ring->size += size;
    ring->end += size;
    return 0;
}

void ring_overwrite(struct ring *ring, struct slice bytes)
{
    assert(ring->size >= RING_MEMORY_SIZE && bytes.size <= RING_MEMORY_SIZE);
    int64_t end = ring->end + (int64_t)bytes.size;
    ring->is_wrapping = true;
    /* Before the first write, so that a reader in mid-read finds out. */
    ring->start = MAX(ring->start, end - ring->size);

    int r = 0;
    for (int64_t offset = ring->end; r == 0 && offset < end;) {
        int64_t place = offset % ring->size;
        struct slice part = {bytes.data + (offset - ring->end),
                             run_length(ring, place, end - offset)};
        if (place < RING_MEMORY_SIZE)
            memcpy(ring->memory + place, part.data, part.size);
        else
            r = disk_write(ring->fd, part, place - RING_MEMORY_SIZE);
        offset += (int64_t)part.size;
    }
    ring->end = end;
    if (r < 0)
        ring->start = end;
}

ssize_t ring_read(struct ring *ring, int64_t offset, char *out, size_t size)
{
    assert(offset < ring->end && size > 0);
    if (offset < ring->start)
        return -ERANGE;

    int64_t place = offset % ring->size;
    size = run_length(ring, place, MIN((int64_t)size, ring->end - offset));
    if (place < RING_MEMORY_SIZE) {
        memcpy(out, ring->memory + place, size);
        return (ssize_t)size;
    }
    ssize_t count = disk_read(ring->fd, out, size, place - RING_MEMORY_SIZE);
    return offset < ring->start ? -ERANGE : count ?: -EIO;
}

void ring_clear(struct ring *ring)
{
    free(ring->memory);
    if (ring->fd >= 0)
        disk_close_later(ring->fd);
    *ring = RING_EMPTY_AT(ring->end);
}
