/* The parts of a spec that most pods lack: writable paths and GPUs. */
#include "common/text.h"
#include "protocol/errors.h"
#include "protocol/pod_layout.h"
#include "protocol/pod_spec.h"

#define FIELD "writable_paths"
#define LONGEST_PATH 512

const char pod_spec_writable_paths_schema[] =
    "{\"type\":\"array\",\"maxItems\":16,\"items\":{\"type\":\"string\",\"maxLength\":512}}";
const char pod_spec_gpu_schema[] =
    "{\"type\":\"object\",\"required\":[\"count\"],\"properties\":{"
    "\"count\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":8},"
    "\"type\":{\"type\":\"string\",\"maxLength\":63},\"memory_gb\":{\"type\":\"null\"}}}";

static int check_place(const char *path, struct error *err)
{
    static const char *const reserved[] = {"/proc", "/sys", "/dev", POD_PRIVATE_DIRECTORY};
    if (!*path)
        return error_field(err, FIELD, FIELD " cannot hold / itself; name directories in it");
    for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
        if (path_is_within(path, reserved[i]))
            return error_field(err, FIELD, FIELD " cannot hold %s, which is not the image's",
                               reserved[i]);
    return 0;
}

static int read_path(const cJSON *item, struct arena *arena, const char **ret, struct error *err)
{
    if (!cJSON_IsString(item))
        return error_field(err, FIELD, FIELD " must be a list of strings, such as [\"/testbed\"]");
    struct slice given = text_trim(slice_of(item->valuestring));
    if (given.size > LONGEST_PATH)
        return error_field(err, FIELD, FIELD " has a path of %zu bytes, over the limit of %d",
                           given.size, LONGEST_PATH);
    char *rest = arena_copy(arena, given);
    if (*rest != '/')
        return error_field(err, FIELD, FIELD " has \"%.200s\", which must start with /", rest);

    cleanup_buffer struct buffer path = {0};
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (streq(name, ".."))
            return error_field(err, FIELD, FIELD " has \"%.200s\"; write it without ..",
                               item->valuestring);
        if (*name && !streq(name, "."))
            buffer_printf(&path, "/%s", name);
    }
    *ret = arena_copy(arena, buffer_slice(&path));
    return check_place(*ret, err);
}

/* In order, and without those inside another, so that equal wishes name the same pool. */
static const char *print_paths(const char **paths, size_t count, struct arena *arena)
{
    qsort(paths, count, sizeof *paths, compare_strings);
    cJSON *list = json_add_array(json_new_object(arena), FIELD);
    for (size_t i = 0; i < count; i++) {
        bool is_covered = false;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_covered |= path_is_within(paths[i], paths[earlier]);
        if (!is_covered)
            cJSON_AddItemToArray(list, cJSON_CreateString(paths[i]));
    }
    return json_print(arena, list).data;
}

int pod_spec_read_writable_paths(const cJSON *value, struct arena *arena, void *member,
                                 struct error *err)
{
    if (!cJSON_IsArray(value))
        return error_field(err, FIELD, FIELD " must be a list, such as [\"/testbed\"]");
    if (cJSON_GetArraySize(value) > POD_MOST_WRITABLE_PATHS)
        return error_field(err, FIELD, FIELD " has %d paths, over the limit of %d",
                           cJSON_GetArraySize(value), POD_MOST_WRITABLE_PATHS);

    const char *paths[POD_MOST_WRITABLE_PATHS];
    size_t count = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, value) {
        int r = read_path(item, arena, &paths[count++], err);
        if (r < 0)
            return r;
    }
    *(const char **)member = print_paths(paths, count, arena);
    return 0;
}

const cJSON *pod_spec_writable_paths(const struct pod_spec *spec, struct arena *arena)
{
    cJSON *paths = NULL;
    struct error err;
    if (spec->writable_paths && json_parse(arena, slice_of(spec->writable_paths), &paths, &err) < 0)
        assert(!"only print_paths() writes it");
    return paths;
}

int pod_spec_read_gpu(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    static const struct field fields[] = {
        {"count", FIELD_INT, offsetof(struct pod_gpu, count), true, .min = 1, .max = 8},
        {"type", FIELD_NAME, offsetof(struct pod_gpu, type), .max = 63},
        {"memory_gb", FIELD_UNSUPPORTED, .refusal = &ERROR_FEATURE_DISABLED},
        {0},
    };
    if (!cJSON_IsObject(value))
        return error_field(err, "gpu", "gpu must be an object, such as {\"count\": 1}");

    struct pod_gpu *gpu = member;
    if (fields_read(fields, (struct field_source){value}, arena, gpu, err) < 0) {
        int r = error_api(err, *err->kind, "gpu.%s", err->message);
        error_name_field(err, "gpu");
        return r;
    }
    if (gpu->type && !*gpu->type)
        gpu->type = NULL;
    return 0;
}
