#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "calls.h"
#include "disk.h"
#include "environment.h"
#include "file.h"
#include "process.h"
#include "protocol/errors.h"

#define LONGEST_PROCESS_ID 128

static const char *const stream_names[] = {[OUTPUT_STDOUT] = "stdout", [OUTPUT_STDERR] = "stderr"};

struct exec {
    const char *process_id;
    const char *fingerprint;
    json_t *command;
    const char *cwd;
    json_t *variables;
    int64_t timeout_ms;
    bool has_stdin;

    struct output_reader reader;
    bool skips_dropped;
    int64_t heartbeat_ms;
    bool announces;
};

static bool is_command(const json_t *command)
{
    for (size_t i = 0; i < json_array_size(command); i++)
        if (!json_is_string(json_array_get(command, i)))
            return false;
    return json_is_string(command) || json_array_size(command) > 0;
}

static int read_request(struct call *call, struct exec *exec, struct error *err)
{
    *exec = (struct exec){.cwd = "", .reader.limit = INT64_MAX};
    const struct field fields[] = {
        {"process_id", .text = &exec->process_id, .is_required = true},
        {"fingerprint", .text = &exec->fingerprint},
        {"cwd", .text = &exec->cwd},
        {"env", .variables = &exec->variables},
        {"timeout_ms", .count = &exec->timeout_ms},
        {"stdin", .flag = &exec->has_stdin},
        {"stdout_offset", .count = &exec->reader.offsets[OUTPUT_STDOUT]},
        {"stderr_offset", .count = &exec->reader.offsets[OUTPUT_STDERR]},
        {"max_bytes", .count = &exec->reader.limit},
        {"skip_dropped", .flag = &exec->skips_dropped},
        {"heartbeat_ms", .count = &exec->heartbeat_ms},
        {"announce", .flag = &exec->announces},
        {0},
    };
    int r = call_read_fields(call, fields, err);
    if (r < 0)
        return r;

    json_t *command = json_object_get(call->request, "command");
    exec->command = json_is_null(command) ? NULL : command;
    if (exec->command && !is_command(exec->command))
        return error_api(err, ERROR_VALIDATION,
                         "command must be a string, or an array of one or more strings");
    if (exec->command && strlen(exec->process_id) > LONGEST_PROCESS_ID)
        return error_api(err, ERROR_VALIDATION, "process_id is longer than %d bytes",
                         LONGEST_PROCESS_ID);
    return 0;
}

static struct fingerprint fingerprint_of(const struct exec *exec)
{
    struct fingerprint fingerprint = {0};
    if (exec->fingerprint) {
        uint8_t digest[SHA256_SIZE];
        crypto_sha256((struct slice[]){slice_of(exec->fingerprint)}, 1, digest);
        memcpy(fingerprint.bytes, digest, sizeof fingerprint.bytes);
    }
    return fingerprint;
}

/* Not by PATH, which a command may set to anything. */
static const char *find_shell(void)
{
    static const char *const bashes[] = {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};
    static const char *shell;
    for (size_t i = 0; !shell && i < ARRAY_SIZE(bashes); i++)
        if (access(bashes[i], X_OK) == 0)
            shell = bashes[i];
    return shell = shell ?: "/bin/sh";
}

static struct command build_command(struct arena *arena, const struct exec *exec)
{
    struct command command = {
        .cwd = file_absolute_path(arena, exec->cwd),
        .envp = environment_build(arena, exec->variables),
    };
    if (json_is_string(exec->command)) {
        command.program = find_shell();
        const char *argv[] = {basename(command.program), "-c", "--",
                              json_string_value(exec->command), NULL};
        command.argv = memcpy(arena_alloc(arena, sizeof argv), argv, sizeof argv);
        return command;
    }

    size_t count = json_array_size(exec->command);
    command.argv = arena_alloc(arena, (count + 1) * sizeof *command.argv);
    for (size_t i = 0; i < count; i++)
        command.argv[i] = json_string_value(json_array_get(exec->command, i));
    command.program = command.argv[0];
    return command;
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

/* The caller releases `*process`, whatever the result. */
static int find_or_start(struct call *call, const struct exec *exec, struct process **process,
                         struct error *err)
{
    *process = process_find(exec->process_id);
    if (!*process && !exec->command)
        return error_api(err, ERROR_PROCESS_NOT_FOUND, "the sandbox knows no process %.128s",
                         exec->process_id);

    cleanup_fd int stdin_fd = -1;
    if (exec->has_stdin) {
        int r = receive_stdin(call, *process ? NULL : &stdin_fd, err);
        if (r < 0)
            return r;
        /* Another call may have started it meanwhile. Nothing suspends from here to the start. */
        *process = *process ?: process_find(exec->process_id);
    }

    struct fingerprint fingerprint = fingerprint_of(exec);
    if (!*process) {
        cleanup_arena struct arena arena = {0};
        struct command command = build_command(&arena, exec);
        return process_start(exec->process_id, fingerprint, &command, take_fd(&stdin_fd),
                             exec->timeout_ms, process, err);
    }
    if (exec->fingerprint && memcmp(&fingerprint, &(*process)->fingerprint, FINGERPRINT_SIZE) != 0)
        return error_api(err, ERROR_IDEMPOTENCY_KEY_REUSED,
                         "this Idempotency-Key was already used for a different command");
    return 0;
}

static int refuse_dropped(const struct output_reader *reader, enum output_stream stream,
                          struct error *err)
{
    return error_api(
        err, ERROR_OUTPUT_DROPPED, "bytes %" PRId64 " to %" PRId64 " of %s are no longer kept",
        reader->offsets[stream], reader->output->rings[stream].start - 1, stream_names[stream]);
}

/* Before the first reply, while the caller can still refuse its own client outright. */
static int check_offsets(const struct output_reader *reader, struct error *err)
{
    for (enum output_stream stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
        const struct ring *ring = &reader->output->rings[stream];
        int64_t offset = reader->offsets[stream];
        if (offset > ring->end)
            return error_api(err, ERROR_VALIDATION,
                             "cannot resume at byte %" PRId64 " of %s, which has only %" PRId64,
                             offset, stream_names[stream], ring->end);
        if (offset < ring->start && output_unread(reader, stream) > 0)
            return refuse_dropped(reader, stream, err);
    }
    return 0;
}

static int send_chunk(struct call *call, struct output_reader *reader, enum output_stream stream,
                      struct error *err)
{
    int64_t offset = reader->offsets[stream];
    size_t most = MIN(output_unread(reader, stream), MESSAGE_LARGEST_RAW);
    cleanup_free char *bytes = xmalloc(most);
    ssize_t size = output_read(reader, stream, bytes, most);
    if (size == -ERANGE)
        return refuse_dropped(reader, stream, err);
    if (size < 0)
        return error_set(err, (int)size, "read the log of %s", stream_names[stream]);

    char json[64];
    snprintf(json, sizeof json, "{\"stream\":\"%s\",\"offset\":%" PRId64 "}", stream_names[stream],
             offset);
    return call_send(call, MESSAGE_DATA, json, (struct slice){bytes, size}, err);
}

static bool has_unread(const struct output_reader *reader)
{
    return output_unread(reader, OUTPUT_STDOUT) > 0 || output_unread(reader, OUTPUT_STDERR) > 0;
}

/* The streams take turns, so that a flood on one does not hide the other. */
static int send_unread(struct call *call, struct output_reader *reader, struct error *err)
{
    int r = 0;
    for (int turn = 0; r == 0 && has_unread(reader); turn = (turn + 1) % OUTPUT_STREAM_COUNT)
        if (output_unread(reader, turn) > 0)
            r = send_chunk(call, reader, turn, err);
    return r;
}

static int send_result(struct call *call, const struct process *process, struct error *err)
{
    const struct run_result *result = &process->result;
    const struct ring *rings = process->output.rings;
    return call_reply(call, MESSAGE_EXEC_RESULT, err,
                      "{\"exit_code\":%d,\"outcome\":\"%s\",\"duration_ms\":%" PRId64
                      ",\"ended_at\":%" PRId64 ",\"stdout_bytes\":%" PRId64
                      ",\"stderr_bytes\":%" PRId64 "}",
                      result->exit_code, outcome_name(result->outcome), result->duration_ms,
                      result->ended_at, rings[OUTPUT_STDOUT].end, rings[OUTPUT_STDERR].end);
}

static deadline_t next_heartbeat(const struct exec *exec)
{
    return exec->heartbeat_ms ? deadline_in(exec->heartbeat_ms) : NO_DEADLINE;
}

static int follow(struct call *call, struct exec *exec, const struct process *process,
                  struct error *err)
{
    deadline_t heartbeat = next_heartbeat(exec);
    for (;;) {
        if (process->state == PROCESS_REFUSED) {
            *err = *process->refusal;
            return ERROR_REFUSED;
        }

        int r;
        if (exec->announces && process->state != PROCESS_STARTING) {
            exec->announces = false;
            r = call_reply(call, MESSAGE_HEARTBEAT, err, "{}");
        } else if (has_unread(&exec->reader)) {
            r = send_unread(call, &exec->reader, err);
        } else if (process->state == PROCESS_ENDED) {
            return send_result(call, process, err);
        } else if (deadline_passed(heartbeat)) {
            r = call_reply(call, MESSAGE_HEARTBEAT, err, "{}");
        } else if (output_wait(&exec->reader, heartbeat) == -ECANCELED) {
            return error_set(err, -ECANCELED, "wait for output");
        } else {
            continue;
        }
        if (r < 0)
            return r;
        heartbeat = next_heartbeat(exec);
    }
}

int call_exec(struct call *call, struct error *err)
{
    struct exec exec;
    int r = read_request(call, &exec, err);
    if (r < 0)
        return r;

    cleanup_process struct process *process = NULL;
    r = find_or_start(call, &exec, &process, err);
    if (r < 0)
        return r;

    output_attach(&process->output, &exec.reader, exec.skips_dropped);
    r = check_offsets(&exec.reader, err) ?: follow(call, &exec, process, err);
    output_detach(&exec.reader);
    return r;
}
