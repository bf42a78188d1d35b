#include "watch.h"

#include <unistd.h>
#include <uv.h>

#include "common/task.h"

struct watch {
    uv_poll_t poll;
    int fd;
    struct waiters waiters;
};

struct watch *watch_open(int fd)
{
    struct watch *watch = xzalloc(sizeof *watch);
    watch->fd = fd;
    if (uv_poll_init(uv_default_loop(), &watch->poll, fd) < 0)
        abort();
    return watch;
}

static void on_closed(uv_handle_t *poll)
{
    free(container_of((uv_poll_t *)poll, struct watch, poll));
}

void watch_close(struct watch *watch)
{
    if (!watch)
        return;
    uv_close((uv_handle_t *)&watch->poll, on_closed);
    close(watch->fd);
}

int watch_fd(const struct watch *watch)
{
    return watch->fd;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct watch *watch = container_of(poll, struct watch, poll);
    if (watch->waiters.tasks.count == 0)
        uv_poll_stop(poll);
    task_wake_all(&watch->waiters);
}

int watch_wait(struct watch *watch, deadline_t deadline)
{
    if (!uv_is_active((uv_handle_t *)&watch->poll))
        uv_poll_start(&watch->poll, UV_READABLE, on_poll);
    return task_wait(&watch->waiters, deadline);
}
