#include "profiles.h"

struct profile *profiles;
size_t profile_count;

static struct arena arena;
static const char *profiles_json;
static bool is_enabled;

const struct setting profile_settings[] = {
    {"WARM_POOL_ENABLED", SETTING_BOOL, &is_enabled, "true",
     "Whether pods are kept ready, and creates take them."},
    {"WARM_POOL_PROFILES", SETTING_TEXT, &profiles_json, "[{\"size\":8}]",
     "A JSON list of pools, each with a size and any of name, cpus, memory, ephemeral_storage, isolation and image."},
    {0},
};

static const struct field fields[] = {
    POD_SPEC_FIELDS(offsetof(struct profile, spec)),
    {"size", FIELD_INT, offsetof(struct profile, size), true, .max = 10000},
    {"name", FIELD_NAME, offsetof(struct profile, name), .min = 1, .max = 63},
    {0},
};

static int read_profile(const cJSON *json, const struct runtime *runtime, struct profile *profile,
                        struct error *err)
{
    if (!cJSON_IsObject(json))
        return error_text(err, -EINVAL, "it must be an object such as {\"size\": 8}");
    const cJSON *member;
    cJSON_ArrayForEach(member, json)
        if (!fields_include(fields, member->string))
            return error_text(err, -EINVAL, "it has the unknown field \"%s\"", member->string);

    int r = fields_read(fields, (struct field_source){json}, &arena, profile, err);
    r = r ?: pod_spec_complete(&profile->spec, err) ?: runtime->check(&profile->spec, err);
    if (r < 0)
        return r;
    pod_spec_profile(&profile->spec, profile->key);
    profile->name = profile->name ?: profile->key;

    for (const struct profile *earlier = profiles; earlier < profile; earlier++)
        if (streq(earlier->key, profile->key) || streq(earlier->name, profile->name))
            return error_text(err, -EINVAL,
                              "it has the same name or the same pods as an earlier one");
    return 0;
}

int profiles_load(const struct runtime *runtime, struct error *err)
{
    cJSON *list;
    if (json_parse(&arena, slice_of(is_enabled ? profiles_json : "[]"), &list, err) < 0)
        return error_text(err, -EINVAL, "WARM_POOL_PROFILES is not valid JSON: %s", err->message);
    if (!cJSON_IsArray(list))
        return error_text(err, -EINVAL,
                          "WARM_POOL_PROFILES must be a list such as [{\"size\": 8}]");

    profiles = arena_alloc(&arena, cJSON_GetArraySize(list) * sizeof *profiles);
    const cJSON *json;
    cJSON_ArrayForEach(json, list)
        if (read_profile(json, runtime, &profiles[profile_count++], err) < 0)
            return error_text(err, -EINVAL, "WARM_POOL_PROFILES, profile %zu: %s", profile_count,
                              err->message);
    return 0;
}
