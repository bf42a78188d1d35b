#include "common/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

const char *after_prefix(const char *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

const char *find_string(const char *text, const char *const *choices)
{
    while (*choices && !streq(*choices, text))
        choices++;
    return *choices;
}

int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool path_is_within(const char *path, const char *directory)
{
    const char *rest = after_prefix(path, directory);
    return rest && (!*rest || *rest == '/');
}

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

static int rank_of(unsigned char byte)
{
    return byte == '\0' ? -1 : byte == '/' ? 0 : byte;
}

int path_compare(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return rank_of(*a) - rank_of(*b);
}

void *xmalloc(size_t size)
{
    return or_abort(malloc(size ?: 1));
}

void *xzalloc(size_t size)
{
    return or_abort(calloc(1, size ?: 1));
}

void *xrealloc(void *memory, size_t size)
{
    return or_abort(realloc(memory, size ?: 1));
}

char *xstrdup(const char *text)
{
    return or_abort(strdup(text));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(size < 0 ? NULL : text);
}

void copy_string(char *to, size_t size, const char *text)
{
    size_t kept = strnlen(text, size - 1);
    memcpy(to, text, kept);
    to[kept] = '\0';
}

void close_fd(int *fd)
{
    if (*fd < 0)
        return;
    int saved = errno;
    close(take_fd(fd));
    errno = saved;
}
