#include "redis.h"

#include "../files.h"
#include "common/net.h"
#include "run_directory.h"

static const char *socket_path(const struct stack *stack)
{
    return run_directory_path(stack, "redis.sock");
}

int redis_server_find(const char **ret, struct error *err)
{
    /*
     * One binary, which goes by argv[0]. The package redis-tools has it under the second name;
     * redis-server adds only the first, and a system-wide service.
     */
    const char *path =
        file_exists("/usr/bin/redis-server") ? "/usr/bin/redis-server" : "/usr/bin/redis-check-rdb";
    if (!file_exists(path))
        return error_text(
            err, -ENOENT,
            "Redis is not installed. To install it: sudo apt-get install redis-tools");
    *ret = path;
    return 0;
}

int redis_server_prepare(const struct stack *stack, struct launch *ret, struct error *err)
{
    /* "-" reads the configuration, and so the password, from standard input. */
    static const char *const argv[] = {"redis-server", "-", NULL};
    static const char *const environment[] = {"LC_ALL=C", NULL};

    const char *path = NULL;
    int r = redis_server_find(&path, err);
    if (r < 0)
        return r;

    const char *configuration =
        arena_printf(stack->arena,
                     "port 0\n"
                     "unixsocket %s\n"
                     "unixsocketperm 600\n"
                     "requirepass %s\n"
                     "dir %s\n"
                     "save \"\"\n"
                     "appendonly no\n",
                     socket_path(stack), stack->secrets.redis_password, stack->run_dir);
    *ret = (struct launch){
        .path = path, .argv = argv, .environment = environment, .input = configuration};
    return 0;
}

const char *redis_server_url(const struct stack *stack)
{
    return arena_printf(stack->arena, "unix://:%s@%s", stack->secrets.redis_password,
                        socket_path(stack));
}

int redis_server_check(const struct stack *stack, deadline_t deadline, struct error *err)
{
    cleanup_free char *address = xasprintf("unix:%s", socket_path(stack));
    cleanup_stream struct stream *stream = NULL;
    int r = net_connect(address, deadline, &stream, err);
    if (r < 0)
        return r;

    cleanup_free char *request = xasprintf("AUTH %s\r\nPING\r\n", stack->secrets.redis_password);
    const struct slice expected = slice_of("+OK\r\n+PONG\r\n");
    stream_write(stream, request, strlen(request));
    if ((r = stream_need(stream, expected.size, deadline)) < 0)
        return error_set(err, r, "no answer");
    if (memcmp(stream_peek(stream).data, expected.data, expected.size) != 0)
        return error_text(err, -EPROTO, "it refused a PING");
    return 0;
}
