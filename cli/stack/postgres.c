#include "postgres.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../files.h"
#include "common/text.h"
#include "run_directory.h"

#define INSTALLATIONS "/usr/lib/postgresql"
#define SOCKET_FOLDER "postgres-socket"
#define ROLE "emberpod"
#define PORT "5432"
#define INITDB_TIMEOUT_MS 300000

static const char *const environment[] = {"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC", NULL};

static const char *const server_settings[] = {
    "--listen_addresses=",
    "--unix_socket_permissions=0700",
    "--max_connections=200",
    "--shared_buffers=64MB",
    "--max_wal_size=256MB",
    "--fsync=on",
    "--synchronous_commit=on",
    "--jit=off",
    "--log_checkpoints=off",
    /* systemd empties a user's part of /dev/shm at logout, which a detached stack outlives. */
    "--dynamic_shared_memory_type=mmap",
};

static const char *data_dir(const struct stack *stack)
{
    return arena_printf(stack->arena, "%s/data", stack->postgres_dir);
}

static int find_newest(const struct stack *stack, const char **ret_bin, struct error *err)
{
    CLEANUP(globfree) glob_t servers = {0};
    if (glob(INSTALLATIONS "/*/bin/postgres", 0, NULL, &servers) != 0)
        return error_text(err, -ENOENT,
                          "Postgres is not installed under " INSTALLATIONS
                          ". To install it: sudo apt-get install postgresql");
    const char *newest = servers.gl_pathv[0];
    for (size_t i = 1; i < servers.gl_pathc; i++)
        if (strverscmp(servers.gl_pathv[i], newest) > 0)
            newest = servers.gl_pathv[i];
    *ret_bin = dirname(arena_strdup(stack->arena, newest));
    return 0;
}

/* A cluster opens only with the major version that made it. */
static int find_matching(const struct stack *stack, const char **ret_bin, struct error *err)
{
    const char *path = stack_path(stack, "postgres/data/PG_VERSION");
    cleanup_buffer struct buffer text = {0};
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    int r = fd < 0 ? -errno : file_read_all(fd, KiB, &text);
    if (r < 0)
        return error_set(err, r, "read %s", path);
    int64_t version;
    if (!text_to_int(buffer_text(&text), &version))
        return error_text(err, -EINVAL, "%s is damaged", path);

    const char *bin = arena_printf(stack->arena, INSTALLATIONS "/%d/bin", (int)version);
    if (!file_exists(arena_printf(stack->arena, "%s/postgres", bin)))
        return error_text(
            err, -ENOENT,
            "the database in %s needs Postgres %d: install postgresql-%d, or choose another --dir",
            stack->dir, (int)version, (int)version);
    *ret_bin = bin;
    return 0;
}

int postgres_find(const struct stack *stack, const char **ret_bin, struct error *err)
{
    bool is_new = !file_exists(stack_path(stack, "postgres/data"));
    return is_new ? find_newest(stack, ret_bin, err) : find_matching(stack, ret_bin, err);
}

/* Postgres refuses to run as root. */
static int choose_user(struct launch *launch, struct error *err)
{
    if (geteuid() != 0)
        return 0;
    const struct passwd *user = getpwnam("postgres");
    if (!user)
        return error_text(err, -ENOENT, "there is no user named postgres to run Postgres as");
    launch->uid = user->pw_uid;
    launch->gid = user->pw_gid;
    return 0;
}

static int make_private_folder(const char *path, const struct launch *owner, struct error *err)
{
    int r = directory_make(path, 0700, err);
    if (r < 0)
        return r;
    if (chmod(path, 0700) < 0 || (owner->uid && lchown(path, owner->uid, owner->gid) < 0))
        return error_set(err, -errno, "hand %s to Postgres", path);
    return 0;
}

/* The cluster gets its name only when it is whole, so an interrupted run leaves
 * nothing in the way. */
static int create_cluster(const struct stack *stack, const char *bin, struct launch launch,
                          struct error *err)
{
    const char *drafts = arena_printf(stack->arena, "%s/unfinished", stack->postgres_dir);
    /* A name of its own, because the helpers of a killed initdb may still be writing to theirs. */
    const char *draft = arena_printf(stack->arena, "%s/%lld", drafts, (long long)clock_unix_ms());

    launch.path = arena_printf(stack->arena, "%s/initdb", bin);
    launch.input = arena_printf(stack->arena, "%s\n", stack->secrets.postgres_password);
    launch.argv = (const char *const[]){
        launch.path,
        "--pgdata",
        draft,
        "--username",
        ROLE,
        "--pwfile=/proc/self/fd/0",
        "--auth=scram-sha-256",
        "--encoding=UTF8",
        "--locale=C",
        NULL,
    };
    int r = process_run(&launch, INITDB_TIMEOUT_MS, err);
    if (r == 0)
        r = file_rename_durably(draft, data_dir(stack), err);
    directory_remove(drafts, &(struct error){0});
    return r < 0 ? error_wrap(err, r, "create the database") : 0;
}

static const char *const *server_arguments(const struct stack *stack, const char *path)
{
    const char *const places[] = {
        path, "-D", data_dir(stack), "-k", run_directory_path(stack, SOCKET_FOLDER), "-p", PORT,
    };
    const char **argv =
        arena_alloc(stack->arena, sizeof places + sizeof server_settings + sizeof *argv);
    memcpy(argv, places, sizeof places);
    memcpy(argv + ARRAY_SIZE(places), server_settings, sizeof server_settings);
    return argv;
}

int postgres_prepare(const struct stack *stack, struct launch *ret, struct error *err)
{
    bool is_new = !file_exists(data_dir(stack));
    struct launch launch = {.environment = environment};
    const char *bin = NULL;
    int r = postgres_find(stack, &bin, err);
    if (r < 0 || (r = choose_user(&launch, err)) < 0)
        return r;
    if ((r = make_private_folder(stack->postgres_dir, &launch, err)) < 0)
        return r;
    if ((r = make_private_folder(run_directory_path(stack, SOCKET_FOLDER), &launch, err)) < 0)
        return r;
    if (is_new && (r = create_cluster(stack, bin, launch, err)) < 0)
        return r;

    launch.path = arena_printf(stack->arena, "%s/postgres", bin);
    launch.argv = server_arguments(stack, launch.path);
    /* Immediate shutdown, which unlike SIGKILL takes its backends and shared memory with it. */
    launch.orphan_signal = SIGQUIT;
    *ret = launch;
    return 0;
}

/*
 * Postgres takes the pid in these files for a live server even if it is a zombie's, or another
 * process's after a reboot. Our own lock keeps out a second server, and Postgres still refuses to
 * start while an old backend is attached to the cluster's shared memory.
 */
void postgres_remove_stale_locks(const struct stack *stack)
{
    cleanup_arena struct arena arena = {0};
    unlink(arena_printf(&arena, "%s/data/postmaster.pid", stack->postgres_dir));
    unlink(arena_printf(&arena, "%s/" SOCKET_FOLDER "/.s.PGSQL." PORT ".lock", stack->run_dir));
}

const char *postgres_url(const struct stack *stack)
{
    return arena_printf(stack->arena, "postgresql://" ROLE ":%s@/postgres?host=%s&port=" PORT,
                        stack->secrets.postgres_password, run_directory_path(stack, SOCKET_FOLDER));
}

void postgres_ignore_environment(void)
{
    PQconninfoOption *options = PQconninfoParse("", NULL);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (option->envvar)
            unsetenv(option->envvar);
    PQconninfoFree(options);
}

struct login {
    const char *url;
    PGconn *connection;
};

static void log_in(void *argument)
{
    struct login *login = argument;
    login->connection = PQconnectdb(login->url);
}

int postgres_check(const struct stack *stack, struct error *err)
{
    cleanup_free char *url = xasprintf("%s&connect_timeout=2", postgres_url(stack));
    struct login login = {.url = url};
    task_offload(log_in, &login);

    const char *reason = PQerrorMessage(login.connection);
    int r = PQstatus(login.connection) == CONNECTION_OK
                ? 0
                : error_text(err, -ENOTCONN, "%.*s", (int)strcspn(reason, "\n"), reason);
    PQfinish(login.connection);
    return r;
}
