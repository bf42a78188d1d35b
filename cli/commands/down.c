#include "../command.h"
#include "../stack/run_directory.h"
#include "../stack/supervisor.h"

/* A supervisor bounds each step of its own, so one that takes this long is stuck. */
#define STOP_TIMEOUT_MS 300000

static const char *dir;

static int signal_and_wait(pid_t pid, int number, struct error *err)
{
    if (kill(pid, number) < 0 && errno != ESRCH)
        return error_set(err, -errno, "signal the supervisor (pid %d)", pid);
    /* It may have been suspended with Ctrl-Z. */
    kill(pid, SIGCONT);
    int r = process_await_stranger(pid, deadline_in(STOP_TIMEOUT_MS));
    return r < 0 ? error_set(err, r, "wait for the supervisor (pid %d)", pid) : 0;
}

static int stop_supervisor(const struct stack *stack, struct error *err)
{
    pid_t pid = 0;
    int r = stack_find_supervisor(stack, &pid, err);
    if (r < 0 || !pid)
        return r;
    r = signal_and_wait(pid, SIGTERM, err);
    return r == -ETIMEDOUT ? signal_and_wait(pid, SIGKILL, err) : r;
}

static int remove_leftovers(struct stack *stack, struct error *err)
{
    struct supervisor supervisor;
    int r = supervisor_open(&supervisor, stack, err);
    if (r < 0)
        return r;
    r = supervisor_adopt_leftovers(&supervisor, err);
    int closed = supervisor_close(&supervisor, r < 0 ? &(struct error){0} : err);
    return r < 0 ? r : closed;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct stack stack;
    int r = stack_locate(&invocation->arena, dir, &stack, err);
    if (r < 0)
        return r;
    bool was_up = run_directory_was_left(&stack);
    /* Another `down` may get to the leftovers first. */
    do {
        r = stop_supervisor(&stack, err);
        if (r == 0 && run_directory_was_left(&stack))
            r = remove_leftovers(&stack, err);
    } while (r == STACK_LOCKED);
    if (r < 0)
        return r;
    printf("%s in %s.\n", was_up ? "Stopped the stack" : "No stack is running", stack.dir);
    return 0;
}

const struct command command_down = {
    .name = "down",
    .summary = "Stop the local stack and its sandboxes, and keep its data",
    .options = (const struct option[]){DIR_OPTION(&dir), {0}},
    .examples = "  emberpod down\n"
                "  emberpod down --dir ./state\n",
    .run = run,
};
