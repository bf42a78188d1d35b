#include "../client/execution.h"
#include "../command.h"
#include "../safe_text.h"
#include "../signals.h"

#define MOST_SECONDS 86400
/* The sandbox outlasts the command's timeout, so that a timeout is reported as one. */
#define SPARE_SECONDS 30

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
        json_set_text(env, name, equals + 1);
    }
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

    job->execute_request = json_new_object(arena);
    return execution_prepare(job->execute_request, invocation->operands, given.timeout_seconds,
                             given.wants_stdin, err);
}

static const char *sandbox_path(const struct job *job, const char *action)
{
    return arena_printf(job->api.arena, "/sandbox/%s/%s", job->sandbox_id, action);
}

static void execute(void *argument)
{
    struct job *job = argument;
    struct execution execution = {.name = "run", .timeout_seconds = given.timeout_seconds};
    struct api_events events = {execution_handle_event, &execution};
    int r = api_stream(&job->api, "POST", sandbox_path(job, "execute"), job->execute_request,
                       &events, &job->err);
    if (r == -EPIPE && execution.has_lost_reader && !job->fatal_signal)
        job->fatal_signal = SIGPIPE;
    job->result = r < 0 ? r : execution.status;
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
                job->sandbox_id, safe_text(job->api.arena, err.message));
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
