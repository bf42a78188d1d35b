#include "../command.h"
#include "../shell.h"
#include "../stack/manifest.h"

static const char *dir;

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    struct stack stack;
    struct manifest manifest;
    int r = manifest_find(arena, dir, &stack, &manifest, err);
    if (r < 0)
        return r;
    printf("export EMBERPOD_URL=%s\n", shell_quote(arena, manifest.url));
    printf("export EMBERPOD_API_KEY=%s\n", shell_quote(arena, stack.secrets.api_key));
    return 0;
}

const struct command command_env = {
    .name = "env",
    .summary = "Print the local stack's URL and API key for a shell",
    .options = (const struct option[]){DIR_OPTION(&dir), {0}},
    .examples = "  eval \"$(emberpod env)\"\n",
    .run = run,
};
