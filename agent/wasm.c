#include "wasm.h"

#include <unistd.h>

#include "common/crypto.h"
#include "file.h"
#include "protocol/errors.h"
#include "protocol/pod_layout.h"

#define PART POD_TOOLKIT "/parts/wasm"
#define RUNNER PART "/wasm_runner.py"
#define MAGIC "\0asm"
#define MAGIC_SIZE 4
#define KEY_SIZE 65

/* Without -s, Python would load code from the user's home, to which callers can write. */
static const char *const runner[] = {(PART "/python/bin/python"), "-Es", "-Xutf8", (RUNNER)};

static int refuse_native(const char *program, struct error *err)
{
    return error_api(err, ERROR_FEATURE_DISABLED,
                     "this sandbox's isolation is \"wasm\", so it runs only WASI modules in "
                     "/workspace, and %.200s is not one. Native programs need another isolation",
                     program);
}

static int check_module(const char *path, const char *name, struct error *err)
{
    if (!path_is_within(path, POD_WORKSPACE))
        return refuse_native(name, err);
    cleanup_fd int fd = -1;
    int r = file_open(path, &fd, &(struct stat){0}, err);
    if (r < 0)
        return streq(strrchr(name, '.') ?: "", ".wasm") ? r : refuse_native(name, err);

    char magic[MAGIC_SIZE];
    if (pread(fd, magic, MAGIC_SIZE, 0) != MAGIC_SIZE || memcmp(magic, MAGIC, MAGIC_SIZE) != 0)
        return refuse_native(name, err);
    return 0;
}

int wasm_check(const char *const *argv, const char *cwd, struct error *err)
{
    if (!argv[0])
        return refuse_native("a shell", err);
    cleanup_arena struct arena arena = {0};
    cwd = file_tidy_path(&arena, file_absolute_path(&arena, cwd));
    const char *path = *argv[0] == '/' ? argv[0] : arena_printf(&arena, "%s/%s", cwd, argv[0]);
    int r = check_module(file_tidy_path(&arena, path), argv[0], err);
    if (r < 0)
        return r;

    if (!path_is_within(cwd, POD_WORKSPACE))
        return error_api(err, ERROR_VALIDATION,
                         "cwd must be in /workspace, which is all that a WASI module sees");
    if (access(RUNNER, R_OK) < 0)
        return error_api(
            err, ERROR_PROGRAM_MISSING,
            "this sandbox's image lacks Wasmtime. On the local stack, use the image "
            "\"host\" and add it with `emberpod toolkit install wasm` (in a "
            "checkout, `make toolkit PARTS=wasm`). Elsewhere, name an image that has it, such as "
            "Emberpod's `sandbox`");
    return 0;
}

static size_t count_of(const char *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

/* Signs the machine code that the runner keeps. No module and no file call can read it. */
static const char *cache_key(void)
{
    static char key[KEY_SIZE];
    return *key ? key : crypto_random_id("", key, sizeof key);
}

void wasm_confine(struct arena *arena, struct command *command)
{
    size_t count = count_of(command->argv);
    const char **argv = arena_alloc(arena, sizeof runner + (count + 1) * sizeof *argv);
    memcpy(mempcpy(argv, runner, sizeof runner), command->argv, count * sizeof *argv);

    /* Under their own names, LD_PRELOAD and the like would load native code into the runner. */
    count = count_of(command->envp);
    const char **envp = arena_alloc(arena, (count + 2) * sizeof *envp);
    for (size_t i = 0; i < count; i++)
        envp[i] = arena_printf(arena, "GUEST_%s", command->envp[i]);
    envp[count] = arena_printf(arena, "CACHE_KEY=%s", cache_key());

    command->program = runner[0];
    command->argv = argv;
    command->envp = envp;
}
