#include "common/http_client.h"

#include "common/http_transport.h"
#include "common/net.h"
#include "common/tls.h"

#define MOST_IDLE_CONNECTIONS 8

static const struct http_limits limits = {.head_bytes = 64 * KiB, .stall_ms = 60000};

struct http_client {
    struct arena arena;
    struct url url;
    enum http_version version;
    struct tls_config *tls; /* or NULL */

    struct stream *idle[MOST_IDLE_CONNECTIONS];
    size_t idle_count;

    struct http2_session *session; /* the one that takes new exchanges */
    struct task_group session_tasks;
    bool is_connecting;
    struct waiters connect_waiters;
};

int http_client_new(const char *url, enum http_version version, struct http_client **ret,
                    struct error *err)
{
    struct http_client *client = xzalloc(sizeof *client);
    client->version = version;
    int r = url_parse(&client->arena, url, 80, &client->url, err);
    if (r == 0 && !streq(client->url.scheme, "http") && !streq(client->url.scheme, "unix"))
        r = error_text(err, -EPROTONOSUPPORT, "its scheme must be http or unix");
    if (r < 0) {
        http_client_free(client);
        return r;
    }
    *ret = client;
    return 0;
}

int http_client_new_with_tls(const char *url, const char *ca_file, struct http_client **ret,
                             struct error *err)
{
    struct http_client *client = xzalloc(sizeof *client);
    int r = url_parse(&client->arena, url, 443, &client->url, err);
    if (r == 0 && !streq(client->url.scheme, "https")) {
        http_client_free(client);
        r = http_client_new(url, HTTP_1, ret, err);
        return r == -EPROTONOSUPPORT ? error_text(err, r, "its scheme must be http or https") : r;
    }
    if (r < 0 || (r = tls_config_for_client(ca_file, &client->tls, err)) < 0) {
        http_client_free(client);
        return r;
    }
    *ret = client;
    return 0;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    if (client->session_tasks.tasks.count)
        task_group_stop(&client->session_tasks);
    while (client->idle_count)
        stream_close(client->idle[--client->idle_count]);
    tls_config_release(client->tls);
    arena_clear(&client->arena);
    free(client);
}

static void keep_connection(void *context, struct stream *stream)
{
    struct http_client *client = context;
    if (client->idle_count < MOST_IDLE_CONNECTIONS)
        client->idle[client->idle_count++] = stream;
    else
        stream_close(stream);
}

static int connect_http1(struct http_client *client, deadline_t deadline, struct stream **ret,
                         struct error *err)
{
    int r = net_connect(client->url.address, deadline, ret, err);
    if (r < 0 || !client->tls)
        return r;
    if ((r = tls_connect(*ret, client->tls, client->url.name, deadline, err)) < 0)
        stream_close(take_pointer(ret));
    return r;
}

static int open_http1(struct http_client *client, deadline_t deadline, struct http_exchange **ret,
                      struct error *err)
{
    struct stream *stream = NULL;
    while (!stream && client->idle_count) {
        stream = client->idle[--client->idle_count];
        if (stream_has_ended(stream) || stream_peek(stream).size)
            stream_close(take_pointer(&stream));
    }
    int r = stream ? 0 : connect_http1(client, deadline, &stream, err);
    if (r == 0)
        *ret = http1_open(stream, keep_connection, client);
    return r;
}

struct session_run {
    struct http_client *client;
    struct http2_session *session;
    struct stream *stream;
};

static void run_session(void *argument)
{
    cleanup_free struct session_run *run = argument;
    task_set_request_id("");
    http2_run(run->session);
    if (run->client->session == run->session)
        run->client->session = NULL;
    stream_close(run->stream);
}

static int connect_http2(struct http_client *client, deadline_t deadline, struct error *err)
{
    struct stream *stream;
    client->is_connecting = true;
    int r = net_connect(client->url.address, deadline, &stream, err);
    client->is_connecting = false;
    task_wake_all(&client->connect_waiters);
    if (r < 0)
        return r;

    struct session_run *run = xmalloc(sizeof *run);
    client->session = http2_new(stream, NULL);
    *run = (struct session_run){client, client->session, stream};
    task_group_spawn(&client->session_tasks, run_session, run);
    return 0;
}

static int open_http2(struct http_client *client, deadline_t deadline, struct http_exchange **ret,
                      struct error *err)
{
    while (client->is_connecting) {
        int r = task_wait(&client->connect_waiters, deadline);
        if (r < 0)
            return error_set(err, r, "connect to %s", client->url.address);
    }
    bool is_connected = client->session && http2_is_usable(client->session);
    int r = is_connected ? 0 : connect_http2(client, deadline, err);
    if (r == 0)
        *ret = http2_open(client->session);
    return r;
}

int http_request(struct http_client *client, const char *method, const char *target,
                 deadline_t deadline, struct http_exchange **ret, struct error *err)
{
    struct http_exchange *exchange = NULL;
    int r = (client->version == HTTP_2 ? open_http2 : open_http1)(client, deadline, &exchange, err);
    if (r != 0)
        return r;
    exchange->method = method;
    exchange->host = client->url.host;
    exchange->limits = &limits;
    http_set_target(exchange, arena_printf(&exchange->arena, "%s%s", client->url.path, target));
    *ret = exchange;
    return 0;
}

void http_client_move_on(struct http_client *client, struct http_exchange *exchange)
{
    if (client->session == http2_session_of(exchange))
        http2_wind_down(take_pointer(&client->session));
}

int http_await_response(struct http_exchange *exchange, deadline_t deadline)
{
    return exchange->transport->await_response(exchange, deadline);
}

void http_close(struct http_exchange *exchange)
{
    if (exchange)
        exchange->transport->close(exchange);
}
