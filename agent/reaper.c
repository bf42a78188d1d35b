#include "reaper.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/socket.h"

static struct {
    int signal_fd;
    void (*on_child)(pid_t pid, int status);
    struct waiters waiters;
} reaper;

/* A sender outside our PID namespace has no pid in it, and SI_USER cannot be forged. */
static bool is_request_to_end(const struct signalfd_siginfo *info)
{
    bool is_from_outside = info->ssi_code == SI_USER && info->ssi_pid == 0;
    return info->ssi_signo == SIGTERM && (is_from_outside || getpid() != 1);
}

static void reap(void *argument)
{
    while (socket_wait(reaper.signal_fd, POLLIN, NO_DEADLINE) == 0) {
        struct signalfd_siginfo info;
        if (read(reaper.signal_fd, &info, sizeof info) == sizeof info && is_request_to_end(&info))
            _exit(EXIT_SUCCESS);

        pid_t pid;
        int status;
        while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0)
            reaper.on_child(pid, status);
        task_wake_all(&reaper.waiters);
    }
}

int reaper_setup(void (*on_child)(pid_t pid, int status), struct error *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    /* If it was inherited as ignored, the kernel would discard every wait status. */
    signal(SIGCHLD, SIG_DFL);

    reaper.on_child = on_child;
    reaper.signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (reaper.signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_set(err, -errno, "watch for children");
    task_spawn(reap, NULL);
    return 0;
}

int reaper_wait(deadline_t deadline)
{
    return task_wait(&reaper.waiters, deadline);
}
