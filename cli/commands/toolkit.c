#include <unistd.h>

#include "../command.h"
#include "../files.h"
#include "../resources.h"

static struct words parts;

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    const char *installer = NULL, *directory = resource_toolkit_dir(arena);
    int r = resource_find(arena, "sandbox/install-toolkit", &installer, err);
    if (r < 0)
        return r;
    if (file_exists(directory) && access(directory, W_OK) < 0)
        return error_text(
            err, -EACCES,
            "cannot write to %s. Use sudo, or set LOCAL_TOOLKIT_DIR here and for `up`", directory);
    struct words argv = {0};
    words_add(&argv, installer, arena);
    words_add(&argv, "--into", arena);
    words_add(&argv, directory, arena);
    for (size_t i = 0; i < parts.count; i++)
        words_add(&argv, parts.items[i], arena);
    return resource_exec(argv, err);
}

const struct command command_toolkit_install = {
    .name = "toolkit install",
    .summary = "Install kernels, MCP servers and more for the local stack's sandboxes",
    .kind = COMMAND_TOOL,
    .options = OPTIONS({"[PART]...", NULL, OPTION_LIST, &parts,
                        "Such as kernels or claude-code, or all (default: the usual ones)"}),
    .examples = "  sudo emberpod toolkit install\n"
                "  sudo emberpod toolkit install claude-code\n",
    .run = run,
};
