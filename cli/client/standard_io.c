#include "standard_io.h"

#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../files.h"
#include "common/socket.h"
#include "common/task.h"

int standard_read(struct buffer *out, deadline_t deadline)
{
    /* The loop makes what it watches non-blocking, which the user's shell would inherit. So it
     * watches an epoll of ours. That refuses a regular file, which is always ready. */
    cleanup_fd int watcher = epoll_create1(EPOLL_CLOEXEC);
    if (watcher < 0)
        return -errno;
    struct epoll_event event = {.events = EPOLLIN};
    int r = epoll_ctl(watcher, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0
                ? socket_wait(watcher, POLLIN, deadline)
                : task_sleep(0);
    return r < 0 ? r : file_read_some(STDIN_FILENO, out);
}

struct output {
    int fd;
    struct slice bytes;
    int result;
};

static void write_output(void *argument)
{
    struct output *output = argument;
    output->result = file_write_all(output->fd, output->bytes);
}

int standard_write(int fd, struct slice bytes)
{
    /* On a thread, so that a reader who has stalled cannot keep us from seeing Ctrl-C. */
    struct output output = {fd, bytes};
    task_offload(write_output, &output);
    return output.result;
}
