#include "headers.h"

#include <inttypes.h>
#include <netdb.h>
#include <strings.h>

#include "cookie.h"

/* These describe one connection, or its framing, which each side has its own of. */
static const char *const of_one_hop[] = {
    "connection",
    "content-length",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-request-id",
    NULL,
};

static const char *const replaced_in_requests[] = {
    "forwarded",        "x-forwarded-for",   "x-forwarded-host",
    "x-forwarded-port", "x-forwarded-proto", NULL,
};

/* The first would send the origin's traffic elsewhere, and the second reaches sibling hosts. */
static const char *const barred_in_replies[] = {"alt-svc", "clear-site-data", NULL};

static bool is_of_one_hop(const struct http_exchange *from, const char *name)
{
    return find_string(name, of_one_hop) || http_header_has(from, "connection", name);
}

/* What follows `origin` in `url`, or NULL if it is on another. */
static const char *after_origin(const char *url, const char *origin)
{
    size_t size = strlen(origin);
    return strncasecmp(url, origin, size) == 0 && strchr("/?#", url[size]) ? url + size : NULL;
}

static const char *scheme_of(struct arena *arena, const char *origin)
{
    return arena_copy(arena, (struct slice){origin, strcspn(origin, ":")});
}

static const char *authority_of(const char *origin)
{
    return strstr(origin, "://") + strlen("://");
}

bool headers_is_own_url(struct http_exchange *client, const char *origin, const char *url)
{
    struct arena *arena = &client->arena;
    return after_origin(url, origin) ||
           after_origin(url,
                        arena_printf(arena, "%s://%s", scheme_of(arena, origin), client->host));
}

/* The addresses that earlier proxies gave, then that of our own peer. */
static const char *forwarded_for(struct http_exchange *client)
{
    cleanup_buffer struct buffer list = {0};
    for (size_t i = 0; i < client->in.header_count; i++)
        if (streq(client->in.headers[i].name, "x-forwarded-for"))
            buffer_printf(&list, "%s%s", list.size ? ", " : "", client->in.headers[i].value);

    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    char address[NI_MAXHOST];
    if (getpeername(stream_fd(client->client), (struct sockaddr *)&peer, &size) == 0 &&
        peer.ss_family != AF_UNIX &&
        getnameinfo((struct sockaddr *)&peer, size, address, sizeof address, NULL, 0,
                    NI_NUMERICHOST) == 0)
        buffer_printf(&list, "%s%s", list.size ? ", " : "", address);
    return list.size ? arena_copy(&client->arena, buffer_slice(&list)) : "unknown";
}

static void add_forwarding(struct http_exchange *client, const char *origin,
                           struct http_exchange *server)
{
    const char *scheme = scheme_of(&server->arena, origin);
    const char *colon = strchr(authority_of(origin), ':');
    const char *usual_port = streq(scheme, "https") ? "443" : "80";
    http_add_header(server, "x-forwarded-for", forwarded_for(client));
    http_add_header(server, "x-forwarded-host", authority_of(origin));
    http_add_header(server, "x-forwarded-port", colon ? colon + 1 : usual_port);
    http_add_header(server, "x-forwarded-proto", scheme);
}

/*
 * Development servers refuse a Host that they do not know, and many compare Origin with it. So the
 * server sees what a browser on its own machine would send. Another site's Origin stays as it is.
 */
int headers_pass_request(struct http_exchange *client, const struct relay_target *target,
                         struct http_exchange *server, struct error *err)
{
    if (http_has_unknown_coding(client))
        return error_api(err, ERROR_MALFORMED_REQUEST,
                         "a tunnel takes no Transfer-Encoding but chunked");
    if (client->in.header_count > HEADERS_MOST_PASSED)
        return error_api(err, ERROR_HEADERS_TOO_LARGE,
                         "a request through a tunnel may have %d headers", HEADERS_MOST_PASSED);

    server->method = client->method;
    server->host = arena_printf(&server->arena, "localhost:%" PRId64, target->port);
    server->path = *client->path ? client->path : "/";
    server->query = client->query;
    for (size_t i = 0; i < client->in.header_count; i++) {
        struct http_header header = client->in.headers[i];
        if (streq(header.name, "origin") &&
            headers_is_own_url(client, target->origin, header.value))
            header.value = arena_printf(&server->arena, "http://%s", server->host);
        if (!is_of_one_hop(client, header.name) && !find_string(header.name, replaced_in_requests))
            http_add_header(server, header.name, header.value);
    }
    add_forwarding(client, target->origin, server);
    return 0;
}

/* A server that redirects to itself names the host that it was given, or its own address. */
static const char *public_location(struct arena *arena, const struct relay_target *target,
                                   const char *location)
{
    static const char *const own[] = {"http://localhost", "https://localhost", "http://127.0.0.1"};
    for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
        const char *rest =
            after_origin(location, arena_printf(arena, "%s:%" PRId64, own[i], target->port));
        if (rest)
            return arena_printf(arena, "%s%s", target->origin, rest);
    }
    return location;
}

static bool is_in_reply(const struct http_exchange *client, const char *name)
{
    for (size_t i = 0; i < client->out.header_count; i++)
        if (streq(client->out.headers[i].name, name))
            return true;
    return false;
}

/* The value to pass on, or NULL. */
static const char *reply_value(struct http_header header, const struct relay_target *target,
                               struct http_exchange *client)
{
    /* nginx, in front of us, would take X-Accel-* as orders. */
    if (find_string(header.name, barred_in_replies) || after_prefix(header.name, "x-accel-"))
        return NULL;
    /* Two policies count as none. */
    if (streq(header.name, "cross-origin-resource-policy") && is_in_reply(client, header.name))
        return NULL;
    if (streq(header.name, "set-cookie"))
        return cookie_confine(&client->arena, header.value);
    if (streq(header.name, "location"))
        return public_location(&client->arena, target, header.value);
    return header.value;
}

int headers_pass_reply(const struct http_exchange *server, const struct relay_target *target,
                       struct http_exchange *client)
{
    if (http_has_unknown_coding(server))
        return -EBADMSG;
    if (server->in.header_count > HEADERS_MOST_PASSED)
        return -EMSGSIZE;

    for (size_t i = 0; i < server->in.header_count; i++) {
        struct http_header header = server->in.headers[i];
        header.value = reply_value(header, target, client);
        if (header.value && !is_of_one_hop(server, header.name))
            http_add_header(client, header.name, header.value);
    }
    http_add_header(client, "x-accel-buffering", "no");
    return 0;
}
