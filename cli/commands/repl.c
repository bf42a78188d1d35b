#include <signal.h>
#include <unistd.h>

#include "../client/cell.h"
#include "../client/execution.h"
#include "../client/interrupt.h"
#include "../client/standard_io.h"
#include "../files.h"
#include "../safe_text.h"
#include "common/text.h"

#define MOST_CODE_SIZE MiB

/* Gives 0 at the end of input. A terminal gives a line at a time. */
static int read_cell(struct buffer *code)
{
    int size;
    do {
        fputs(code->size ? "... " : ">>> ", stderr);
        size = standard_read(code, NO_DEADLINE);
    } while (size > 0 && cell_is_unfinished(buffer_text(code)));
    return size;
}

static int converse(struct cell_runner *runner, struct error *err)
{
    fprintf(stderr, "This is %s. An empty line ends a block; Ctrl-D leaves.\n",
            strrchr(runner->loan->path, '/') + 1);
    for (;;) {
        cleanup_arena struct arena arena = {0};
        cleanup_buffer struct buffer typed = {0};
        int r = read_cell(&typed);
        const char *word = arena_copy(&arena, text_trim(buffer_slice(&typed)));
        if (r == 0)
            fputc('\n', stderr);
        if (r == 0 || streq(word, "exit") || streq(word, "exit()") || streq(word, "quit()"))
            return 0;
        if (r < 0)
            error_describe(err, NULL, r, "read standard input");
        else if (*word)
            r = cell_run(runner, buffer_text(&typed), err);

        if (interrupt_signal() == SIGINT) {
            interrupt_forget();
            fputs("\nInterrupted.\n", stderr);
        } else if (r < 0 && api_may_retry(r) && !interrupt_signal()) {
            fprintf(stderr, "%s\n", safe_text(&arena, err->message));
        } else if (r < 0) {
            return r;
        }
    }
}

static int read_script(struct buffer *script, struct error *err)
{
    int r = file_read_all(STDIN_FILENO, MOST_CODE_SIZE, script);
    if (r == -EFBIG)
        return error_text(err, r, "a cell has at most 1 MiB of code");
    if (r == 0 && memchr(buffer_text(script), '\0', script->size))
        return error_text(err, -EINVAL, "the code is not UTF-8");
    if (after_prefix(buffer_text(script), "\xEF\xBB\xBF"))
        buffer_consume(script, 3);
    return r < 0 ? error_set(err, r, "read standard input") : 0;
}

static int run(struct invocation *invocation, struct error *err)
{
    const cJSON *fields = invocation->fields;
    const char *code = json_get_text(fields, "code", NULL);
    cleanup_buffer struct buffer script = {0};
    int r;
    if (!code && !isatty(STDIN_FILENO)) {
        if ((r = read_script(&script, err)) < 0)
            return r;
        code = buffer_text(&script);
    }

    cleanup_loan struct loan loan = {0};
    if ((r = interrupt_watch(err)) < 0 || (r = loan_open(&loan, invocation, err)) < 0)
        return r;
    cJSON *request = json_new_object(&invocation->arena);
    json_add_text(request, "language", json_get_text(fields, "language", NULL));
    if (json_get(fields, "timeout"))
        json_add_int(request, "timeout", json_get_int(fields, "timeout", 0) * 1000);
    struct cell_runner runner = {&loan, request, invocation->wants_json,
                                 json_get_text(fields, "figures", NULL)};
    if (code)
        return cell_run(&runner, code, err);
    /* So that a wrong id is told before anything is typed. */
    r = loan_call(&loan, "GET", "/status", NULL, NULL, err);
    return r < 0 ? r : converse(&runner, err);
}

const struct command command_repl = {
    .name = "repl",
    .summary = "Run code in a kernel that keeps its variables",
    .kind = COMMAND_CLIENT,
    .options = OPTIONS(
        LOAN_OPTIONS,
        FIELD("--language", "NAME", TEXT, "language", "python (the default), bash, js, ts or more"),
        FIELD("--code", "CODE", TEXT, "code", "Run this and return, in place of standard input"),
        FIELD("--figures", "DIR", TEXT, "figures", "Save PNG figures there"),
        {"--timeout", "SECONDS", OPTION_INT, NULL, "For each cell (default 600)", 1, 86400,
         "timeout"}),
    .examples = "  emberpod repl\n"
                "  emberpod repl $id --code 'x = 6'; emberpod repl $id --code 'x * 7'\n"
                "  emberpod repl $id --figures out < plot.py\n",
    .failure_status = EXIT_OWN_FAILURE,
    .run = run,
};
