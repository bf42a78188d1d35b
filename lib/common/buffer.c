#include "common/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#define SMALLEST_STORAGE 512
#define LARGEST_IDLE_STORAGE (4 * KiB)

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t consumed = buffer->storage ? (size_t)(buffer->data - buffer->storage) : 0;
    size_t needed = buffer->size + size;
    if (buffer->storage && consumed + needed <= buffer->capacity)
        return buffer->data + buffer->size;

    if (consumed)
        memmove(buffer->storage, buffer->data, buffer->size);
    /* Growing after a move that freed little keeps the cost of moves linear. */
    if (!buffer->storage || needed > buffer->capacity || consumed < buffer->size) {
        buffer->capacity = MAX(MAX(needed, 2 * buffer->size), SMALLEST_STORAGE);
        buffer->storage = xrealloc(buffer->storage, buffer->capacity);
    }
    buffer->data = buffer->storage;
    return buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_int(struct buffer *buffer, int64_t value)
{
    char digits[20];
    char *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    buffer_append(buffer, first, digits + sizeof digits - first);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 256;;) {
        va_list arguments;
        va_start(arguments, format);
        size_t size = vsnprintf(buffer_reserve(buffer, room), room, format, arguments);
        va_end(arguments);
        if (size < room) {
            buffer->size += size;
            return;
        }
        room = size + 1;
    }
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    buffer->size -= size;
    buffer->data = buffer->size ? buffer->data + size : buffer->storage;
}

void buffer_trim(struct buffer *buffer)
{
    if (buffer->size == 0 && buffer->capacity > LARGEST_IDLE_STORAGE)
        buffer_clear(buffer);
}

char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->storage);
    *buffer = (struct buffer){0};
}
