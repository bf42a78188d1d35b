#include "runtime/local/filter.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/*
 * Every other call fails with ENOSYS, as on an older kernel, so that programs fall back. That
 * matters for clone3, whose flags a filter cannot read. A name that this architecture lacks is
 * skipped.
 */
static const char allowed_calls[] =
    /* Descriptors */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close "
    "close_range dup dup2 dup3 fcntl flock ioctl pipe pipe2 sendfile splice tee copy_file_range "
    "fsync fdatasync sync syncfs sync_file_range fadvise64 readahead ftruncate fallocate "
    "io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents "
    /* Files */
    "open openat openat2 creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat "
    "faccessat2 getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir rename renameat "
    "renameat2 link linkat unlink unlinkat symlink symlinkat readlink readlinkat mknod mknodat "
    "truncate chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat umask utime utimes "
    "futimesat utimensat getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr "
    "llistxattr flistxattr removexattr lremovexattr fremovexattr "
    /* Waiting */
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
    "epoll_pwait2 eventfd eventfd2 signalfd signalfd4 inotify_init inotify_init1 inotify_add_watch "
    "inotify_rm_watch futex futex_waitv set_robust_list pause restart_syscall "
    /* Memory */
    "brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall "
    "munlockall membarrier memfd_create pkey_alloc pkey_free pkey_mprotect get_mempolicy "
    "map_shadow_stack mseal "
    /* Processes */
    "clone fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid "
    "setpgid getpgrp getsid setsid set_tid_address rseq prctl arch_prctl getrlimit setrlimit "
    "prlimit64 getrusage pidfd_open pidfd_send_signal seccomp landlock_create_ruleset "
    "landlock_add_rule landlock_restrict_self "
    /* Scheduling */
    "sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam "
    "sched_getscheduler sched_setscheduler sched_getattr sched_setattr sched_get_priority_max "
    "sched_get_priority_min sched_rr_get_interval getpriority setpriority ioprio_get ioprio_set "
    "getcpu "
    /* Identity, which without capabilities cannot change */
    "getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid "
    "setfsuid setgid setregid setresgid setfsgid setgroups capget capset "
    /* Signals */
    "kill tkill tgkill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack "
    /* Time, and facts about the machine */
    "time times gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep alarm getitimer "
    "setitimer timer_create timer_delete timer_settime timer_gettime timer_getoverrun "
    "timerfd_create timerfd_settime timerfd_gettime uname sysinfo getrandom "
    /* Sockets */
    "socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername "
    "getsockopt setsockopt sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg "
    /* System V and POSIX IPC, in the sandbox's own namespace */
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open "
    "mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr";

static int allow_calls(scmp_filter_ctx filter)
{
    cleanup_free char *names = xstrdup(allowed_calls);
    char *rest = names;

    /* A binary tree: on loading, the kernel runs the filter once for every call. */
    int r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
    for (const char *name; r == 0 && (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        if (number >= 0)
            r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0);
    }
    return r;
}

static int refuse_namespaces(scmp_filter_ctx filter)
{
    static const uint64_t flags[] = {CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,   CLONE_NEWNET,
                                     CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP};
    int r = 0;
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(flags); i++)
        r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                             SCMP_A0(SCMP_CMP_MASKED_EQ, flags[i], flags[i]));
    return r;
}

static int refuse_ioctls(scmp_filter_ctx filter)
{
    /* The last three are fallocate by other names: FS_IOC_RESVSP, _RESVSP64 and _ZERO_RANGE. */
    static const uint32_t requests[] = {TIOCSTI, TIOCLINUX, _IOW('X', 40, char[48]),
                                        _IOW('X', 42, char[48]), _IOW('X', 57, char[48])};
    int r = 0;
    /* The kernel ignores a request's upper half, so the filter must too. */
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(requests); i++)
        r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                             SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, requests[i]));
    return r;
}

/* Leaves unix, inet, inet6 and netlink's protocol 0, which is routing. */
static int refuse_socket_families(scmp_filter_ctx filter)
{
    const uint32_t refusal = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    const int call = SCMP_SYS(socket);

    int r = seccomp_rule_add(filter, refusal, call, 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (int family = 0; r == 0 && family < AF_NETLINK; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            r = seccomp_rule_add(filter, refusal, call, 1, SCMP_A0(SCMP_CMP_EQ, family));
    if (r == 0)
        r = seccomp_rule_add(filter, refusal, call, 2, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
                             SCMP_A2(SCMP_CMP_NE, 0));
    if (r == 0)
        r = seccomp_rule_add(filter, refusal, SCMP_SYS(socketpair), 1,
                             SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    return r;
}

static int refuse_arguments(scmp_filter_ctx filter)
{
    int r;
    if ((r = refuse_namespaces(filter)) < 0 || (r = refuse_ioctls(filter)) < 0 ||
        (r = refuse_socket_families(filter)) < 0)
        return r;
    /* It would fill a disk between two scans. Programs take this answer from many file systems. */
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), SCMP_SYS(fallocate), 0);
}

static void release_filter(scmp_filter_ctx *filter)
{
    if (*filter)
        seccomp_release(*filter);
}

static int compile(struct arena *arena, uint32_t otherwise, int (*add_rules)(scmp_filter_ctx),
                   struct slice *ret)
{
    CLEANUP(release_filter) scmp_filter_ctx filter = seccomp_init(otherwise);
    if (!filter)
        return -EINVAL;
    cleanup_fd int fd = memfd_create("filter", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;

    int r;
    if ((r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS))) < 0 ||
        (r = add_rules(filter)) < 0 || (r = seccomp_export_bpf(filter, fd)) < 0)
        return r;

    off_t size = lseek(fd, 0, SEEK_CUR);
    char *program = arena_alloc(arena, size);
    if (pread(fd, program, size, 0) != size)
        return -EIO;
    *ret = (struct slice){program, size};
    return 0;
}

int filters_compile(struct arena *arena, struct filters *ret, struct error *err)
{
    struct filters filters;
    int r;
    if ((r = compile(arena, SCMP_ACT_ERRNO(ENOSYS), allow_calls, &filters.calls)) < 0 ||
        (r = compile(arena, SCMP_ACT_ALLOW, refuse_arguments, &filters.arguments)) < 0)
        return error_set(err, r, "compile the seccomp filters");
    *ret = filters;
    return 0;
}
