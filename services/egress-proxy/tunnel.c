/* CONNECT: bytes both ways, once a TLS handshake among them has named the same server. */
#include "common/client_hello.h"
#include "common/duplex.h"

#include "intercept/intercept.h"
#include "refusal.h"

/* Ends the duplex before it has passed anything, so that the interceptor can take over. */
#define TO_INTERCEPT (-EREMOTE)

struct tunnel {
    struct duplex duplex;
    struct passage *passage;
    bool is_to_bound_host;
    struct error *err;
};

static bool is_name_of(const char *server_name, const struct passage *passage)
{
    struct egress_target named;
    return egress_target_parse(passage->arena, server_name, passage->target.port, &named,
                               &(struct error){0}) == 0 &&
           streq(named.host, passage->target.host) &&
           (named.is_literal || !strchr(server_name, ':'));
}

/* Without this, an allowed name would open every other site on its address. */
static int check_server_name(struct duplex *duplex)
{
    const struct tunnel *tunnel = container_of(duplex, struct tunnel, duplex);
    struct client_hello hello = {0};
    int r;
    do {
        /* Other protocols may keep silent, but a handshake that has begun must go on. */
        deadline_t deadline = hello.needed ? http_server_head_deadline() : NO_DEADLINE;
        r = stream_need(duplex->near, MAX(hello.needed, 1), deadline);
        if (r < 0 && !hello.needed)
            return 0;
    } while (r == 0 && (r = client_hello_read(stream_peek(duplex->near), &hello)) == -EAGAIN);

    if (r == -EPROTONOSUPPORT ||
        (r == 0 && (!*hello.server_name || is_name_of(hello.server_name, tunnel->passage))))
        return r == 0 && tunnel->is_to_bound_host ? TO_INTERCEPT : 0;
    if (r == -ECANCELED)
        return r;

    static const char access_denied_alert[] = {21, 3, 3, 0, 2, 2, 49};
    stream_write(duplex->near, access_denied_alert, sizeof access_denied_alert);
    if (r < 0)
        return error_api(tunnel->err, REFUSAL_SERVER_NAME, "its TLS handshake cannot be read");
    return error_api(tunnel->err, REFUSAL_SERVER_NAME, "its TLS handshake names %s",
                     hello.server_name);
}

static int carry(struct passage *passage, bool is_to_bound_host, struct error *err)
{
    struct connection *connection = passage->connection;
    struct tunnel tunnel = {
        {connection->client, connection->outbound.stream, passage_idle_ms, check_server_name},
        passage,
        is_to_bound_host,
        err,
    };
    int r = duplex_run(&tunnel.duplex);
    if (r == TO_INTERCEPT)
        return intercept_serve(passage, err);
    if (r != ERROR_REFUSED)
        return r < 0 ? error_set(err, r, "carry a tunnel") : 0;
    passage->is_open = false;
    return r;
}

int tunnel_serve(struct passage *passage, struct error *err)
{
    struct connection *connection = passage->connection;
    int r = egress_target_parse(passage->arena, passage->request.target, 0, &passage->target, err);
    if (r < 0 || (r = passage_open(passage, err)) < 0)
        return r;
    bool is_to_bound_host;
    if ((r = intercept_decide(passage, &is_to_bound_host, err)) < 0)
        return r;

    static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    stream_write(connection->client, established, strlen(established));
    stream_push(connection->client);
    passage->has_responded = true;
    passage->counted_from = passage_traffic(connection);
    return carry(passage, is_to_bound_host, err);
}
