#include "ops/template/recipe.h"

#include <inttypes.h>

#include "common/map.h"
#include "common/text.h"
#include "ops/egress/policy.h"
#include "ops/secret/vault.h"

#define VERSION 1
#define MOST_ITEMS 100
#define MOST_SETUP_BYTES (64 * 1024)
#define MOST_ENV_BYTES (256 * KiB)
#define LONGEST_SECRET_NAME 256

const char recipe_setup_schema[] =
    "{\"type\":[\"string\",\"array\"],\"maxItems\":100,\"items\":{\"type\":\"string\"}}";
const char recipe_secrets_schema[] =
    "{\"type\":\"array\",\"maxItems\":100,\"items\":{\"type\":\"string\"}}";
const char recipe_egress_schema[] =
    "{\"type\":\"object\",\"properties\":{\"default\":" EGRESS_DEFAULT_SCHEMA
    ",\"allow\":" EGRESS_RULES_SCHEMA ",\"deny\":" EGRESS_RULES_SCHEMA "}}";

/* To a shell, the carriage return of a Windows line end is part of the last word. */
static const char *with_unix_line_ends(struct arena *arena, const char *text)
{
    char *clean = arena_alloc(arena, strlen(text) + 1);
    for (char *end = clean; *text; text++)
        if (!after_prefix(text, "\r\n"))
            *end++ = *text;
    return clean;
}

int recipe_read_setup(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    bool is_list = cJSON_IsArray(value);
    if (is_list && cJSON_GetArraySize(value) > MOST_ITEMS)
        return error_field(err, "setup", "setup may have at most %d commands", MOST_ITEMS);

    cJSON *commands = json_add_array(json_new_object(arena), "setup");
    size_t size = 0;
    for (const cJSON *item = is_list ? value->child : value; item;
         item = is_list ? item->next : NULL) {
        if (!cJSON_IsString(item))
            return error_field(err, "setup", "setup must be a shell command, or a list of them");
        if ((size += strlen(item->valuestring)) > MOST_SETUP_BYTES)
            return error_field(err, "setup", "setup is over the limit of %d bytes in all",
                               MOST_SETUP_BYTES);
        if (text_trim(slice_of(item->valuestring)).size)
            cJSON_AddItemToArray(commands, cJSON_CreateStringReference(
                                               with_unix_line_ends(arena, item->valuestring)));
    }
    *(const cJSON **)member = commands;
    return 0;
}

int recipe_read_secrets(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    bool is_valid = cJSON_IsArray(value) && cJSON_GetArraySize(value) <= MOST_ITEMS;
    for (const cJSON *item = value->child; is_valid && item; item = item->next)
        is_valid = cJSON_IsString(item) && strlen(item->valuestring) <= LONGEST_SECRET_NAME;
    if (!is_valid)
        return error_field(err, "build_secrets",
                           "build_secrets must be a list of at most %d secrets' names", MOST_ITEMS);
    *(const cJSON **)member = value;
    return 0;
}

int recipe_read_egress(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    struct egress_policy policy;
    if (!cJSON_IsObject(value))
        return error_field(err, "build_egress",
                           "build_egress must be an object, such as {\"default\": \"deny\"}");
    if (egress_policy_read(arena, value, &policy, err) < 0)
        return error_field(err, "build_egress", "build_egress: %s", err->message);
    cJSON *clean = *(cJSON **)member = json_new_object(arena);
    egress_policy_describe(&policy, clean);
    return 0;
}

static void describe_spec(const struct pod_spec *spec, cJSON *out)
{
    pod_spec_to_json(spec, out);
    if (!spec->cpu_millis)
        cJSON_DeleteItemFromObjectCaseSensitive(out, "cpus");
    if (!spec->memory_bytes)
        cJSON_DeleteItemFromObjectCaseSensitive(out, "memory");
    if (!spec->disk_bytes)
        cJSON_DeleteItemFromObjectCaseSensitive(out, "ephemeral_storage");
}

static void add_list(cJSON *out, const char *key, const cJSON *list)
{
    if (list)
        json_add_reference(out, key, list);
    else
        json_add_array(out, key);
}

void recipe_describe(const struct recipe *recipe, cJSON *out)
{
    describe_spec(&recipe->spec, out);
    json_add_text(out, "checkpoint_id", recipe->checkpoint_id);
    add_list(out, "setup", recipe->setup);
    add_list(out, "env_names", recipe->env_names);
    add_list(out, "build_secrets", recipe->secrets);
    json_add_reference(out, "build_egress", recipe->egress);
    json_add_int(out, "build_timeout_seconds", recipe->timeout_seconds);
}

const char *recipe_to_text(struct arena *arena, const struct recipe *recipe)
{
    cJSON *json = json_new_object(arena);
    json_add_int(json, "version", VERSION);
    recipe_describe(recipe, json);
    return json_print(arena, json).data;
}

int recipe_of_build(struct arena *arena, const struct template_build *build, struct recipe *ret,
                    struct error *err)
{
    static const struct field fields[] = {RECIPE_FIELDS(0), {0}};
    cJSON *json;
    int r = json_parse(arena, slice_of(build->recipe), &json, err);
    if (r < 0)
        return r;
    if (json_get_int(json, "version", 0) != VERSION)
        return error_api(err, ERROR_UNAVAILABLE, "this template was made by a later release");
    *ret = (struct recipe){.env_names = json_get(json, "env_names")};
    return fields_read(fields, (struct field_source){json}, arena, ret, err);
}

static const char *env_label(struct arena *arena, const struct template_record *template)
{
    return arena_printf(arena, "template-env:%s", template->id);
}

int recipe_seal_env(struct arena *arena, const struct template_record *template, const cJSON *env,
                    const char **ret, struct error *err)
{
    *ret = NULL;
    if (!env || !env->child)
        return 0;
    return vault_seal(arena, template->org_id, env_label(arena, template), json_print(arena, env),
                      ret, err);
}

int recipe_open_env(struct arena *arena, const struct template_record *template, const char *sealed,
                    const cJSON **ret, struct error *err)
{
    cJSON *env = NULL;
    int r = 0;
    if (sealed)
        r = vault_open_json(arena, template->org_id, env_label(arena, template), sealed, &env, err);
    *ret = env;
    return r;
}

int recipe_put_env_under(struct arena *arena, const cJSON *under, const cJSON **env,
                         struct error *err)
{
    const cJSON *over = *env;
    if (!under || !over) {
        *env = over ?: under;
        return 0;
    }

    CLEANUP(map_clear) struct map variables = {0};
    const cJSON *variable;
    cJSON_ArrayForEach(variable, under)
        map_put(&variables, variable->string, variable->valuestring);
    cJSON_ArrayForEach(variable, over)
        map_put(&variables, variable->string, variable->valuestring);

    cJSON *merged = json_new_object(arena);
    int64_t size = 0;
    map_for_each(entry, &variables) {
        cJSON_AddStringToObject(merged, entry->key, entry->value);
        size += (int64_t)(strlen(entry->key) + strlen(entry->value));
    }
    if (size > MOST_ENV_BYTES)
        return error_field(
            err, "env",
            "env, with the variables that it is added to, is over the limit of %" PRId64 " bytes",
            MOST_ENV_BYTES);
    *env = merged;
    return 0;
}

cJSON *recipe_name_variables(const cJSON *env)
{
    cJSON *names = cJSON_CreateArray();
    const cJSON *variable;
    cJSON_ArrayForEach(variable, env)
        cJSON_AddItemToArray(names, cJSON_CreateString(variable->string));
    return names;
}
