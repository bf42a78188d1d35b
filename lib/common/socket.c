#include "common/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include "common/log.h"

struct poller {
    uv_poll_t poll;
    int fd;
    struct waiters waiters;
};

static int poller_new(int fd, struct poller **ret)
{
    cleanup_free struct poller *poller = xzalloc(sizeof *poller);
    poller->fd = fd;
    int r = uv_poll_init(uv_default_loop(), &poller->poll, fd);
    if (r == 0)
        *ret = take_pointer(&poller);
    return r;
}

static void on_closed(uv_handle_t *poll)
{
    free(container_of((uv_poll_t *)poll, struct poller, poll));
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct poller *poller = container_of(poll, struct poller, poll);
    if (poller->waiters.tasks.count == 0)
        uv_poll_stop(poll);
    task_wake_all(&poller->waiters);
}

struct poller *poller_open(int fd)
{
    struct poller *poller;
    if (poller_new(fd, &poller) != 0)
        abort();
    return poller;
}

void poller_close(struct poller *poller)
{
    if (!poller)
        return;
    uv_close((uv_handle_t *)&poller->poll, on_closed);
    close(poller->fd);
}

int poller_fd(const struct poller *poller)
{
    return poller->fd;
}

int poller_wait(struct poller *poller, deadline_t deadline)
{
    if (!uv_is_active((uv_handle_t *)&poller->poll))
        uv_poll_start(&poller->poll, UV_READABLE, on_poll);
    return task_wait(&poller->waiters, deadline);
}

int socket_wait(int fd, int events, deadline_t deadline)
{
    struct poller *poller;
    int r = poller_new(fd, &poller);
    if (r != 0)
        return r;
    uv_poll_start(&poller->poll,
                  (events & POLLIN ? UV_READABLE : 0) | (events & POLLOUT ? UV_WRITABLE : 0),
                  on_poll);
    r = task_wait(&poller->waiters, deadline);
    uv_close((uv_handle_t *)&poller->poll, on_closed);
    return r;
}

/* With Nagle's delay off and keep-alive probes on, if it is TCP. */
static struct stream *socket_stream(int fd)
{
    const int on = 1;
    const int idle_seconds = 30;
    const int probe_seconds = 5;
    if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0) {
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
        setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof idle_seconds);
        setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
    }
    return stream_open(fd);
}

void socket_accept_all(int listener, void (*on_connection)(struct stream *, void *), void *context)
{
    /* Waiting first also makes an inherited listener non-blocking. */
    while (socket_wait(listener, POLLIN, NO_DEADLINE) == 0) {
        int fd;
        while ((fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
            on_connection(socket_stream(fd), context);

        if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
            log_warn("cannot accept a connection", LOG_TEXT("error", strerror(errno)));
            task_sleep(100);
        }
    }
}

int socket_connect(const struct sockaddr *where, socklen_t size, deadline_t deadline,
                   struct stream **ret)
{
    cleanup_fd int fd = socket(where->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    if (connect(fd, where, size) < 0) {
        if (errno != EINPROGRESS)
            return -errno;
        int r = socket_wait(fd, POLLOUT, deadline);
        if (r < 0)
            return r;
        int failure = 0;
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
        if (failure)
            return -failure;
    }
    *ret = socket_stream(take_fd(&fd));
    return 0;
}

bool socket_is_unix(int fd)
{
    int domain = 0;
    socklen_t size = sizeof domain;
    return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_UNIX;
}

void socket_widen(int fd, int bytes)
{
    if (socket_is_unix(fd))
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}
