#include <sys/stat.h>
#include <unistd.h>

#include "../command.h"
#include "../stack/detach.h"
#include "../stack/health.h"
#include "../stack/notify.h"
#include "../stack/scope.h"
#include "../stack/supervisor.h"
#include "common/text.h"
#include "runtime/local/cgroup.h"

static struct {
    const char *dir;
    const char *host;
    int64_t port;
    bool detach;
} given = {.host = LOOPBACK, .port = 8080};

static bool is_set(const char *variable)
{
    return text_trim(slice_of(getenv(variable) ?: "")).size > 0;
}

static int prepare(struct error *err)
{
    if (is_set("TLS_CERT_FILE") || is_set("TLS_KEY_FILE"))
        return error_text(err, -EINVAL,
                          "a local stack serves only plain HTTP. Unset TLS_CERT_FILE "
                          "and TLS_KEY_FILE, which are for a gateway that is run by itself");

    /* A pipe that we inherited and kept would hold up whoever reads it. */
    closefrom(STDERR_FILENO + 1);
    /* Each file gets the mode that it needs, and a stricter mask would lock out other uids. */
    umask(022);
    /* Before the fork, because a parent that stayed behind in the group would make it fail. */
    if (!cgroup_enter_leaf()) {
        scope_enter();
        cgroup_enter_leaf();
    }
    return given.detach ? detach_begin(err) : 0;
}

static void warn_of_missing_limits(const struct supervisor *supervisor)
{
    cleanup_arena struct arena arena = {0};
    struct error err;
    cJSON *health;
    if (health_report(&supervisor->manifest, POOL_MANAGER, &arena, &health, &err) < 0) {
        fprintf(stderr, "Warning: cannot tell which limits are enforced: %s\n\n", err.message);
        return;
    }

    const cJSON *runtime = json_get(health, "runtime");
    const cJSON *limits = json_get(runtime, "limits");
    const char *advice = json_get_text(runtime, "advice", NULL);
    if (advice)
        fprintf(stderr,
                "Warning: not every sandbox limit is hard here (cpu: %s, memory: %s).\n%s\n\n",
                json_get_text(limits, "cpu", "unknown"), json_get_text(limits, "memory", "unknown"),
                advice);
}

static void announce(const struct supervisor *supervisor)
{
    const struct stack *stack = supervisor->stack;
    const char *url = supervisor->manifest.url;
    /* A service's output goes to the journal, which others may read. */
    const char *key = notify_is_service() ? "(hidden)" : stack->secrets.api_key;
    warn_of_missing_limits(supervisor);
    printf("Emberpod is ready.\n\n"
           "  URL      %s\n"
           "  API key  %s\n"
           "  Logs     %s\n\n",
           url, key, stack_path(stack, "logs"));
    printf(
        "Try it%s:\n\n"
        "  eval \"$(%s)\"\n"
        "  %s -- python3 -c 'print(6 * 7)'\n"
        "  curl -X POST -H \"Authorization: ApiKey $EMBERPOD_API_KEY\" \"$EMBERPOD_URL/api/v1/sandbox/create\"\n\n",
        given.detach ? "" : " in another terminal", stack_command(stack, "env"),
        stack_command(stack, "run"));
    printf("To stop it: %s%s\n", given.detach ? "" : "Ctrl-C, or ", stack_command(stack, "down"));
    fflush(stdout);
}

static int serve(struct supervisor *supervisor, struct error *err)
{
    int r = supervisor_start(supervisor, given.host, (int)given.port, err);
    if (task_is_cancelled())
        return error_text(err, -ECANCELED, "stopped before it was ready");
    if (r < 0)
        return r;
    announce(supervisor);
    notify_ready();
    if (given.detach && (r = detach_finish(supervisor->log.fd, err)) < 0)
        return r;

    struct waiters nobody = {0};
    task_wait(&nobody, NO_DEADLINE);
    if (!given.detach)
        fputs("\nStopping. The data stays.\n", stderr);
    return 0;
}

static int supervise(struct arena *arena, struct error *err)
{
    struct stack stack;
    struct supervisor supervisor;
    int r = stack_locate(arena, given.dir, &stack, err);
    if (r < 0 || (r = stack_create(&stack, err)) < 0)
        return r;
    if ((r = supervisor_open(&supervisor, &stack, err)) < 0)
        return r;

    r = serve(&supervisor, err);
    struct error close_err;
    int closed = supervisor_close(&supervisor, &close_err);
    if (closed < 0 && r < 0)
        return error_text(err, r, "%s\nAlso, %s", err->message, close_err.message);
    return closed < 0 ? error_text(err, closed, "%s", close_err.message) : r;
}

static int run(struct invocation *invocation, struct error *err)
{
    int r = supervise(&invocation->arena, err);
    cgroup_leave_leaf();
    return r;
}

const struct command command_up = {
    .name = "up",
    .summary = "Start a local stack: Postgres, Redis and the services",
    .options =
        (const struct option[]){
            {"--detach", NULL, OPTION_FLAG, &given.detach, "Return once it is ready"},
            DIR_OPTION(&given.dir),
            {"--host", "ADDRESS", OPTION_TEXT, &given.host,
             "The API's IPv4 address (default 127.0.0.1; 0.0.0.0 is every one)"},
            {"--port", "P", OPTION_INT, &given.port,
             "The API's port (default 8080; 0 picks a free one)", 0, UINT16_MAX},
            {0},
        },
    .examples = "  emberpod up\n"
                "  emberpod up --detach --dir ./state --port 0\n"
                "  LOG_LEVEL=debug emberpod up\n",
    .prepare = prepare,
    .run = run,
};
