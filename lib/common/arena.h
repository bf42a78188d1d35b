/* Memory and destructors that end together, usually with a request. A zeroed arena is ready. */
#pragma once

#include "common/base.h"

struct arena {
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
    char *next;
    size_t left;
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size);
/* Copies are terminated. */
char *arena_copy(struct arena *arena, struct slice bytes);
/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *text);
/* Points each of the given `const char **` at a copy of its string. */
#define arena_adopt(arena, ...) arena_adopt_all(arena, (const char **const[]){__VA_ARGS__, NULL})
void arena_adopt_all(struct arena *arena, const char **const *strings);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2);

/* Calls `release(object)` when the arena is cleared, latest first. */
void arena_defer(struct arena *arena, void (*release)(void *), void *object);

/* Frees everything and leaves the arena ready for use. */
void arena_clear(struct arena *arena);
#define cleanup_arena CLEANUP(arena_clear)
