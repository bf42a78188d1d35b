#include "detach.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int ready_fd = -1;
static volatile sig_atomic_t child;

static void pass_on(int number)
{
    kill(child, SIGTERM);
}

static int await_child(int fd)
{
    /* signal() restarts the calls below. */
    signal(SIGINT, pass_on);
    signal(SIGTERM, pass_on);
    if (signal(SIGHUP, pass_on) == SIG_IGN)
        signal(SIGHUP, SIG_IGN);

    char ready;
    if (read(fd, &ready, 1) == 1)
        return EXIT_SUCCESS;
    int status;
    if (waitpid(child, &status, 0) < 0)
        return EXIT_FAILURE;
    if (WIFSIGNALED(status))
        fprintf(stderr, "emberpod up: killed by signal %d while starting\n", WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

int detach_begin(struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, -errno, "detach");
    cleanup_fd int read_end = ends[0];
    cleanup_fd int write_end = ends[1];
    if ((child = fork()) < 0)
        return error_set(err, -errno, "detach");
    if (child > 0) {
        close_fd(&write_end);
        _exit(await_child(read_end));
    }
    setsid();
    ready_fd = take_fd(&write_end);
    return 0;
}

int detach_finish(int log_fd, struct error *err)
{
    fflush(stdout);
    cleanup_fd int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(log_fd, STDOUT_FILENO) < 0 ||
        dup2(log_fd, STDERR_FILENO) < 0 || write(ready_fd, "", 1) < 0)
        return error_set(err, -errno, "detach");
    close_fd(&ready_fd);
    return 0;
}
