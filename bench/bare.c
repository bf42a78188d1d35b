#include "bare.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/files.h"
#include "samples.h"
#include "sandbox.h"

#define SHELL "/bin/bash"
#define SHELL_ARGUMENTS "-c", "--", COMMAND

static const char *const *split_lines(struct arena *arena, const char *text)
{
    const char **lines = arena_alloc(arena, (strlen(text) + 1) * sizeof *lines);
    char *rest = arena_strdup(arena, text);
    for (size_t i = 0; rest && *rest; i++)
        lines[i] = strsep(&rest, "\n");
    return lines;
}

/* The locale alone changes how long bash takes to start. */
static int copy_environment(struct bench *bench, struct arena *arena, struct bare *bare,
                            struct error *err)
{
    const char *id;
    int r = sandbox_create(bench, arena, &id, err);
    if (r < 0)
        return r;

    cJSON *result;
    const char *body = "{\"command\":[\"env\"]}";
    r = client_call(&bench->api, sandbox_request(bench, arena, "POST", id, "execute", body), err);
    if (r < 0 || (r = client_read_json(&bench->api, 200, arena, &result, err)) < 0)
        return r;
    if (json_get_int(result, "exit_code", -1) != 0)
        return client_reject(&bench->api, "the output of env", err);
    bare->environment = split_lines(arena, json_get_text(result, "stdout", ""));
    return sandbox_stop_all(bench, err);
}

int bare_shell(struct bench *bench, struct arena *arena, struct bare *ret, struct error *err)
{
    static const char *const argv[] = {"bash", SHELL_ARGUMENTS, NULL};
    *ret = (struct bare){SHELL, argv};
    return copy_environment(bench, arena, ret, err);
}

int bare_bwrap(struct bench *bench, struct arena *arena, struct bare *ret, struct error *err)
{
    /* clang-format off */
    static const char *const argv[] = {
        "bwrap", "--unshare-all",
        "--ro-bind", "/usr", "/usr",
        "--symlink", "usr/bin", "/bin",
        "--symlink", "usr/lib", "/lib",
        "--symlink", "usr/lib64", "/lib64",
        "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
        SHELL, SHELL_ARGUMENTS, NULL,
    };
    /* clang-format on */
    *ret = (struct bare){.argv = argv};
    int r = program_find(arena, "bwrap", &ret->program, err);
    return r ?: copy_environment(bench, arena, ret, err);
}

struct pipe {
    int read_fd;
    int write_fd;
};

static int pipe_open(struct pipe *pipe)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    *pipe = (struct pipe){ends[0], ends[1]};
    return 0;
}

static void pipe_close(struct pipe *pipe)
{
    close_fd(&pipe->read_fd);
    close_fd(&pipe->write_fd);
}

static int spawn(const struct bare *bare, struct pipe *output, struct pipe *errors, pid_t *ret)
{
    CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output->write_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors->write_fd, STDERR_FILENO);
    CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    int r = -posix_spawn(ret, bare->program, &actions, &attributes, (char **)bare->argv,
                         (char **)bare->environment);
    close_fd(&output->write_fd);
    close_fd(&errors->write_fd);
    return r;
}

int bare_time(void *context, double *ret_ms, struct error *err)
{
    const struct bare *bare = context;
    CLEANUP(pipe_close) struct pipe output = {-1, -1};
    CLEANUP(pipe_close) struct pipe errors = {-1, -1};
    cleanup_buffer struct buffer text = {0};
    pid_t pid = 0;

    double start = now_ms();
    int r = pipe_open(&output) ?: pipe_open(&errors) ?: spawn(bare, &output, &errors, &pid);
    if (r < 0)
        return error_set(err, r, "start %s", bare->program);
    r = file_read_all(output.read_fd, MiB, &text) ?: file_read_all(errors.read_fd, MiB, &text);
    int status = -1;
    waitpid(pid, &status, 0);
    *ret_ms = now_ms() - start;

    if (r < 0 || status != 0 || !streq(buffer_text(&text), COMMAND_OUTPUT))
        return error_text(err, -EBADMSG,
                          "the baseline %s ended with wait status %d and printed: %s",
                          bare->program, status, buffer_text(&text));
    return 0;
}
