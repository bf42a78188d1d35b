#include <unistd.h>

#include "../api_client.h"
#include "../command.h"
#include "../files.h"
#include "../signals.h"
#include "common/base64.h"
#include "common/text.h"

#define EXIT_OWN_FAILURE 125
#define MOST_SECONDS 86400
/* The sandbox outlasts the command's timeout, so that a timeout is reported as one. */
#define SPARE_SECONDS 30
#define MOST_INPUT_SIZE (50 * MiB)

static struct {
    const char *dir;
    const char *cpus;
    const char *memory;
    const char *image;
    int64_t timeout_seconds;
    struct words env;
    bool wants_stdin;
} given = {.timeout_seconds = 600};

struct job {
    struct api_client api;
    cJSON *create_request;
    cJSON *execute_request;
    const char *sandbox_id;

    int signal_fd;
    int fatal_signal; /* the one to end by, once the sandbox is stopped */
    struct waiters owner;

    bool is_finished;
    int result; /* the command's status, or -errno */
    struct error err;
};

static int add_environment(cJSON *request, struct arena *arena, struct error *err)
{
    cJSON *env = given.env.count > 0 ? json_add_object(request, "env") : NULL;
    for (size_t i = 0; i < given.env.count; i++) {
        const char *pair = given.env.items[i];
        const char *equals = strchr(pair, '=');
        if (!equals || equals == pair)
            return error_text(err, -EINVAL, "--env takes NAME=VALUE, not \"%s\"", pair);
        const char *name = arena_copy(arena, (struct slice){pair, equals - pair});
        cJSON_DeleteItemFromObjectCaseSensitive(env, name);
        json_add_text(env, name, equals + 1);
    }
    return 0;
}

static int add_input(cJSON *request, struct error *err)
{
    cleanup_buffer struct buffer input = {0};
    int r = file_read_all(STDIN_FILENO, MOST_INPUT_SIZE, &input);
    if (r == -EFBIG)
        return error_text(err, r, "--stdin takes at most %d MiB", (int)(MOST_INPUT_SIZE / MiB));
    if (r < 0)
        return error_set(err, r, "read standard input");

    cleanup_buffer struct buffer encoded = {0};
    base64_append(&encoded, buffer_slice(&input));
    json_add_text(request, "stdin_base64", buffer_text(&encoded));
    return 0;
}

static int build_requests(struct job *job, struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    cJSON *create = job->create_request = json_new_object(arena);
    json_add_text(create, "cpus", given.cpus);
    json_add_text(create, "memory", given.memory);
    json_add_text(create, "image", given.image);
    json_add_int(create, "timeout_seconds",
                 MIN(given.timeout_seconds + SPARE_SECONDS, MOST_SECONDS));
    int r = add_environment(create, arena, err);
    if (r < 0)
        return r;

    cJSON *execute = job->execute_request = json_new_object(arena);
    cJSON *command = json_add_array(execute, "command");
    for (size_t i = 0; i < invocation->operands.count; i++) {
        const char *word = invocation->operands.items[i];
        if (!utf8_is_valid(slice_of(word)))
            return error_text(err, -EINVAL, "word %zu of the command is not UTF-8", i + 1);
        cJSON_AddItemToArray(command, cJSON_CreateString(word));
    }
    json_add_bool(execute, "stream", true);
    json_add_text(execute, "encoding", "base64");
    json_add_int(execute, "timeout", given.timeout_seconds * 1000);
    return given.wants_stdin ? add_input(execute, err) : 0;
}

struct output {
    int fd;
    struct slice bytes;
    int result;
};

static void write_output(void *argument)
{
    struct output *output = argument;
    output->result = file_write_all(output->fd, output->bytes);
}

static int copy_output(struct job *job, const cJSON *event, int fd, struct error *err)
{
    cleanup_buffer struct buffer bytes = {0};
    if (!base64_decode(&bytes, json_get_text(event, "data", "")))
        return error_text(err, -EPROTO, "the server sent output that is not base64");

    /* On a thread, so that a reader who has stalled cannot keep us from seeing Ctrl-C. */
    struct output output = {.fd = fd, .bytes = buffer_slice(&bytes)};
    task_offload(write_output, &output);
    if (output.result == -EPIPE && !job->fatal_signal)
        job->fatal_signal = SIGPIPE;
    return output.result < 0 ? error_set(err, output.result, "write the output") : 0;
}

static int note_exit(struct job *job, const cJSON *event, struct error *err)
{
    const char *outcome = json_get_text(event, "outcome", "exited");
    int64_t code = json_get_int(event, "code", -1);
    if (streq(outcome, "unknown") || code < 0 || code > UINT8_MAX)
        return error_text(err, -EIO, "the command's outcome is unknown: %s",
                          json_get_text(event, "system_error", "contact with it was lost"));
    if (streq(outcome, "timed_out"))
        fprintf(stderr, "emberpod run: timed out after %d s; --timeout allows more\n",
                (int)given.timeout_seconds);
    if (streq(outcome, "out_of_memory"))
        fputs("emberpod run: the command ran out of memory; --memory gives it more\n", stderr);
    job->result = (int)code;
    return API_STREAM_DONE;
}

static int handle_event(const cJSON *event, void *context, struct error *err)
{
    const char *type = json_get_text(event, "type", "");
    if (streq(type, "stdout"))
        return copy_output(context, event, STDOUT_FILENO, err);
    if (streq(type, "stderr"))
        return copy_output(context, event, STDERR_FILENO, err);
    if (streq(type, "exit"))
        return note_exit(context, event, err);
    if (streq(type, "error"))
        return error_text(err, -EIO, "%s", json_get_text(event, "error", "the stream failed"));
    if (streq(type, "done"))
        return error_text(err, -EPROTO, "the stream ended without the command's status");
    return 0;
}

static const char *sandbox_path(const struct job *job, const char *action)
{
    return arena_printf(job->api.arena, "/sandbox/%s/%s", job->sandbox_id, action);
}

static void execute(void *argument)
{
    struct job *job = argument;
    int r = api_stream(&job->api, "POST", sandbox_path(job, "execute"), job->execute_request,
                       handle_event, job, &job->err);
    if (r < 0)
        job->result = r;
    job->is_finished = true;
    task_wake_all(&job->owner);
}

/* The first signal lets a create or a stop finish, so that no sandbox is left.
 * A second does not. */
static void watch_signals(void *argument)
{
    struct job *job = argument;
    int number;
    while ((number = signals_next(job->signal_fd)) > 0) {
        if (number == SIGCHLD)
            continue;
        /* Only Ctrl-C: timeout(1) and a closing terminal each send their signal twice. */
        if (job->fatal_signal == SIGINT && number == SIGINT)
            signals_die(number);
        job->fatal_signal = number;
        task_wake_all(&job->owner);
    }
}

static int create_sandbox(struct job *job, struct error *err)
{
    cJSON *sandbox;
    int r = api_call(&job->api, "POST", "/sandbox/create", job->create_request, &sandbox, err);
    if (r < 0)
        return r;
    const char *id = json_get_text(sandbox, "sandbox_id", "");
    if (!*id || id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return error_text(err, -EPROTO, "%s answered without a sandbox id", job->api.url);
    job->sandbox_id = id;
    return 0;
}

static void stop_sandbox(struct job *job)
{
    struct error err;
    int r = api_call(&job->api, "POST", sandbox_path(job, "stop"), NULL, NULL, &err);
    if (r < 0 && r != -ENOENT)
        fprintf(stderr, "emberpod run: cannot stop sandbox %s, which will expire by itself: %s\n",
                job->sandbox_id, err.message);
}

static int run_in_sandbox(struct job *job, struct task_group *tasks, struct error *err)
{
    int r = create_sandbox(job, err);
    if (r < 0)
        return r;
    if (!job->fatal_signal)
        task_group_spawn(tasks, execute, job);
    while (!job->is_finished && !job->fatal_signal)
        task_wait(&job->owner, NO_DEADLINE);
    stop_sandbox(job);
    *err = job->err;
    return job->result;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct job job = {0};
    int r = api_client_open(&invocation->arena, given.dir, &job.api, err);
    if (r < 0 || (r = build_requests(&job, invocation, err)) < 0)
        return r;
    if ((r = signals_open(&job.signal_fd, err)) < 0)
        return r;

    struct task_group tasks = {0};
    task_group_spawn(&tasks, watch_signals, &job);
    r = run_in_sandbox(&job, &tasks, err);
    if (job.fatal_signal)
        signals_die(job.fatal_signal);
    task_group_stop(&tasks);
    close_fd(&job.signal_fd);
    return r;
}

const struct command command_run = {
    .name = "run",
    .summary = "Run a command in a new sandbox, and exit with its status",
    .operands = "-- COMMAND [ARGUMENT]...",
    .options =
        (const struct option[]){
            {"--cpus", "N", OPTION_TEXT, &given.cpus, "Such as 2, 0.5 or 500m"},
            {"--memory", "SIZE", OPTION_TEXT, &given.memory, "Such as 512Mi or 2G"},
            {"--image", "NAME", OPTION_TEXT, &given.image, "An image that the server allows"},
            {"--timeout", "SECONDS", OPTION_INT, &given.timeout_seconds,
             "Kill the command after this long (default 600)", 1, MOST_SECONDS},
            {"--env", "NAME=VALUE", OPTION_LIST, &given.env, "Set a variable; may be repeated"},
            {"--stdin", NULL, OPTION_FLAG, &given.wants_stdin,
             "Read standard input to its end, and give it to the command"},
            {"--dir", "D", OPTION_TEXT, &given.dir,
             "Use the local stack in D, not EMBERPOD_URL and EMBERPOD_API_KEY"},
            {0},
        },
    .examples = "  emberpod run -- python3 -c 'print(6 * 7)'\n"
                "  emberpod run --memory 512Mi --env NAME=world -- sh -c 'echo hello $NAME'\n"
                "  emberpod run --stdin -- python3 - < script.py\n",
    .failure_status = EXIT_OWN_FAILURE,
    .run = run,
};
