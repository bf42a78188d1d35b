#include "pump.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/socket.h"

/* Gives how many bytes it moved, 0 at the end of the pipe, or -errno. */
static ssize_t move(const struct pump *pump, size_t most)
{
    cleanup_free char *bytes = xmalloc(most);
    ssize_t size = read(pump->fd, bytes, most);
    if (size < 0)
        return -errno;
    if (size > 0 && pump->output)
        output_append(pump->output, pump->stream, (struct slice){bytes, size});
    return size;
}

/* False if it stopped before the end of the pipe. */
static bool move_until_cancelled(const struct pump *pump)
{
    while (socket_wait(pump->fd, POLLIN, NO_DEADLINE) == 0)
        if (move(pump, OUTPUT_LARGEST_APPEND) == 0)
            return true;
    return false;
}

static void move_what_is_held(const struct pump *pump)
{
    int held = 0;
    ioctl(pump->fd, FIONREAD, &held);
    for (ssize_t size; held > 0 && (size = move(pump, MIN(held, OUTPUT_LARGEST_APPEND))) > 0;)
        held -= (int)size;
}

/* A background process holds the pipe, and must neither block on it nor get SIGPIPE. */
static void discard_the_rest(void *argument)
{
    struct pump *pump = argument;
    move_until_cancelled(pump);
    close(pump->fd);
    free(pump);
}

void pump_run(void *argument)
{
    struct pump *pump = argument;
    if (move_until_cancelled(pump)) {
        close_fd(&pump->fd);
        return;
    }
    move_what_is_held(pump);

    struct pump *drain = xmalloc(sizeof *drain);
    *drain = (struct pump){.fd = take_fd(&pump->fd)};
    task_spawn(discard_the_rest, drain);
}
