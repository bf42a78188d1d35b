#include "common/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

/* Under ASan each allocation is a block of its own, so that overruns are caught. */
#ifdef __SANITIZE_ADDRESS__
#define BLOCK_SIZE 0
#else
#define BLOCK_SIZE 4000
#endif

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
};

struct arena_cleanup {
    struct arena_cleanup *next;
    void (*release)(void *);
    void *object;
};

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = xmalloc(sizeof *block + size);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

static char *reserve(struct arena *arena, size_t size)
{
    if (size >= BLOCK_SIZE / 4 + 1 || size == 0)
        return add_block(arena, size);

    size = roundup(size, alignof(max_align_t));
    if (size > arena->left) {
        arena->next = add_block(arena, BLOCK_SIZE);
        arena->left = BLOCK_SIZE;
    }
    char *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(reserve(arena, size), 0, size);
}

char *arena_copy(struct arena *arena, struct slice bytes)
{
    char *copy = reserve(arena, bytes.size + 1);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, slice_of(text)) : NULL;
}

void arena_adopt_all(struct arena *arena, const char **const *strings)
{
    for (; *strings; strings++)
        **strings = arena_strdup(arena, **strings);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char short_text[256];
    va_list arguments;
    va_start(arguments, format);
    size_t size = vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);
    if (size < sizeof short_text)
        return arena_copy(arena, (struct slice){short_text, size});

    char *text = reserve(arena, size + 1);
    va_start(arguments, format);
    vsnprintf(text, size + 1, format, arguments);
    va_end(arguments);
    return text;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *object)
{
    struct arena_cleanup *cleanup = arena_alloc(arena, sizeof *cleanup);
    *cleanup = (struct arena_cleanup){arena->cleanups, release, object};
    arena->cleanups = cleanup;
}

void arena_clear(struct arena *arena)
{
    for (struct arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
