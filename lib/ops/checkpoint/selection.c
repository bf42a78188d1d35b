#include "ops/checkpoint/selection.h"

#include <limits.h>

#include "common/text.h"
#include "protocol/pod_layout.h"

#define MOST_INCLUDED 256
#define MOST_EXCLUDED 64
#define LONGEST_PATH 1024

static const struct pod_directory usual_directories[] = POD_DIRECTORIES;

static bool is_writable(struct arena *arena, const struct pod_spec *spec, const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(usual_directories); i++)
        if (path_is_within(path, usual_directories[i].path))
            return true;
    const cJSON *directory;
    cJSON_ArrayForEach(directory, pod_spec_writable_paths(spec, arena))
        if (path_is_within(path, directory->valuestring))
            return true;
    return false;
}

/* Absolute, without "." or spare slashes. NULL if it has "..", or a name that is too long. */
static const char *tidy(struct arena *arena, const char *path)
{
    cleanup_buffer struct buffer out = {0};
    bool is_at_home = path_is_within(path, "~");
    buffer_append_text(&out, is_at_home ? POD_HOME : *path == '/' ? "" : POD_WORKSPACE);
    for (path += is_at_home; *(path += strspn(path, "/"));) {
        size_t size = strcspn(path, "/");
        if (size > NAME_MAX || (size == 2 && after_prefix(path, "..")))
            return NULL;
        if (size > 1 || *path != '.')
            buffer_printf(&out, "/%.*s", (int)size, path);
        path += size;
    }
    return out.size ? arena_copy(arena, buffer_slice(&out)) : "/";
}

static int read_path(struct arena *arena, const char *field, const cJSON *item, const char **ret,
                     struct error *err)
{
    if (!cJSON_IsString(item))
        return error_field(err, field, "%s has an item that is not a string", field);
    const char *path = arena_copy(arena, text_trim(slice_of(item->valuestring)));
    if (!*path || strlen(path) > LONGEST_PATH)
        return error_field(err, field, "each of %s must have 1 to %d bytes", field, LONGEST_PATH);
    if (!tidy(arena, path))
        return error_field(err, field, "%s: \"%s\" has \"..\" or a name over 255 bytes in it",
                           field, path);
    *ret = path;
    return 0;
}

static int compare_paths(const void *a, const void *b)
{
    return path_compare(*(const char *const *)a, *(const char *const *)b);
}

static void add_outermost(cJSON *list, const char **paths, size_t count)
{
    qsort(paths, count, sizeof *paths, compare_paths);
    const char *last = NULL;
    for (size_t i = 0; i < count; i++)
        if (!last || !path_is_within(paths[i], last))
            cJSON_AddItemToArray(list, cJSON_CreateString(last = paths[i]));
}

static void add_usual_roots(struct arena *arena, const struct pod_spec *spec, cJSON *roots)
{
    const char *paths[2 + POD_MOST_WRITABLE_PATHS] = {POD_WORKSPACE, POD_HOME};
    size_t count = 2;
    const cJSON *item;
    cJSON_ArrayForEach(item, pod_spec_writable_paths(spec, arena))
        paths[count++] = item->valuestring;
    add_outermost(roots, paths, count);
}

static int add_given_roots(struct arena *arena, const struct checkpoint_order *order, cJSON *roots,
                           struct error *err)
{
    const char *paths[MOST_INCLUDED];
    size_t count = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, order->include_paths) {
        if (count == MOST_INCLUDED)
            return error_field(err, "include_paths", "include_paths may have %d items",
                               MOST_INCLUDED);
        const char *path;
        int r = read_path(arena, "include_paths", item, &path, err);
        if (r < 0)
            return r;
        paths[count] = tidy(arena, path);
        if (!is_writable(arena, &order->sandbox->spec, paths[count++]))
            return error_field(err, "include_paths",
                               "include_paths: \"%s\" is not in /workspace, /home/user, /tmp, "
                               "/var/tmp or the sandbox's writable_paths",
                               path);
    }
    add_outermost(roots, paths, count);
    return 0;
}

static int add_exclusions(struct arena *arena, const cJSON *given, cJSON *exclude,
                          struct error *err)
{
    if (cJSON_GetArraySize(given) > MOST_EXCLUDED)
        return error_field(err, "exclude_paths", "exclude_paths may have %d items", MOST_EXCLUDED);
    const cJSON *item;
    cJSON_ArrayForEach(item, given) {
        const char *path;
        int r = read_path(arena, "exclude_paths", item, &path, err);
        if (r < 0)
            return r;
        size_t size = strcspn(path, "/");
        bool is_name = size > strspn(path, ".~") && !path[size + strspn(path + size, "/")];
        path = is_name ? arena_copy(arena, (struct slice){path, size}) : tidy(arena, path);
        if (streq(path, "/"))
            return error_field(err, "exclude_paths", "exclude_paths: \"/\" would leave nothing");
        cJSON_AddItemToArray(exclude, cJSON_CreateString(path));
    }
    return 0;
}

int selection_make(struct arena *arena, const struct checkpoint_order *order, cJSON **ret,
                   struct error *err)
{
    cJSON *selection = json_new_object(arena);
    cJSON *roots = json_add_array(selection, "roots");
    int r = 0;
    if (cJSON_GetArraySize(order->include_paths) > 0)
        r = add_given_roots(arena, order, roots, err);
    else
        add_usual_roots(arena, &order->sandbox->spec, roots);
    r = r ?: add_exclusions(arena, order->exclude_paths, json_add_array(selection, "exclude"), err);
    if (r == 0)
        *ret = selection;
    return r;
}

bool selection_has_root(const cJSON *selection, const char *path)
{
    const cJSON *root;
    cJSON_ArrayForEach(root, json_get(selection, "roots"))
        if (streq(root->valuestring, path))
            return true;
    return false;
}

int checkpoint_check_fit(const struct checkpoint *checkpoint, const struct pod_spec *spec,
                         struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *selection;
    int r = json_parse(&arena, slice_of(checkpoint->selection), &selection, err);
    if (r < 0)
        return r;
    const cJSON *root;
    cJSON_ArrayForEach(root, json_get(selection, "roots"))
        if (!is_writable(&arena, spec, root->valuestring))
            return error_field(err, "checkpoint_id",
                               "checkpoint %s holds %.300s, which this sandbox cannot write to; "
                               "create one that has it in writable_paths",
                               checkpoint->id, root->valuestring);
    return 0;
}
