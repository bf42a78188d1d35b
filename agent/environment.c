#include "environment.h"

#include <unistd.h>

/* These describe the agent, not the image. */
static const char *const private_names[] = {
    "UV_THREADPOOL_SIZE",
    "PWD",
#ifdef __SANITIZE_ADDRESS__
    "ASAN_OPTIONS",
    "UBSAN_OPTIONS",
#endif
};

static json_t *held[LAYER_COUNT];
static int64_t secrets_version;

/* Not by PATH, which a command may set to anything. */
const char *environment_shell(void)
{
    static const char *const bashes[] = {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};
    static const char *shell;
    for (size_t i = 0; !shell && i < ARRAY_SIZE(bashes); i++)
        if (access(bashes[i], X_OK) == 0)
            shell = bashes[i];
    return shell = shell ?: "/bin/sh";
}

void environment_setup(void)
{
    /* Without SHELL, bash reads the user database at every start. */
    json_t *image_variables = held[LAYER_IMAGE] = json_pack("{ss}", "SHELL", environment_shell());
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        /* Unchecked, because an image's variables need not be UTF-8. */
        if (equals)
            json_object_setn_new_nocheck(image_variables, *entry, equals - *entry,
                                         json_string_nocheck(equals + 1));
    }
    for (size_t i = 0; i < ARRAY_SIZE(private_names); i++)
        json_object_del(image_variables, private_names[i]);
}

json_t *environment_get(enum environment_layer layer)
{
    return held[layer];
}

void environment_set(enum environment_layer layer, json_t *variables)
{
    json_incref(variables);
    json_decref(held[layer]);
    held[layer] = variables;
}

void environment_merge(enum environment_layer layer, json_t *variables)
{
    json_auto_t *merged = json_object();
    json_object_update(merged, held[layer]);
    json_object_update(merged, variables);
    environment_set(layer, merged);
}

void environment_set_secrets(json_t *variables, int64_t version)
{
    if (version < secrets_version)
        return;
    secrets_version = version;
    environment_set(LAYER_SECRETS, variables);
}

void environment_forget_sandbox(void)
{
    for (enum environment_layer layer = LAYER_IMAGE + 1; layer < LAYER_COUNT; layer++)
        environment_set(layer, NULL);
    secrets_version = 0;
}

int environment_check(json_t *variables, struct error *err)
{
    if (!json_is_object(variables))
        return error_api(err, ERROR_VALIDATION, "env must be an object of strings");

    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value) {
        if (!*name || strchr(name, '='))
            return error_api(
                err, ERROR_VALIDATION,
                "env has the name \"%.200s\", but a name cannot be empty or hold =", name);
        if (!json_is_string(value))
            return error_api(err, ERROR_VALIDATION, "env.%.200s must be a string", name);
    }
    return 0;
}

static bool is_in_any(json_t *const *layers, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (json_object_get(layers[i], name))
            return true;
    return false;
}

static const char *make_entry(struct arena *arena, const char *name, const char *value)
{
    char *entry = arena_alloc(arena, strlen(name) + strlen(value) + sizeof "=");
    stpcpy(stpcpy(stpcpy(entry, name), "="), value);
    return entry;
}

const char **environment_build(struct arena *arena, json_t *overrides, bool has_terminal)
{
    json_auto_t *defaults =
        has_terminal ? json_pack("{ssss}", "TERM", "xterm-256color", "LANG", "C.UTF-8") : NULL;
    json_t *const layers[] = {overrides,           held[LAYER_SANDBOX],
                              held[LAYER_SECRETS], held[LAYER_PLATFORM],
                              held[LAYER_IMAGE],   defaults};
    size_t most = 0;
    for (size_t i = 0; i < ARRAY_SIZE(layers); i++)
        most += json_object_size(layers[i]);

    const char **entries = arena_alloc(arena, (most + 1) * sizeof *entries);
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
        const char *name;
        json_t *value;
        json_object_foreach(layers[i], name, value)
            if (!is_in_any(layers, i, name))
                entries[count++] = make_entry(arena, name, json_string_value(value));
    }
    return entries;
}
