#include "../client/request.h"
#include "../client/template_build.h"
#include "../safe_text.h"

#define TEMPLATE_OPERAND OPERAND("TEMPLATE", TEXT, "name", "A template's name")
#define NO_WAIT_OPTION                                                                             \
    {                                                                                              \
        "--no-wait", NULL, OPTION_FLAG, &given.no_wait, "Return before the build ends"             \
    }
#define STATE "{name} is {status}."

static struct {
    bool no_wait;
    bool replaces;
    bool follows;
} given;

static int build(struct invocation *invocation, struct error *err)
{
    cJSON *template = NULL;
    int r = given.replaces ? request_call(&invocation->api, "PUT /templates/{name}",
                                          invocation->fields, &template, err)
                           : request_send(invocation, &template, err);
    if (r == 0 && !given.no_wait)
        r = template_build_await(invocation, stderr, &template, err);
    return r < 0 ? r : request_show(invocation, template);
}

static int show_log(const struct invocation *invocation, const cJSON *log)
{
    cleanup_arena struct arena arena = {0};
    if (!invocation->wants_json)
        fputs(safe_lines(&arena, json_get_text(log, "data", "")), stdout);
    return 0;
}

static int print_log(struct invocation *invocation, struct error *err)
{
    cJSON *template;
    int r = given.follows ? template_build_await(invocation, invocation->wants_json ? NULL : stdout,
                                                 &template, err)
                          : 0;
    return r < 0 || (given.follows && !invocation->wants_json) ? r : request_run(invocation, err);
}

const struct command template_commands[] = {
    {
        .name = "template create",
        .summary = "Define a template, and build it",
        .options = OPTIONS(
            TEMPLATE_OPERAND,
            FIELD("--setup", "COMMAND", LIST, "setup", "Run once, in the build; may be repeated"),
            SHAPE_OPTIONS(""),
            FIELD("--description", "TEXT", TEXT, "description", "What it is for"),
            FIELD("--checkpoint", "ID", TEXT, "checkpoint_id", "Start the build with its files"),
            FIELD("--build-secret", "NAME", LIST, "build_secrets", "May be repeated"),
            FIELD("--pool-size", "N", INT, "pool_size", "Keep so many sandboxes warm"),
            {"--replace", NULL, OPTION_FLAG, &given.replaces, "Replace one of that name"},
            NO_WAIT_OPTION),
        .examples = "  emberpod template create app --setup 'python3 -m venv venv' --memory 1Gi\n",
        .request = {"POST /templates", .says = STATE},
        .run = build,
    },
    {
        .name = "template list",
        .summary = "List templates",
        .examples = "  emberpod template list\n",
        .request = {"GET /templates", .list = "templates", .is_paged = true,
                    .columns = "name status builtin description:short"},
    },
    {
        .name = "template get",
        .summary = "Describe a template",
        .options = OPTIONS(TEMPLATE_OPERAND),
        .examples = "  emberpod template get python-basic\n",
        .request = {"GET /templates/{name}",
                    .columns = "name description status image cpus memory variables=env_names "
                               "checkpoint=checkpoint_id pool_size pool_ready pool_error "
                               "build=latest_build.number error=latest_build.error.message"},
    },
    {
        .name = "template rebuild",
        .summary = "Build a template again",
        .options = OPTIONS(TEMPLATE_OPERAND, NO_WAIT_OPTION),
        .examples = "  emberpod template rebuild app\n",
        .request = {"POST /templates/{name}/rebuild",
                    .says = "Build {latest_build.number} of {name}: {latest_build.status}."},
        .run = build,
    },
    {
        .name = "template logs",
        .summary = "Print the log of a template's latest build",
        .options = OPTIONS(TEMPLATE_OPERAND, {"--follow", NULL, OPTION_FLAG, &given.follows,
                                              "Go on until it ends, and fail if it does"}),
        .examples = "  emberpod template logs app --follow\n",
        .request = {"GET /templates/{name}/logs", .show = show_log},
        .run = print_log,
    },
    {
        .name = "template delete",
        .summary = "Delete templates. Sandboxes made from them go on",
        .options = OPTIONS(OPERAND("TEMPLATE...", LIST, "name", "Their names")),
        .examples = "  emberpod template delete app\n",
        .request = {"DELETE /templates/{name}", .says = "Deleted {name}."},
    },
    {0},
};
