#include "runtime/local/image.h"

#include <ctype.h>
#include <unistd.h>

#include "common/buffer.h"
#include "runtime/local/files.h"

static bool is_valid_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!isalnum((uint8_t)*c) && !strchr("._-:", *c))
            return false;
    return isalnum((uint8_t)*name);
}

static bool exists(struct arena *arena, const char *directory, const char *name)
{
    return directory && is_valid_name(name) &&
           access(arena_printf(arena, "%s/%s/usr/", directory, name), F_OK) == 0;
}

int image_find(struct arena *arena, const char *directory, const char *name, const char **ret_root,
               struct error *err)
{
    if (streq(name, "host")) {
        *ret_root = "";
        return 0;
    }
    if (exists(arena, directory, name)) {
        *ret_root = arena_printf(arena, "%s/%s", directory, name);
        return 0;
    }

    cleanup_buffer struct buffer others = {0};
    const char **names = directory ? files_list(arena, AT_FDCWD, directory) : NULL;
    for (; names && *names; names++)
        if (!streq(*names, "host") && exists(arena, directory, *names))
            buffer_printf(&others, ", %s", *names);
    return error_api(err, ERROR_VALIDATION, "image \"%s\" is not here; the images are: host%s",
                     name, buffer_text(&others));
}
