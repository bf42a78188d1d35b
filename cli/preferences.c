#include "preferences.h"

#include <libgen.h>

#include "common/net.h"
#include "common/text.h"
#include "deployment.h"
#include "files.h"

const char *preferences_path(struct arena *arena)
{
    const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (base && *base)
        return arena_printf(arena, "%s/emberpod/config.json", base);
    return home && *home ? arena_printf(arena, "%s/.config/emberpod/config.json", home) : NULL;
}

const char *preferences_name(const char *typed)
{
    static const char *const names[] = {"url", "api-key", "ca-file"};
    cleanup_arena struct arena arena = {0};
    char *name = arena_copy(&arena, text_trim(slice_of(typed)));
    for (char *underscore; (underscore = strchr(name, '_'));)
        *underscore = '-';
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return names[i];
    return NULL;
}

static int clean_url(struct arena *arena, const char **text, struct error *err)
{
    struct url url;
    if (url_parse(arena, *text, 80, &url, err) < 0)
        return error_text(err, -EINVAL, "url is not valid: %s", err->message);
    if (url.user || !(streq(url.scheme, "http") || streq(url.scheme, "https")))
        return error_text(err, -EINVAL, "url must be https://HOST or http://HOST, with no user");
    *text = arena_printf(arena, "%s://%s%s", url.scheme, url.host, url.path);
    return 0;
}

int preferences_set(cJSON *saved, const char *name, const char *value, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *text = arena_copy(&arena, text_trim(slice_of(value)));
    if (!*text)
        return error_text(err, -EINVAL, "%s is empty", name);
    if (streq(name, "api-key") && !deployment_could_be_key(text))
        return error_text(err, -EINVAL, "api-key holds a character that no key has");
    if (streq(name, "url") && clean_url(&arena, &text, err) < 0)
        return -EINVAL;
    json_set_text(saved, name, text);
    return 0;
}

static int read_members(const cJSON *file, cJSON *saved, struct error *err)
{
    if (!cJSON_IsObject(file))
        return error_text(err, -EINVAL, "it must hold a JSON object");
    const cJSON *member;
    cJSON_ArrayForEach(member, file) {
        const char *name = preferences_name(member->string);
        if (!name)
            return error_text(err, -EINVAL, "\"%s\" is none of " PREFERENCE_NAMES, member->string);
        if (cJSON_IsNull(member))
            continue;
        if (!cJSON_IsString(member) || json_get(saved, name))
            return error_text(err, -EINVAL, "%s must be one string", name);
        if (preferences_set(saved, name, member->valuestring, err) < 0)
            return -EINVAL;
    }
    return 0;
}

int preferences_load(struct arena *arena, cJSON **ret, struct error *err)
{
    const char *path = preferences_path(arena);
    cJSON *saved = json_new_object(arena);
    if (path && file_exists(path)) {
        cJSON *file = NULL;
        int r = file_read_json(path, arena, &file, err);
        if (r < 0)
            return r;
        if ((r = read_members(file, saved, err)) < 0)
            return error_wrap(err, r, "%s", path);
    }
    *ret = saved;
    return 0;
}

int preferences_save(const cJSON *saved, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *path = preferences_path(&arena);
    if (!path)
        return error_text(err, -EINVAL, "there is no home directory: set HOME");
    int r = directory_make(dirname(arena_strdup(&arena, path)), 0700, err);
    return r < 0 ? r : file_write_json(path, saved, err);
}
