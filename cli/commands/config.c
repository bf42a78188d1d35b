#include "../client/terminal.h"
#include "../client/view.h"
#include "../command.h"
#include "../preferences.h"
#include "../safe_text.h"
#include "../table.h"

#define NAME_OPERAND OPERAND("NAME", TEXT, "name", "One of " PREFERENCE_NAMES)
/* As much as the API shows of a key, and never more than a third. */
#define SHOWN_KEY_SIZE 15

static int load(struct invocation *invocation, const char **ret_name, cJSON **ret_saved,
                struct error *err)
{
    const char *typed = json_get_text(invocation->fields, "name", "");
    if (!(*ret_name = preferences_name(typed)))
        return error_text(err, -EINVAL, "\"%s\" is none of " PREFERENCE_NAMES, typed);
    return preferences_load(&invocation->arena, ret_saved, err);
}

/* Otherwise it would go to the next server. */
static void forget_key(cJSON *saved)
{
    if (json_get(saved, "api-key"))
        fputs("The former server's api-key is removed.\n", stderr);
    cJSON_DeleteItemFromObjectCaseSensitive(saved, "api-key");
}

static int read_value(struct invocation *invocation, const char *name, const char **ret,
                      struct error *err)
{
    struct arena *arena = &invocation->arena;
    if (!(*ret = json_get_text(invocation->fields, "value", NULL))) {
        if (!streq(name, "api-key"))
            return error_text(err, -EINVAL, "missing VALUE");
        cleanup_buffer struct buffer typed = {0};
        int r = terminal_read_secret("API key", &typed, err);
        *ret = arena_copy(arena, buffer_slice(&typed));
        return r;
    }
    if (streq(name, "ca-file")) {
        cleanup_free char *path = realpath(*ret, NULL);
        if (!path)
            return error_set(err, -errno, "read %s", *ret);
        *ret = arena_strdup(arena, path);
    }
    return 0;
}

static int set(struct invocation *invocation, struct error *err)
{
    const char *name, *value = "";
    cJSON *saved = NULL;
    int r = load(invocation, &name, &saved, err);
    if (r < 0 || (r = read_value(invocation, name, &value, err)) < 0)
        return r;
    const char *former = arena_strdup(&invocation->arena, json_get_text(saved, "url", NULL));
    if ((r = preferences_set(saved, name, value, err)) < 0)
        return r;
    const char *url = json_get_text(saved, "url", NULL);
    if (former && url && !streq(former, url))
        forget_key(saved);
    if (!url)
        fputs("It takes effect once url is set too.\n", stderr);
    else if (!deployment_is_confidential(url))
        fputs("Warning: without https://, the key crosses the network as plain text.\n", stderr);
    return preferences_save(saved, err);
}

static int unset(struct invocation *invocation, struct error *err)
{
    const char *name;
    cJSON *saved = NULL;
    int r = load(invocation, &name, &saved, err);
    if (r < 0)
        return r;
    if (streq(name, "url") && json_get(saved, name))
        forget_key(saved);
    cJSON_DeleteItemFromObjectCaseSensitive(saved, name);
    return preferences_save(saved, err);
}

static int get(struct invocation *invocation, struct error *err)
{
    const char *name;
    cJSON *saved = NULL;
    int r = load(invocation, &name, &saved, err);
    if (r < 0)
        return r;
    if (!json_get(saved, name))
        return error_text(err, -ENOENT, "%s is not set", name);
    puts(safe_text(&invocation->arena, json_get_text(saved, name, "")));
    return 0;
}

static int show(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    struct deployment deployment;
    int r = deployment_find(arena, invocation->dir, &deployment, err);
    if (r < 0)
        return r;
    cJSON *shown = json_new_object(arena);
    int size = (int)MIN(SHOWN_KEY_SIZE, strlen(deployment.key) / 3);
    json_add_text(shown, "url", deployment.url);
    json_add_text(shown, "api_key", arena_printf(arena, "%.*s...", size, deployment.key));
    json_add_text(shown, "ca_file", deployment.ca_file);
    json_add_text(shown, "source", deployment.source);
    if (invocation->wants_json)
        table_print_json(shown);
    else
        view_one(shown, "url api_key ca_file source");
    return 0;
}

const struct command config_commands[] = {
    {
        .name = "config show",
        .summary = "Show which server the commands use, and why",
        .kind = COMMAND_REPORT,
        .examples = "  emberpod config show\n",
        .run = show,
    },
    {
        .name = "config set",
        .summary = "Save a setting",
        .kind = COMMAND_TOOL,
        .options =
            OPTIONS(NAME_OPERAND, OPERAND("[VALUE]", TEXT, "value",
                                          "Without it, api-key is read from standard input")),
        .examples = "  emberpod config set url https://sandboxes.example.com\n"
                    "  emberpod config set api-key\n",
        .run = set,
    },
    {
        .name = "config get",
        .summary = "Print a saved setting",
        .kind = COMMAND_TOOL,
        .options = OPTIONS(NAME_OPERAND),
        .examples = "  export EMBERPOD_API_KEY=$(emberpod config get api-key)\n",
        .run = get,
    },
    {
        .name = "config unset",
        .summary = "Remove a saved setting",
        .kind = COMMAND_TOOL,
        .options = OPTIONS(NAME_OPERAND),
        .examples = "  emberpod config unset url    # back to the local stack\n",
        .run = unset,
    },
    {0},
};
