#include "common/token_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/task.h"
#include "common/text.h"

struct reading {
    const char *path;
    char *text;
    size_t room;
    ssize_t size; /* or -errno */
};

static void read_blocking(void *argument)
{
    struct reading *reading = argument;
    cleanup_fd int fd = open(reading->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || (reading->size = read(fd, reading->text, reading->room)) < 0)
        reading->size = -errno;
}

int token_file_read(const char *path, size_t most_bytes, struct arena *arena, const char **ret)
{
    cleanup_free char *text = xmalloc(most_bytes + 1);
    struct reading reading = {path, text, most_bytes + 1};
    task_offload_if(true, read_blocking, &reading);
    if (reading.size < 0)
        return (int)reading.size;
    if ((size_t)reading.size > most_bytes)
        return -EFBIG;
    *ret = arena_copy(arena, text_trim((struct slice){text, reading.size}));
    return 0;
}
