#include "disk.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/task.h"

static void open_scratch(void *argument)
{
    int *result = argument;
    /* Not O_TMPFILE, which some of the file systems under containers lack. */
    char path[] = "/var/tmp/.emberpod-XXXXXX";
    *result = mkostemp(path, O_CLOEXEC);
    if (*result < 0)
        *result = -errno;
    else
        unlink(path);
}

int disk_open_scratch(void)
{
    int result;
    task_offload(open_scratch, &result);
    return result;
}

struct transfer {
    int fd;
    char *into;
    const char *from;
    size_t size;
    int64_t position;

    size_t done;
    int error;
};

static void run_transfer(void *argument)
{
    struct transfer *transfer = argument;
    while (transfer->done < transfer->size) {
        size_t done = transfer->done;
        size_t left = transfer->size - done;
        off_t position = transfer->position + (off_t)done;
        ssize_t size = transfer->into ? pread(transfer->fd, transfer->into + done, left, position)
                                      : pwrite(transfer->fd, transfer->from + done, left, position);
        if (size <= 0) {
            transfer->error = size < 0 ? -errno : 0;
            return;
        }
        transfer->done += size;
    }
}

ssize_t disk_read(int fd, void *out, size_t size, int64_t position)
{
    struct transfer transfer = {fd, .into = out, .size = size, .position = position};
    task_offload(run_transfer, &transfer);
    return transfer.error ?: (ssize_t)transfer.done;
}

int disk_write(int fd, struct slice bytes, int64_t position)
{
    struct transfer transfer = {fd, .from = bytes.data, .size = bytes.size, .position = position};
    task_offload(run_transfer, &transfer);
    return transfer.error ?: transfer.done < bytes.size ? -EIO : 0;
}

static void close_now(void *fd)
{
    close(*(int *)fd);
}

static void close_on_pool(void *fd)
{
    task_offload(close_now, fd);
    free(fd);
}

void disk_close_later(int fd)
{
    int *copy = xmalloc(sizeof *copy);
    *copy = fd;
    task_spawn(close_on_pool, copy);
}
