#include "signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/socket.h"

int signals_open(int *ret_fd, struct error *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGCHLD);

    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    /* If our parent left it ignored, the kernel would discard our children's statuses. */
    signal(SIGCHLD, SIG_DFL);

    sigprocmask(SIG_BLOCK, &set, NULL);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return error_set(err, -errno, "watch for signals");
    *ret_fd = fd;
    return 0;
}

void signals_add(int fd, int number)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signalfd(fd, &set, 0);
}

int signals_next(int fd)
{
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) != sizeof info) {
        int r = socket_wait(fd, POLLIN, NO_DEADLINE);
        if (r < 0)
            return r;
    }
    return (int)info.ssi_signo;
}

void signals_die(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    /* A container's PID 1 is not killed by its own signals. */
    _exit(128 + number);
}
