#include "resources.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "stack/stack.h"

static const char *beside_programs(struct arena *arena, const char *name)
{
    return stack_program(&(struct stack){.arena = arena}, name);
}

int resource_find(struct arena *arena, const char *name, const char **ret, struct error *err)
{
    const char *path = beside_programs(arena, arena_printf(arena, "../deploy/%s", name));
    cleanup_free char *resolved = realpath(path, NULL);
    /* Beside programs that were copied to /tmp/bin, anyone could have put one. */
    struct stat parent;
    if (!resolved || stat(beside_programs(arena, ".."), &parent) < 0 || (parent.st_mode & S_IWOTH))
        return error_text(
            err, -ENOENT,
            "%s is missing, or open to other users. Install Emberpod with `make install`", path);
    *ret = arena_strdup(arena, resolved);
    return 0;
}

const char *resource_toolkit_dir(struct arena *arena)
{
    struct slice chosen = text_trim(slice_of(getenv("LOCAL_TOOLKIT_DIR") ?: ""));
    return chosen.size ? arena_copy(arena, chosen) : beside_programs(arena, "../toolkit");
}

int resource_exec(struct words argv, struct error *err)
{
    signal(SIGPIPE, SIG_DFL);
    execvp(*argv.items, (char *const *)argv.items);
    return error_set(err, -errno, "run %s", *argv.items);
}
