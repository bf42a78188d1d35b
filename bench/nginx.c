#include "nginx.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

#include "client.h"

/* Paths are relative to nginx's prefix. The built-in ones belong to the system's nginx. */
#define CONFIGURATION                                                                              \
    "daemon off; worker_processes 1; pid nginx.pid; error_log stderr;\n"                           \
    "events {}\n"                                                                                  \
    "http {\n"                                                                                     \
    "  access_log off; keepalive_requests 1000000000; default_type application/json;\n"            \
    "  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;\n"                \
    "  uwsgi_temp_path temp; scgi_temp_path temp;\n"                                               \
    "  server { listen 127.0.0.1:%d; return 200 '%s'; }\n"                                         \
    "}\n"

/* While `ret_fd` is open the kernel gives the port to nobody else, yet nginx can bind it. */
static int reserve_port(int *ret_fd, int *ret_port, struct error *err)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    cleanup_fd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return error_set(err, -errno, "find a port for nginx");
    *ret_fd = take_fd(&fd);
    *ret_port = ntohs(address.sin_port);
    return 0;
}

static bool answers(void *context)
{
    cleanup_client struct client client = client_of(((struct nginx *)context)->port);
    struct error err;
    return client_call(&client, slice_of("GET / HTTP/1.0\r\n\r\n"), &err) == 0;
}

int nginx_start(struct nginx *nginx, struct arena *arena, const char *body, struct error *err)
{
    if (strpbrk(body, "'\\$"))
        return error_text(err, -EINVAL, "nginx cannot be told to reply %s", body);

    const char *program;
    cleanup_fd int reservation = -1;
    int r = program_find(arena, "nginx", &program, err);
    r = r ?: reserve_port(&reservation, &nginx->port, err);
    r = r ?: server_prepare(&nginx->server, arena, "/tmp/emberpod-bench-nginx", err);
    if (r < 0)
        return r;

    const char *directory = nginx->server.directory;
    const char *path = arena_printf(arena, "%s/nginx.conf", directory);
    cleanup_fd int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || dprintf(fd, CONFIGURATION, nginx->port, body) < 0)
        return error_set(err, -errno, "write %s", path);

    const char *argv[] = {program, "-p", directory, "-c", path, "-e", "stderr", NULL};
    return server_start(&nginx->server, argv, answers, nginx, err);
}
