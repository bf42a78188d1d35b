#include "secrets.h"

#include "../files.h"
#include "common/crypto.h"

#define FILE_NAME "secrets.json"
/* They go into URLs and Redis's configuration unescaped. */
#define SECRET_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static const struct secret {
    const char *name;
    size_t offset;
    const char *prefix;
    size_t random_length;
} table[] = {
    {"api_key", offsetof(struct secrets, api_key), "sk-sandbox-", 32},
    {"service_token", offsetof(struct secrets, service_token), "", 52},
    {"agent_secret", offsetof(struct secrets, agent_secret), "", 52},
    {"redis_password", offsetof(struct secrets, redis_password), "", 32},
    {"postgres_password", offsetof(struct secrets, postgres_password), "", 32},
};

int secrets_load(struct stack *stack, struct error *err)
{
    const char *path = stack_path(stack, FILE_NAME);
    cJSON *json;
    int r = file_read_json(path, stack->arena, &json, err);
    if (r < 0)
        return r;

    for (const struct secret *secret = table; secret < table + ARRAY_SIZE(table); secret++) {
        const char *value = json_get_text(json, secret->name, "");
        if (!*value || value[strspn(value, SECRET_CHARACTERS)])
            return error_text(err, -EINVAL,
                              "%s is damaged: %s must be lower-case letters, digits and dashes",
                              path, secret->name);
        *(const char **)((char *)&stack->secrets + secret->offset) = value;
    }
    return 0;
}

/* The secrets come first, so without them these are someone else's files, or locked away. */
static int refuse_used_directory(const struct stack *stack, const char *path, struct error *err)
{
    static const char *const names[] = {"postgres", "sandboxes", "run"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (file_exists(stack_path(stack, names[i])))
            return error_text(
                err, -EEXIST,
                "%s exists, but %s does not. Restore that file if a stack lived here, or choose an empty --dir",
                stack_path(stack, names[i]), path);
    return 0;
}

static int create(const struct stack *stack, const char *path, struct error *err)
{
    int r = refuse_used_directory(stack, path, err);
    if (r < 0)
        return r;

    cJSON *json = json_new_object(stack->arena);
    for (const struct secret *secret = table; secret < table + ARRAY_SIZE(table); secret++) {
        size_t size = strlen(secret->prefix) + secret->random_length + 1;
        json_add_text(json, secret->name,
                      crypto_random_id(secret->prefix, arena_alloc(stack->arena, size), size));
    }
    return file_write_json(path, json, err);
}

int secrets_load_or_create(struct stack *stack, struct error *err)
{
    const char *path = stack_path(stack, FILE_NAME);
    int r = file_exists(path) ? 0 : create(stack, path, err);
    return r < 0 ? r : secrets_load(stack, err);
}
