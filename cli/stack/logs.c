#include "logs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../files.h"

#define MOST_LOG_SIZE (16 * MiB)
#define TAIL_SIZE (4 * KiB)
#define TAIL_LINES 6

static off_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_size : 0;
}

static void close_log(void *fd)
{
    close_fd(fd);
}

int log_file_open(struct log_file *log, const struct stack *stack, const char *name,
                  struct error *err)
{
    const char *folder = stack_path(stack, "logs");
    int r = directory_make(folder, 0700, err);
    if (r < 0)
        return r;
    const char *path = arena_printf(stack->arena, "%s/%s.log", folder, name);
    int *fd = arena_alloc(stack->arena, sizeof *fd);
    if ((*fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) < 0)
        return error_set(err, -errno, "open %s", path);
    arena_defer(stack->arena, close_log, fd);
    *log = (struct log_file){.path = path, .fd = *fd, .opened_size = size_of(*fd)};
    return 0;
}

/* Copies and truncates, since the writer keeps its descriptor. A line between the two is lost. */
void log_file_trim(struct log_file *log)
{
    if (!log->path || size_of(log->fd) < MOST_LOG_SIZE)
        return;

    cleanup_free char *older_path = xasprintf("%s.1", log->path);
    cleanup_fd int older =
        open(older_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    off_t offset = 0;
    while (older >= 0 && sendfile(older, log->fd, &offset, MOST_LOG_SIZE) == MOST_LOG_SIZE)
        continue;
    /* Also when the copy failed: a full disk is when the bound matters most. */
    if (ftruncate(log->fd, 0) == 0)
        log->opened_size = 0;
}

void log_file_show_tail(const struct log_file *log)
{
    char text[TAIL_SIZE];
    off_t offset = MAX(log->opened_size, size_of(log->fd) - TAIL_SIZE);
    ssize_t size = pread(log->fd, text, sizeof text, offset);
    if (size <= 0)
        return;

    ssize_t start = size - 1;
    for (int lines = 0; start > 0; start--)
        if (text[start - 1] == '\n' && ++lines == TAIL_LINES)
            break;
    fwrite(text + start, 1, size - start, stderr);
}
