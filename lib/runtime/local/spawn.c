/*
 * Two clones that share our memory, as vfork() does. The first only starts the second and exits,
 * which leaves the program to init or a subreaper. Both make nothing but bare system calls: libc's
 * setuid() would signal our threads, and ASan does not know their stacks.
 */
#include "runtime/local/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BARE __attribute__((no_sanitize("address", "undefined")))
#define STACK_SIZE (16 * KiB)
#define KERNEL_SIGSET_SIZE 8

struct attempt {
    const struct spawn *spawn;
    struct rlimit open_files;
    const char *failed_step;
    int cause;
    _Alignas(16) char stacks[2][STACK_SIZE];
};

BARE static bool join_cgroups(const struct spawn *spawn)
{
    for (size_t i = 0; i < spawn->cgroup_count; i++)
        if (syscall(SYS_write, spawn->cgroup_fds[i], "0", 1L) < 0)
            return false;
    return true;
}

BARE static bool arrange_descriptors(const struct spawn *spawn)
{
    /* First out of the way, or placing one could overwrite another. */
    long moved[SPAWN_MOST_FDS];
    for (size_t i = 0; i < spawn->fd_count; i++)
        if ((moved[i] = syscall(SYS_fcntl, spawn->fds[i], F_DUPFD, spawn->fd_count)) < 0)
            return false;
    for (size_t i = 0; i < spawn->fd_count; i++)
        if (syscall(SYS_dup3, moved[i], i, 0) < 0)
            return false;
    return syscall(SYS_close_range, spawn->fd_count, ~0U, 0) == 0;
}

BARE static bool leave_our_ways(const struct attempt *attempt)
{
    static const struct rlimit nothing;
    syscall(SYS_umask, 022);
    return syscall(SYS_setsid) >= 0 && syscall(SYS_chdir, "/") == 0 &&
           syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &attempt->open_files, NULL) == 0 &&
           syscall(SYS_prlimit64, 0, RLIMIT_CORE, &nothing, NULL) == 0;
}

BARE static bool become(uid_t uid)
{
    return syscall(SYS_setgroups, 0, NULL) == 0 && syscall(SYS_setresgid, uid, uid, uid) == 0 &&
           syscall(SYS_setresuid, uid, uid, uid) == 0;
}

BARE static void reset_signals(void)
{
    /* Zeroes are both the default action and the empty set. */
    static const uint64_t zeroes[4];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, zeroes, NULL, KERNEL_SIGSET_SIZE);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeroes, NULL, KERNEL_SIGSET_SIZE);
}

BARE static int fail(struct attempt *attempt, const char *step)
{
    attempt->cause = -errno;
    attempt->failed_step = step;
    return 127;
}

BARE static int run_program(void *argument)
{
    struct attempt *attempt = argument;
    const struct spawn *spawn = attempt->spawn;

    if (!join_cgroups(spawn))
        return fail(attempt, "join the cgroups of");
    if (!arrange_descriptors(spawn))
        return fail(attempt, "pass descriptors to");
    if (!leave_our_ways(attempt))
        return fail(attempt, "set the session and limits of");
    if (spawn->uid && !become(spawn->uid))
        return fail(attempt, "take a uid from LOCAL_RUNTIME_FIRST_UID's range for");
    reset_signals();
    syscall(SYS_execve, spawn->argv[0], spawn->argv, spawn->environment);
    return fail(attempt, "execute");
}

BARE static int run_go_between(void *argument)
{
    struct attempt *attempt = argument;
    int pid = clone(run_program, attempt->stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD,
                    attempt);
    return pid < 0 ? fail(attempt, "make a process for") : 0;
}

int spawn_detached(const struct spawn *spawn, struct error *err)
{
    cleanup_free struct attempt *attempt = xmalloc(sizeof *attempt);
    attempt->spawn = spawn;
    attempt->failed_step = NULL;
    getrlimit(RLIMIT_NOFILE, &attempt->open_files);
    attempt->open_files.rlim_max = MIN(attempt->open_files.rlim_max, 65536);
    attempt->open_files.rlim_cur = MIN(attempt->open_files.rlim_max, 1024);

    /* None of our handlers may run in a clone. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int pid = clone(run_go_between, attempt->stacks[0] + STACK_SIZE,
                    CLONE_VM | CLONE_VFORK | CLONE_FILES, attempt);
    if (pid < 0)
        fail(attempt, "make a process for");
    else
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (attempt->failed_step)
        return error_set(err, attempt->cause, "%s %s", attempt->failed_step, spawn->argv[0]);
    return 0;
}
