#include "start.h"

#include "disk.h"
#include "environment.h"
#include "file.h"
#include "freeze.h"
#include "options.h"
#include "protocol/errors.h"
#include "protocol/process_limits.h"
#include "wasm.h"
#include "words.h"

#define LONGEST_PROCESS_ID 128

struct start {
    const char *fingerprint;
    json_t *command;
    const char **argv; /* NULL if the command is for the shell */
    const char *cwd;
    json_t *variables;
    bool has_stdin;
    struct process_plan plan;
};

static bool is_command(const json_t *command)
{
    for (size_t i = 0; i < json_array_size(command); i++)
        if (!json_is_string(json_array_get(command, i)))
            return false;
    return json_is_string(command) || json_array_size(command) > 0;
}

static bool has_terminal(const struct start *start)
{
    return start->plan.run.terminal.cols > 0;
}

static int read_background_fields(struct call *call, struct start *start, struct error *err)
{
    struct run_plan *run = &start->plan.run;
    const struct field fields[] = {
        {"name", .text = &start->plan.name},
        {"stdin_open", .flag = &run->keeps_stdin_open},
        {"cols", .count = &run->terminal.cols},
        {"rows", .count = &run->terminal.rows},
        {0},
    };
    int r = call_read_fields(call, fields, err);
    if (r == 0 && strlen(start->plan.name ?: "") > PROCESS_LONGEST_NAME)
        return error_api(err, ERROR_VALIDATION, "name is longer than %d bytes",
                         PROCESS_LONGEST_NAME);
    return r;
}

static int read_request(struct call *call, struct start *start, struct error *err)
{
    const struct field fields[] = {
        {"process_id", .text = &start->plan.id, .is_required = true},
        {"fingerprint", .text = &start->fingerprint},
        {"cwd", .text = &start->cwd},
        {"env", .variables = &start->variables},
        {"timeout_ms", .count = &start->plan.run.timeout_ms},
        {0},
    };
    const struct field execution_fields[] = {{"stdin", .flag = &start->has_stdin}, {0}};
    int r = call_read_fields(call, fields, err);
    if (r == 0)
        r = start->plan.is_background ? read_background_fields(call, start, err)
                                      : call_read_fields(call, execution_fields, err);
    if (r < 0)
        return r;

    json_t *command = json_object_get(call->request, "command");
    start->command = json_is_null(command) ? NULL : command;
    if (start->command && !is_command(start->command))
        return error_api(err, ERROR_VALIDATION,
                         "command must be a string, or an array of one or more strings");
    if (strlen(start->plan.id) > LONGEST_PROCESS_ID)
        return error_api(err, ERROR_VALIDATION, "process_id is longer than %d bytes",
                         LONGEST_PROCESS_ID);
    return 0;
}

static struct fingerprint fingerprint_of(const struct start *start)
{
    struct fingerprint fingerprint = {0};
    if (start->fingerprint) {
        uint8_t digest[SHA256_SIZE];
        crypto_sha256((struct slice[]){slice_of(start->fingerprint)}, 1, digest);
        memcpy(fingerprint.bytes, digest, sizeof fingerprint.bytes);
    }
    return fingerprint;
}

/* Suspends in the tier `wasm`. */
static int read_argv(struct arena *arena, struct start *start, struct error *err)
{
    int r = 0;
    if (options.is_wasm && json_is_string(start->command)) {
        r = words_split(arena, json_string_value(start->command), &start->argv, err);
    } else if (options.is_wasm || json_is_array(start->command)) {
        size_t count = json_array_size(start->command);
        start->argv = arena_alloc(arena, (count + 1) * sizeof *start->argv);
        for (size_t i = 0; i < count; i++)
            start->argv[i] = json_string_value(json_array_get(start->command, i));
    }
    return r == 0 && options.is_wasm ? wasm_check(start->argv, start->cwd, err) : r;
}

static struct command build_command(struct arena *arena, const struct start *start)
{
    struct command command = {
        .cwd = file_absolute_path(arena, start->cwd),
        .envp = environment_build(arena, start->variables, has_terminal(start)),
        .has_terminal = has_terminal(start),
    };
    if (!start->argv) {
        command.program = environment_shell();
        /* Not a login shell, whose profile would override the environment. */
        const char *argv[] = {basename(command.program), start->command ? "-c" : "-i",
                              start->command ? "--" : NULL, json_string_value(start->command),
                              NULL};
        command.argv = memcpy(arena_alloc(arena, sizeof argv), argv, sizeof argv);
        return command;
    }

    command.argv = start->argv;
    command.program = command.argv[0];
    return command;
}

/* Every process of the sandbox starts here. Takes over `stdin_fd`. */
static int launch(const struct start *start, int stdin_fd, struct process **ret, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct command command = build_command(&arena, start);
    const char *script[] = {command.argv[0], "-c", json_string_value(start->command), NULL};

    struct process_plan plan = start->plan;
    plan.words = start->command && !start->argv ? script : command.argv;
    if (options.is_wasm)
        wasm_confine(&arena, &command);
    plan.run.command = &command;
    plan.run.stdin_fd = stdin_fd;
    plan.run.logs_leftovers = plan.is_background;
    return process_start(&plan, ret, err);
}

/* Receives all the input. Stores it in a new file unless `fd` is NULL; the caller closes that. */
static int receive_stdin(struct call *call, int *fd, struct error *err)
{
    struct slice bytes;
    for (int64_t size = 0;; size += (int64_t)bytes.size) {
        int r = call_receive_data(call, &bytes, err);
        if (r < 0 || bytes.size == 0)
            return r;
        if (!fd)
            continue;
        if (size == 0)
            *fd = disk_open_scratch();
        r = *fd < 0 ? *fd : disk_write(*fd, bytes, size);
        if (r < 0)
            return file_explain(r, "store the command's input in", "/var/tmp", err);
    }
}

int start_or_find(struct call *call, enum start_kind kind, struct process **process,
                  struct error *err)
{
    struct start start = {.cwd = "", .plan.is_background = kind == START_BACKGROUND};
    int r = read_request(call, &start, err);
    if (r < 0)
        return r;

    const char *id = start.plan.id;
    *process = process_find(id);
    if (!*process && !start.command && !has_terminal(&start))
        return process_refuse_unknown(id, err);

    cleanup_arena struct arena arena = {0};
    if (!*process && (r = read_argv(&arena, &start, err)) < 0)
        return r;
    cleanup_fd int stdin_fd = -1;
    if (start.has_stdin && (r = receive_stdin(call, *process ? NULL : &stdin_fd, err)) < 0)
        return r;
    /* Another call may have started it meanwhile. Nothing suspends from here to the start. */
    *process = *process ?: process_find(id);

    start.plan.fingerprint = fingerprint_of(&start);
    if (!*process)
        return freeze_check(call, start.plan.id, err)
                   ?: launch(&start, take_fd(&stdin_fd), process, err);
    if (start.fingerprint &&
        memcmp(&start.plan.fingerprint, &(*process)->fingerprint, FINGERPRINT_SIZE) != 0)
        return error_api(err, ERROR_IDEMPOTENCY_KEY_REUSED,
                         "this Idempotency-Key was already used for a different command");
    return 0;
}
