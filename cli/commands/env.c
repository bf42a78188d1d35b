#include "common/text.h"

#include "../command.h"
#include "../shell.h"
#include "../stack/manifest.h"

static const char *dir;
static bool is_for_e2b;

/* Older E2B SDKs take only "e2b_" and hex digits, which the gateway reads back as the key. */
static void print_for_e2b(struct arena *arena, const char *url, const char *key)
{
    char *hex = arena_alloc(arena, 2 * strlen(key) + 1);
    text_to_hex(key, strlen(key), hex);
    printf("export E2B_API_URL=%s\n", shell_quote(arena, url));
    printf("export E2B_SANDBOX_URL=%s\n", shell_quote(arena, url));
    printf("export E2B_API_KEY=e2b_%s\n", hex);
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    struct stack stack;
    struct manifest manifest;
    int r = manifest_find(arena, dir, &stack, &manifest, err);
    if (r < 0)
        return r;
    if (is_for_e2b) {
        print_for_e2b(arena, manifest.url, stack.secrets.api_key);
        return 0;
    }
    printf("export EMBERPOD_URL=%s\n", shell_quote(arena, manifest.url));
    printf("export EMBERPOD_API_KEY=%s\n", shell_quote(arena, stack.secrets.api_key));
    return 0;
}

const struct command command_env = {
    .name = "env",
    .summary = "Print the local stack's URL and API key for a shell",
    .options = (const struct option[]){DIR_OPTION(&dir),
                                       {"--e2b", NULL, OPTION_FLAG, &is_for_e2b,
                                        "Print the variables that E2B's SDKs read instead"},
                                       {0}},
    .examples = "  eval \"$(emberpod env)\"\n"
                "  eval \"$(emberpod env --e2b)\"\n",
    .run = run,
};
