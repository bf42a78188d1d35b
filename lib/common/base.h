/* Macros, allocation and cleanup attributes that every file uses. Out of memory aborts. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>

#ifndef EMBERPOD_VERSION
#define EMBERPOD_VERSION "0.1.0"
#endif

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define CLEANUP(function) __attribute__((cleanup(function)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define KiB INT64_C(1024)
#define MiB (1024 * KiB)
#define GiB (1024 * MiB)

/* Bytes that someone else owns. */
struct slice {
    const char *data;
    size_t size;
};

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline bool streq(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if `text` does not start with it. */
const char *after_prefix(const char *text, const char *prefix);
/* The one of `choices`, which end with NULL, that equals `text`. NULL if none does. */
const char *find_string(const char *text, const char *const *choices);
/* For qsort() on an array of strings. */
int compare_strings(const void *a, const void *b);
/* Whether a clean path is `directory`, or lies in it. Looks only at the text. */
bool path_is_within(const char *path, const char *directory);
/* Orders paths name by name, and names byte by byte. */
int path_compare(const char *a, const char *b);

void *xmalloc(size_t size);
void *xzalloc(size_t size);
void *xrealloc(void *memory, size_t size);
char *xstrdup(const char *text);
char *xasprintf(const char *format, ...) PRINTF(1);

/* Copies as much of `text` as fits, and always terminates. */
void copy_string(char *to, size_t size, const char *text);

/* Closes `*fd` unless it is negative, and leaves -1 there. Keeps errno. */
void close_fd(int *fd);

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

#define cleanup_fd CLEANUP(close_fd)
#define cleanup_free CLEANUP(free_pointer)

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define take_pointer(pointer)                                                                      \
    ({                                                                                             \
        __auto_type taken_ = *(pointer);                                                           \
        *(pointer) = NULL;                                                                         \
        taken_;                                                                                    \
    })
