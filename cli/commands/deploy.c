/* Each of these becomes Helm, so its output, its signals and its exit status are Helm's. */

#include "../command.h"
#include "../resources.h"

/* Helm assumes an old one when it has no cluster to ask, and the chart refuses that. */
#define RENDERED_VERSION "1.34.0"

static struct {
    const char *release;
    const char *namespace;
    const char *context;
    const char *image_prefix;
    const char *revision;
    struct words files;
    struct words values;
    struct words more;
    bool is_dry_run;
    bool is_confirmed;
    bool wants_json;
} given = {"emberpod", "emberpod"};

#define RELEASE_OPTIONS                                                                            \
    {"[HELM_OPTION]...", NULL, OPTION_REST, &given.more, "After --, passed on to Helm"},           \
        {"--release", "NAME", OPTION_TEXT, &given.release, "Default emberpod"},                    \
        {"--namespace", "NAME", OPTION_TEXT, &given.namespace, "Default emberpod"},                \
    {                                                                                              \
        "--context", "NAME", OPTION_TEXT, &given.context,                                          \
            "Of the kubeconfig (default: its current)"                                             \
    }
#define VALUE_OPTIONS                                                                              \
    {"--image-prefix", "PREFIX", OPTION_TEXT, &given.image_prefix,                                 \
     "Where the images were pushed"},                                                              \
        {"--values", "FILE", OPTION_LIST, &given.files, "The chart's values; may be repeated"},    \
    {                                                                                              \
        "--set", "KEY=VALUE", OPTION_LIST, &given.values, "One value; may be repeated"             \
    }
#define DRY_RUN_OPTION                                                                             \
    {                                                                                              \
        "--dry-run", NULL, OPTION_FLAG, &given.is_dry_run, "Ask the cluster, but change nothing"   \
    }

static void add_option(struct words *argv, const char *name, const char *value, struct arena *arena)
{
    if (value)
        words_add(argv, arena_printf(arena, "%s=%s", name, value), arena);
}

/* `words` ends with NULL. */
static int become_helm(struct arena *arena, const char *const *words, struct error *err)
{
    /* Helm would take it for one more release to uninstall, or ignore it in a rollback. */
    if (given.more.count > 0 && given.more.items[0][0] != '-')
        return error_text(
            err, -EINVAL,
            "unexpected argument \"%s\"; every value needs its option, as in --release NAME",
            given.more.items[0]);
    struct words argv = {0};
    words_add(&argv, "helm", arena);
    for (; *words; words++)
        words_add(&argv, *words, arena);
    add_option(&argv, "--namespace", given.namespace, arena);
    add_option(&argv, "--kube-context", given.context, arena);
    for (size_t i = 0; i < given.files.count; i++)
        add_option(&argv, "--values", given.files.items[i], arena);
    for (size_t i = 0; i < given.values.count; i++)
        add_option(&argv, "--set", given.values.items[i], arena);
    add_option(&argv, "--set-string=image.prefix", given.image_prefix, arena);
    add_option(&argv, "--output", given.wants_json ? "json" : NULL, arena);
    for (size_t i = 0; i < given.more.count; i++)
        words_add(&argv, given.more.items[i], arena);

    int r = resource_exec(argv, err);
    /* A checkout may have fetched one. */
    if (r == -ENOENT && resource_find(arena, "../build/helm/bin/helm", argv.items, err) == 0)
        return resource_exec(argv, err);
    return r == -ENOENT ? error_text(err, r, "helm is not on PATH. Install Helm 3.15 or later") : r;
}

#define HELM(...) become_helm(&invocation->arena, (const char *[]){__VA_ARGS__, NULL}, err)

static int find_chart(struct invocation *invocation, const char **ret, struct error *err)
{
    return resource_find(&invocation->arena, "helm/emberpod", ret, err);
}

static int install(struct invocation *invocation, struct error *err)
{
    const char *chart = NULL;
    int r = find_chart(invocation, &chart, err);
    /* An upgrade that forgot a value, such as the sandboxes' namespace, could delete them. */
    return r < 0 ? r
                 : HELM("upgrade", given.release, chart, "--install", "--create-namespace",
                        "--reset-then-reuse-values", "--timeout=10m",
                        given.is_dry_run ? "--dry-run=server" : "--wait",
                        given.is_dry_run ? "--hide-secret" : NULL);
}

static int template(struct invocation *invocation, struct error *err)
{
    const char *chart = NULL;
    int r = find_chart(invocation, &chart, err);
    return r < 0 ? r
                 : HELM("template", given.release, chart, "--include-crds", "--kube-version",
                        RENDERED_VERSION);
}

static int values(struct invocation *invocation, struct error *err)
{
    const char *chart = NULL;
    int r = find_chart(invocation, &chart, err);
    return r < 0 ? r : HELM("show", "values", chart);
}

static int status(struct invocation *invocation, struct error *err)
{
    return HELM("status", given.release);
}

static int rollback(struct invocation *invocation, struct error *err)
{
    return HELM("rollback", given.release, given.revision ?: "0",
                given.is_dry_run ? "--dry-run" : "--wait");
}

static int uninstall(struct invocation *invocation, struct error *err)
{
    if (!given.is_confirmed && !given.is_dry_run)
        return error_text(err, -EINVAL,
                          "this ends every sandbox of the release %s in the namespace %s. "
                          "Add --yes to go on",
                          given.release, given.namespace);
    return HELM("uninstall", given.release, given.is_dry_run ? "--dry-run" : NULL);
}

const struct command deploy_commands[] = {
    {
        .name = "deploy install",
        .summary = "Install the chart or upgrade to it, and wait until it is ready",
        .kind = COMMAND_TOOL,
        .options = OPTIONS(RELEASE_OPTIONS, VALUE_OPTIONS, DRY_RUN_OPTION),
        .examples = "  emberpod deploy install --image-prefix registry.example.com/emberpod\n"
                    "  emberpod deploy install --values production.yaml -- --timeout 20m\n",
        .run = install,
    },
    {
        .name = "deploy template",
        .summary = "Print the chart's manifests, without a cluster",
        .kind = COMMAND_TOOL,
        .options = OPTIONS(RELEASE_OPTIONS, VALUE_OPTIONS),
        .examples = "  emberpod deploy template --set existingSecret=emberpod > emberpod.yaml\n",
        .run = template,
    },
    {
        .name = "deploy values",
        .summary = "Print the chart's values, with their defaults and meanings",
        .kind = COMMAND_TOOL,
        .examples = "  emberpod deploy values | less\n",
        .run = values,
    },
    {
        .name = "deploy status",
        .summary = "Show the release's state, and how to reach it",
        .kind = COMMAND_TOOL,
        .options = OPTIONS(RELEASE_OPTIONS,
                           {"--json", NULL, OPTION_FLAG, &given.wants_json, "Print JSON"}),
        .examples = "  emberpod deploy status\n",
        .run = status,
    },
    {
        .name = "deploy rollback",
        .summary = "Go back to an earlier revision",
        .kind = COMMAND_TOOL,
        .options =
            OPTIONS(RELEASE_OPTIONS,
                    {"--revision", "N", OPTION_TEXT, &given.revision, "Default: the previous"},
                    DRY_RUN_OPTION),
        .examples = "  emberpod deploy rollback\n",
        .run = rollback,
    },
    {
        .name = "deploy uninstall",
        .summary = "Remove the release and its sandboxes. Its secrets and volumes stay",
        .kind = COMMAND_TOOL,
        .options =
            OPTIONS(RELEASE_OPTIONS, {"--yes", NULL, OPTION_FLAG, &given.is_confirmed, "Do it"},
                    DRY_RUN_OPTION),
        .examples = "  emberpod deploy uninstall --yes\n",
        .run = uninstall,
    },
    {0},
};
