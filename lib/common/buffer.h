/* A growing queue of bytes: append at the back, consume from the front.
 * A zeroed buffer is empty. */
#pragma once

#include "common/base.h"

struct buffer {
    char *data; /* the first byte not yet consumed */
    size_t size;
    char *storage;
    size_t capacity;
};

/* Makes room for `size` more bytes and gives their place. Add what was written to `->size`. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_int(struct buffer *buffer, int64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2);

/* Drops bytes from the front. They stay readable until the next append or buffer_trim(). */
void buffer_consume(struct buffer *buffer, size_t size);
/* Gives back the storage of an empty buffer that had grown large. */
void buffer_trim(struct buffer *buffer);

/* The contents as a C string, valid until the buffer changes. */
char *buffer_text(struct buffer *buffer);

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->data ?: "", buffer->size};
}

/* Frees the storage and leaves the buffer empty. */
void buffer_clear(struct buffer *buffer);
#define cleanup_buffer CLEANUP(buffer_clear)
