#include <signal.h>
#include <unistd.h>

#include "../client/execution.h"
#include "../client/interrupt.h"
#include "../client/keystrokes.h"
#include "../client/loan.h"
#include "../client/terminal.h"
#include "common/text.h"

/* Dragging a window's edge makes many sizes, and each request counts against the plan's rate. */
#define RESIZE_PAUSE_MS 250
#define KILL_PATIENCE_MS 3000

struct shell {
    struct api_client *api;
    const char *process; /* its path */
    struct task *owner;
    int input_result;
    struct error input_err;
};

static void add_size(cJSON *object)
{
    struct terminal_size size = terminal_size(isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDIN_FILENO);
    json_add_int(object, "cols", size.columns);
    json_add_int(object, "rows", size.rows);
}

static int send_size(const struct shell *shell)
{
    cleanup_arena struct arena arena = {0};
    cJSON *size = json_new_object(&arena);
    add_size(size);
    return api_call(shell->api, "POST", arena_printf(&arena, "%s/resize", shell->process), size,
                    NULL, &(struct error){0});
}

static void follow_size(void *shell)
{
    while (interrupt_await_resize() == 0) {
        int r;
        do
            r = send_size(shell);
        while (task_sleep(RESIZE_PAUSE_MS) == 0 && api_may_retry(r));
    }
}

static void forward_input(void *argument)
{
    struct shell *shell = argument;
    int r = keystrokes_forward(shell->api, shell->process, &shell->input_err);
    if (r == 0 || task_is_cancelled())
        return;
    shell->input_result =
        r == KEYSTROKES_HUNG_UP ? error_text(&shell->input_err, -ECANCELED, "disconnected") : r;
    task_cancel(shell->owner);
}

static int start_process(struct invocation *invocation, const struct loan *loan, const char **ret,
                         struct error *err)
{
    TASK_SHIELD();
    struct arena *arena = &invocation->arena;
    cJSON *request =
        json_copy(arena, json_get(invocation->fields, "request")) ?: json_new_object(arena);
    const cJSON *words = json_get(invocation->fields, "words");
    if (words)
        json_add(request, "command",
                 cJSON_Duplicate(words->child->next ? words : words->child, true));
    add_size(json_add_object(request, "pty"));
    cJSON *process = NULL;
    int r = loan_call(loan, "POST", "/processes", request, &process, err);
    if (r == 0)
        *ret = arena_printf(arena, "%s/processes/%s", loan->path,
                            text_percent_encode(arena, json_get_text(process, "process_id", "-")));
    return r;
}

/* Gives the process's status. */
static int relay(struct shell *shell, struct error *err)
{
    struct task_group tasks = {0};
    task_group_spawn(&tasks, forward_input, shell);
    task_group_spawn(&tasks, follow_size, shell);
    struct execution execution = {.name = "shell"};
    struct api_events events = {execution_handle_event, &execution, .resumes = true};
    cleanup_free char *path = xasprintf("%s/stream?encoding=base64", shell->process);
    int r = api_stream(shell->api, "GET", path, NULL, &events, err);
    task_group_stop(&tasks);
    if (execution.has_lost_reader && !interrupt_signal())
        interrupt_raise(SIGPIPE);
    if (r < 0 && shell->input_result < 0) {
        *err = shell->input_err;
        return shell->input_result;
    }
    return r < 0 ? r : execution.status;
}

/* Nobody could come back to it. */
static void abandon(const struct shell *shell)
{
    TASK_SHIELD();
    struct api_client hasty = *shell->api;
    hasty.patience_ms = KILL_PATIENCE_MS;
    if (api_call(&hasty, "DELETE", shell->process, NULL, NULL, &(struct error){0}) == -ENOTCONN)
        fputs("emberpod shell: the shell may still run in the sandbox\n", stderr);
}

static int run(struct invocation *invocation, struct error *err)
{
    if (invocation->wants_json)
        return error_text(err, -EINVAL, "a terminal has no JSON; use `emberpod execute --json`");
    cleanup_loan struct loan loan = {0};
    struct shell shell = {&invocation->api, .owner = task_current()};
    int r = interrupt_watch(err);
    if (r < 0 || (r = loan_open(&loan, invocation, err)) < 0)
        return r;
    if ((r = start_process(invocation, &loan, &shell.process, err)) < 0)
        return r;
    if (loan.sandbox && isatty(STDERR_FILENO))
        fprintf(stderr, "This is %s, which ends with the shell.\n", strrchr(loan.path, '/') + 1);

    r = isatty(STDIN_FILENO) ? terminal_make_raw(err) : 0;
    if (r == 0)
        r = relay(&shell, err);
    /* A program that was killed has had no time to undo its modes. */
    if (r < 0 || r == 128 + SIGKILL)
        terminal_reset_modes();
    terminal_restore();
    if (r < 0 && !loan.sandbox)
        abandon(&shell);
    return r;
}

const struct command command_shell = {
    .name = "shell",
    .summary = "Open a terminal in a sandbox",
    .kind = COMMAND_CLIENT,
    .options = OPTIONS(
        LOAN_OPTIONS, OPERAND("[COMMAND]...", REST, "words", "What to run in place of bash"),
        FIELD("--cwd", "PATH", TEXT, "request.working_dir", "Where it starts"),
        FIELD("--env", "NAME=VALUE", PAIRS, "request.env", "Set a variable; may be repeated")),
    .examples = "  emberpod shell\n"
                "  emberpod shell $id\n"
                "  emberpod shell $id -- python3\n"
                "\nTo leave one that is stuck, press Enter and type ~.\n",
    .failure_status = EXIT_OWN_FAILURE,
    .run = run,
};
