#include "supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "common/socket.h"
#include "common/task.h"
#include "options.h"
#include "process_tree.h"
#include "protocol/agent_limits.h"
#include "protocol/errors.h"
#include "reaper.h"

#define SPARE_DELAY_MS 10
/* A quick command gives its supervisor back within this, even on a crowded machine. */
#define RETURN_MS 1000
#define SPARE_INTERVAL_MS 100
#define EXTRA_IDLE_MS 3000

#define START_MS 5000
#define START_ATTEMPTS 3
#define STATUS_AFTER_KILL_MS 500

struct supervisor {
    struct list_node node;
    pid_t pid; /* 0 once reaped */
    struct poller *socket;
    deadline_t idle_since;

    struct job {
        int command_fd;
        pid_t pid;
        bool has_ended;
        int status;
        bool left_nothing; /* so the supervisor can be used again */
    } job;
};

static struct {
    char *argv[5];
    struct list idle; /* longest idle first */
    struct list busy;
    bool wants_spare;
    struct waiters keeper;
} pool;

/* Runs in the child of fork(). */
_Noreturn static void become_supervisor(int socket)
{
    if (dup2(socket, SUPERVISOR_SOCKET_FD) < 0 || fcntl(SUPERVISOR_SOCKET_FD, F_SETFD, 0) < 0)
        _exit(EXIT_FAILURE);
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < 3; fd++)
        dup2(null, fd);
    closefrom(SUPERVISOR_SOCKET_FD + 1);
    setsid();
    execv("/proc/self/exe", pool.argv);
    _exit(EXIT_FAILURE);
}

static int add_idle(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    cleanup_fd int ours = ends[0];
    cleanup_fd int theirs = ends[1];
    /* posix_spawn() waits for the exec, so a workload that stopped the child would hang us. */
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid == 0)
        become_supervisor(theirs);

    struct supervisor *supervisor = xmalloc(sizeof *supervisor);
    *supervisor = (struct supervisor){
        .pid = pid,
        .socket = poller_open(take_fd(&ours)),
        .idle_since = deadline_in(0),
    };
    list_append(&pool.idle, &supervisor->node);
    return 0;
}

/* It ends by itself once it has no descendants. */
static void dismiss(struct supervisor *supervisor)
{
    list_remove(&supervisor->node);
    poller_close(supervisor->socket);
    free(supervisor);
}

/* Gives the time to look again. */
static deadline_t dismiss_extras(void)
{
    list_for_each(oldest, &pool.idle, struct supervisor, node) {
        if (pool.idle.count == 1)
            break;
        if (!deadline_passed(oldest->idle_since + EXTRA_IDLE_MS))
            return oldest->idle_since + EXTRA_IDLE_MS;
        dismiss(oldest);
    }
    return NO_DEADLINE;
}

static bool lacks_spare(void)
{
    return pool.wants_spare && pool.idle.count == 0;
}

static void keep_pool(void *argument)
{
    for (;;) {
        if (!lacks_spare()) {
            task_wait(&pool.keeper, dismiss_extras());
            continue;
        }
        /* Any change in the pool starts the delay again. */
        deadline_t due = deadline_in(pool.busy.count > 0 ? RETURN_MS : SPARE_DELAY_MS);
        if (task_wait(&pool.keeper, due) == -ETIMEDOUT && lacks_spare()) {
            add_idle();
            task_sleep(SPARE_INTERVAL_MS);
        }
    }
}

void supervisor_setup(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    pool.argv[0] = SUPERVISOR_NAME;
    pool.argv[1] = xasprintf("%" PRId64, options.max_processes);
    pool.argv[2] = xasprintf("%" PRId64, options.max_file_bytes);
    pool.argv[3] = xasprintf("%" PRId64, (int64_t)files.rlim_cur);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    /* A new supervisor is open to the workload until it has set itself up, so it must inherit a
     * limit. */
    rlim_t processes = options.max_processes + AGENT_SPARE_PROCESSES;
    if (options.max_processes >= 0)
        setrlimit(RLIMIT_NPROC, &(struct rlimit){processes, processes});

    pool.wants_spare = true;
    task_spawn(keep_pool, NULL);
}

void supervisor_keep_spare(bool is_wanted)
{
    pool.wants_spare = is_wanted;
    task_wake_all(&pool.keeper);
}

static pid_t command_pid(struct supervisor *supervisor)
{
    struct job *job = &supervisor->job;
    return job->pid = job->pid ?: command_recorded_pid(job->command_fd);
}

static struct supervisor *find_by_pid(struct list *list, pid_t pid)
{
    list_for_each(supervisor, list, struct supervisor, node)
        if (supervisor->pid == pid)
            return supervisor;
    return NULL;
}

/* A command whose supervisor was killed has become our own child. */
static void notice_orphan(pid_t pid, int status)
{
    list_for_each(supervisor, &pool.busy, struct supervisor, node) {
        if (!supervisor->job.has_ended && command_pid(supervisor) == pid) {
            supervisor->job.has_ended = true;
            supervisor->job.status = status;
        }
    }
}

void supervisor_notice_child(pid_t pid, int status)
{
    struct supervisor *idle = find_by_pid(&pool.idle, pid);
    struct supervisor *busy = find_by_pid(&pool.busy, pid);
    struct remains *remains = remains_find(pid);
    if (WIFSTOPPED(status)) {
        if (idle || busy || remains)
            kill(pid, SIGCONT);
    } else if (idle) {
        dismiss(idle);
        task_wake_all(&pool.keeper);
    } else if (busy) {
        busy->pid = 0;
    } else if (remains) {
        remains_forget(remains);
    } else {
        notice_orphan(pid, status);
    }
}

static int send_order(struct supervisor *supervisor, const struct order *order)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *order)] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){"!", 1},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof *order);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), order, sizeof *order);
    return sendmsg(poller_fd(supervisor->socket), &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/* Fails with -EPIPE if the supervisor has died. */
static int receive_report(struct supervisor *supervisor, deadline_t deadline, struct report *ret)
{
    ssize_t size;
    while ((size = recv(poller_fd(supervisor->socket), ret, sizeof *ret, 0)) < 0 &&
           errno == EAGAIN) {
        int r = poller_wait(supervisor->socket, deadline);
        if (r < 0)
            return r;
    }
    if (size != sizeof *ret)
        return -EPIPE;

    struct job *job = &supervisor->job;
    if (ret->kind == REPORT_STARTED && ret->value > 1)
        job->pid = ret->value;
    if (ret->kind == REPORT_ENDED) {
        job->has_ended = true;
        job->status = ret->value;
    }
    job->left_nothing = ret->kind != REPORT_STARTED && !ret->has_descendants;
    return 0;
}

static int explain_bad_cwd(const char *cwd, int error, struct error *err)
{
    if (error == ENOENT)
        return error_api(err, ERROR_FILE_NOT_FOUND, "the working directory %.400s does not exist",
                         cwd);
    const struct error_kind *kind = error == ENOTDIR  ? &ERROR_NOT_A_DIRECTORY
                                    : error == EACCES ? &ERROR_PERMISSION_DENIED
                                                      : &ERROR_VALIDATION;
    return error_api(err, *kind, "cannot use %.400s as the working directory: %s", cwd,
                     strerror(error));
}

int supervisor_explain_failure(int negative_errno, struct error *err)
{
    if (negative_errno == -E2BIG)
        return error_api(err, ERROR_VALIDATION,
                         "the command and its environment are too long: Linux allows 128 KiB for "
                         "one argument or variable. Send long text as stdin or as a file");
    if (negative_errno == -ENOSPC)
        return error_api(err, ERROR_PROCESS_LIMIT_EXCEEDED,
                         "no more terminals can be opened: wait for some to end");
    if (negative_errno == -EAGAIN || negative_errno == -EMFILE)
        return error_api(err, ERROR_PROCESS_LIMIT_EXCEEDED,
                         "the sandbox has as many processes as it may: wait for some to end");
    return error_api(err, ERROR_UNAVAILABLE, "cannot start the command: %s",
                     strerror(-negative_errno));
}

/* Fails with -EPIPE if the supervisor died and the command never ran. */
static int start_under(struct supervisor *supervisor, const struct order *order, const char *cwd,
                       struct error *err)
{
    supervisor->job = (struct job){.command_fd = order->command_fd};
    struct report report = {0};
    int r =
        send_order(supervisor, order) ?: receive_report(supervisor, deadline_in(START_MS), &report);
    if (r < 0) {
        if (command_pid(supervisor))
            return 0;
        /* Or it might yet start a command that nobody watches. */
        if (supervisor->pid)
            process_tree_kill(supervisor->pid);
        return r == -EPIPE || r == -ECONNRESET ? -EPIPE : supervisor_explain_failure(r, err);
    }

    if (report.kind == REPORT_BAD_CWD)
        return explain_bad_cwd(cwd, report.value, err);
    if (report.kind == REPORT_CANNOT_START)
        return supervisor_explain_failure(-report.value, err);
    return 0;
}

int supervisor_start(const struct order *order, const char *cwd, struct supervisor **ret,
                     struct error *err)
{
    for (int attempts = 0; attempts < START_ATTEMPTS;) {
        if (task_is_cancelled())
            return supervisor_explain_failure(-ECANCELED, err);
        /* All the idle ones may be dying at once, so only a new one counts as an attempt. */
        if (pool.idle.count == 0) {
            attempts++;
            int r = add_idle();
            if (r < 0)
                return supervisor_explain_failure(r, err);
        }
        struct supervisor *supervisor = list_last(&pool.idle, struct supervisor, node);
        list_remove(&supervisor->node);
        list_append(&pool.busy, &supervisor->node);
        task_wake_all(&pool.keeper);

        int r = start_under(supervisor, order, cwd, err);
        if (r == 0) {
            *ret = supervisor;
            return 0;
        }
        supervisor_release(supervisor, NULL);
        if (r != -EPIPE)
            return r;
    }
    return error_api(err, ERROR_UNAVAILABLE,
                     "cannot start the command: something in the sandbox kills new processes");
}

pid_t supervisor_command_pid(const struct supervisor *supervisor)
{
    return supervisor->job.pid;
}

static bool is_our_child(pid_t pid)
{
    siginfo_t info;
    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static int wait_for_orphan(struct supervisor *supervisor, deadline_t deadline)
{
    int r = 0;
    while (r == 0 && !supervisor->job.has_ended) {
        /* By the time that a supervisor is reaped, its children have passed to us. */
        if (!supervisor->pid && !is_our_child(command_pid(supervisor)))
            return -ECHILD;
        r = reaper_wait(deadline);
    }
    return r;
}

int supervisor_wait(struct supervisor *supervisor, deadline_t deadline, int *ret)
{
    int r = 0;
    struct report report;
    while (r == 0 && !supervisor->job.has_ended)
        r = receive_report(supervisor, deadline, &report);
    if (r == -EPIPE)
        r = wait_for_orphan(supervisor, deadline);
    if (!supervisor->job.has_ended)
        return r;
    *ret = supervisor->job.status;
    return 0;
}

void supervisor_kill_tree(struct supervisor *supervisor)
{
    TASK_SHIELD();
    /* This is all that can be found if the supervisor is dead. */
    if (!supervisor->job.has_ended && command_pid(supervisor))
        process_tree_kill(command_pid(supervisor));

    int status;
    bool is_stuck =
        (supervisor->pid &&
         process_tree_kill_descendants(supervisor->pid, deadline_in(PROCESS_TREE_KILL_MS)) < 0) ||
        supervisor_wait(supervisor, deadline_in(STATUS_AFTER_KILL_MS), &status) < 0;
    if (is_stuck && supervisor->pid)
        process_tree_kill(supervisor->pid);
}

void supervisor_release(struct supervisor *supervisor, struct remains *remains)
{
    if (!supervisor->pid || !supervisor->job.left_nothing) {
        if (supervisor->pid && remains)
            remains_track(remains, supervisor->pid);
        dismiss(supervisor);
    } else {
        supervisor->idle_since = deadline_in(0);
        list_remove(&supervisor->node);
        list_append(&pool.idle, &supervisor->node);
    }
    task_wake_all(&pool.keeper);
}
