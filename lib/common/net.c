#include "common/net.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/socket.h"
#include "common/text.h"

static int unix_address(const char *path, struct sockaddr_un *ret, struct error *err)
{
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof ret->sun_path)
        return error_text(err, -ENAMETOOLONG, "the socket path %s is over %zu bytes", path,
                          sizeof ret->sun_path - 1);
    copy_string(ret->sun_path, sizeof ret->sun_path, path);
    return 0;
}

struct lookup {
    char host[256];
    const char *port;
    struct addrinfo *found;
    int status;
};

static void lookup_done(struct lookup *lookup)
{
    if (lookup->found)
        freeaddrinfo(lookup->found);
}

static int lookup_prepare(struct lookup *lookup, const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (!colon || colon == address || !text_to_int(colon + 1, &port) || port < 0 || port > 65535)
        return error_text(err, -EINVAL, "\"%s\" is not an address such as 127.0.0.1:8080", address);

    size_t bracket = address[0] == '[' && colon[-1] == ']';
    size_t size = colon - address - 2 * bracket;
    copy_string(lookup->host, MIN(size + 1, sizeof lookup->host), address + bracket);
    lookup->port = colon + 1;
    return 0;
}

static void lookup_with(struct lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    lookup->status = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->found);
}

static void lookup_name(void *lookup)
{
    lookup_with(lookup, 0);
}

static int lookup_result(const struct lookup *lookup, struct error *err)
{
    if (lookup->status != 0)
        return error_text(err, -EHOSTUNREACH, "look up %s: %s", lookup->host,
                          gai_strerror(lookup->status));
    return 0;
}

static int listen_on(const struct sockaddr *where, socklen_t size, int *ret_fd)
{
    const int on = 1;
    cleanup_fd int fd = socket(where->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    /* bind() gives a Unix socket's file the mode of the descriptor. */
    if (fchmod(fd, 0600) < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        bind(fd, where, size) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    *ret_fd = take_fd(&fd);
    return 0;
}

static int adopt_listener(const char *number, int *ret_fd)
{
    int64_t fd;
    if (!text_to_int(number, &fd) || fcntl((int)fd, F_SETFD, FD_CLOEXEC) < 0)
        return -EBADF;
    *ret_fd = (int)fd;
    return 0;
}

int net_listen(const char *address, int *ret_fd, struct error *err)
{
    const char *number = after_prefix(address, "fd:");
    const char *path = after_prefix(address, "unix:");
    int r;

    if (number) {
        r = adopt_listener(number, ret_fd);
    } else if (path) {
        struct sockaddr_un where;
        if ((r = unix_address(path, &where, err)) < 0)
            return r;
        unlink(path);
        r = listen_on((struct sockaddr *)&where, sizeof where, ret_fd);
    } else {
        CLEANUP(lookup_done) struct lookup lookup = {0};
        if ((r = lookup_prepare(&lookup, address, err)) < 0)
            return r;
        lookup_name(&lookup);
        if ((r = lookup_result(&lookup, err)) < 0)
            return r;
        r = listen_on(lookup.found->ai_addr, lookup.found->ai_addrlen, ret_fd);
    }
    return r < 0 ? error_set(err, r, "listen on %s", address) : 0;
}

int net_connect(const char *address, deadline_t deadline, struct stream **ret, struct error *err)
{
    const char *path = after_prefix(address, "unix:");
    int r;

    if (path) {
        struct sockaddr_un where;
        if ((r = unix_address(path, &where, err)) < 0)
            return r;
        r = socket_connect((struct sockaddr *)&where, sizeof where, deadline, ret);
    } else {
        CLEANUP(lookup_done) struct lookup lookup = {0};
        if ((r = lookup_prepare(&lookup, address, err)) < 0)
            return r;
        lookup_with(&lookup, AI_NUMERICHOST);
        if (lookup.status != 0)
            task_offload(lookup_name, &lookup);
        if ((r = lookup_result(&lookup, err)) < 0)
            return r;
        for (const struct addrinfo *found = lookup.found; found; found = found->ai_next)
            if ((r = socket_connect(found->ai_addr, found->ai_addrlen, deadline, ret)) == 0)
                break;
    }
    return r < 0 ? error_set(err, r, "connect to %s", address) : 0;
}

static int read_credentials(char *text, struct url *url, struct error *err)
{
    char *password = strchr(text, ':');
    if (password)
        *password++ = '\0';
    if (!text_percent_decode(text, false) || (password && !text_percent_decode(password, false)))
        return error_text(err, -EINVAL, "its user or password has a %% that is not written %%25");
    url->user = *text ? text : NULL;
    url->password = password;
    return 0;
}

int url_parse(struct arena *arena, const char *text, int default_port, struct url *ret,
              struct error *err)
{
    char *scheme = arena_copy(arena, text_trim(slice_of(text)));
    char *rest = strstr(scheme, "://");
    if (!rest)
        return error_text(err, -EINVAL, "it does not start with a scheme and ://");
    *rest = '\0';
    rest += 3;
    text_lower(scheme);

    struct url url = {.scheme = scheme, .host = "localhost", .name = "localhost", .path = ""};
    /* The last @, so that a password may hold an unescaped @ or /. A path alone has no user. */
    char *at = *rest == '/' ? NULL : strrchr(rest, '@');
    if (at) {
        *at = '\0';
        int r = read_credentials(rest, &url, err);
        if (r < 0)
            return r;
        rest = at + 1;
    }

    if (streq(scheme, "unix")) {
        url.address = arena_printf(arena, "unix:%s", rest);
    } else {
        struct slice host = {rest, strcspn(rest, "/")};
        struct slice path = slice_of(rest + host.size);
        while (path.size && path.data[path.size - 1] == '/')
            path.size--;
        url.host = arena_copy(arena, host);
        url.path = arena_copy(arena, path);
        bool has_port = strchr(strrchr(url.host, ']') ?: url.host, ':');
        url.address = has_port ? url.host : arena_printf(arena, "%s:%d", url.host, default_port);

        struct lookup lookup = {0};
        if (lookup_prepare(&lookup, url.address, err) < 0)
            return error_text(err, -EINVAL, "its host or port is not valid");
        url.name = arena_strdup(arena, lookup.host);
    }
    *ret = url;
    return 0;
}
