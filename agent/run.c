#include "run.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "options.h"
#include "pump.h"
#include "supervisor.h"

#define EXIT_TIMED_OUT 124
#define EXIT_SIGNALED(signal) (128 + (signal))
#define EXIT_UNKNOWN (-1)
#define LATE_OUTPUT_MS 250

struct run {
    char *cwd;
    int64_t timeout_ms;
    struct order order;
    struct pump pumps[OUTPUT_STREAM_COUNT];

    struct supervisor *supervisor;
    deadline_t started_at;
    int64_t earlier_oom_kills;
};

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_EXITED] = "exited",
        [OUTCOME_SIGNALED] = "signaled",
        [OUTCOME_TIMED_OUT] = "timed_out",
        [OUTCOME_KILLED] = "killed",
        [OUTCOME_OUT_OF_MEMORY] = "out_of_memory",
        [OUTCOME_UNKNOWN] = "unknown",
    };
    return names[outcome];
}

/* How many of the sandbox's processes the kernel has killed for memory. */
static int64_t count_oom_kills(void)
{
    static const char label[] = "\noom_kill ";
    char text[512] = "\n";
    if (options.oom_fd < 0 || pread((int)options.oom_fd, text + 1, sizeof text - 2, 0) < 0)
        return 0;
    const char *line = strstr(text, label);
    return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

static void close_stdio(struct run *run)
{
    for (int i = 0; i < 3; i++)
        close_fd(&run->order.stdio[i]);
}

void run_free(struct run *run)
{
    close_stdio(run);
    close_fd(&run->order.command_fd);
    for (int stream = 0; stream < OUTPUT_STREAM_COUNT; stream++)
        close_fd(&run->pumps[stream].fd);
    free(run->cwd);
    free(run);
}

static int open_descriptors(struct run *run, const struct command *command)
{
    int *stdio = run->order.stdio;
    if (stdio[STDIN_FILENO] < 0)
        stdio[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (stdio[STDIN_FILENO] < 0)
        return -errno;

    for (int stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return -errno;
        run->pumps[stream] = (struct pump){.fd = ends[0], .stream = stream};
        stdio[STDOUT_FILENO + stream] = ends[1];
    }
    run->order.command_fd = command_pack(command);
    return MIN(run->order.command_fd, 0);
}

int run_prepare(const struct command *command, int stdin_fd, int64_t timeout_ms, struct run **ret,
                struct error *err)
{
    struct run *run = xmalloc(sizeof *run);
    *run = (struct run){
        .cwd = xstrdup(command->cwd),
        .timeout_ms = timeout_ms,
        .order = {.stdio = {stdin_fd, -1, -1}, .command_fd = -1},
        .pumps = {{.fd = -1}, {.fd = -1}},
    };
    int r = open_descriptors(run, command);
    if (r < 0) {
        run_free(run);
        return supervisor_explain_failure(r, err);
    }
    *ret = run;
    return 0;
}

int run_start(struct run *run, struct error *err)
{
    run->earlier_oom_kills = count_oom_kills();
    run->started_at = deadline_in(0);
    int r = supervisor_start(&run->order, run->cwd, &run->supervisor, err);
    close_stdio(run);
    return r;
}

static struct run_result interpret_status(const struct run *run, int status)
{
    struct run_result result = {OUTCOME_EXITED, WEXITSTATUS(status)};
    if (WIFSIGNALED(status))
        result = (struct run_result){OUTCOME_SIGNALED, EXIT_SIGNALED(WTERMSIG(status))};
    /* A shell whose child was killed exits with the same code. */
    if (result.exit_code == EXIT_SIGNALED(SIGKILL) && count_oom_kills() > run->earlier_oom_kills)
        result.outcome = OUTCOME_OUT_OF_MEMORY;
    return result;
}

static struct run_result wait_for_result(struct run *run)
{
    int status;
    deadline_t deadline = run->timeout_ms ? run->started_at + run->timeout_ms : NO_DEADLINE;
    int r = supervisor_wait(run->supervisor, deadline, &status);
    if (r == 0)
        return interpret_status(run, status);
    if (r == -ECHILD)
        return (struct run_result){OUTCOME_UNKNOWN, EXIT_UNKNOWN};

    supervisor_kill_tree(run->supervisor);
    if (r == -ETIMEDOUT)
        return (struct run_result){OUTCOME_TIMED_OUT, EXIT_TIMED_OUT};
    return (struct run_result){OUTCOME_KILLED, EXIT_SIGNALED(SIGKILL)};
}

struct run_result run_to_end(struct run *run, struct output *output)
{
    /* Tasks of their own, so that neither a slow reader nor the disk can delay the deadline. */
    struct task_group pumps = {0};
    for (int stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
        run->pumps[stream].output = output;
        task_group_spawn(&pumps, pump_run, &run->pumps[stream]);
    }

    struct run_result result = wait_for_result(run);
    result.duration_ms = deadline_in(0) - run->started_at;
    result.ended_at = clock_unix_ms();
    supervisor_release(take_pointer(&run->supervisor));
    /* A helper such as `exec > >(tee log)` is still writing the command's output. Without one, the
     * pipes end at once. */
    if (result.outcome != OUTCOME_KILLED)
        task_group_wait(&pumps, 0, deadline_in(LATE_OUTPUT_MS));
    task_group_stop(&pumps);
    return result;
}
