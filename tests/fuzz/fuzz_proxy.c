/*
 * A sandbox's requests to the egress proxy and, after a line of dashes, a server's answer. All is
 * allowed, and "dialling" makes a socket pair. A server must get no request that was not decided
 * on.
 */
#include "fuzz.h"

#include "ops/egress/resolver.h"

#include "../../services/egress-proxy/dial.h"
#include "../../services/egress-proxy/intercept/intercept.h"
#include "../../services/egress-proxy/tenant.h"

#define MOST_REQUESTS 4

int64_t passage_idle_ms = 86400000;

struct server {
    struct peer peer;
    struct egress_target target;
    bool is_tunnel;
    int decided; /* how many requests */
    int started;
    int hosts;
    bool is_in_host;
};

static struct {
    struct arena arena;
    struct slice answer;
    struct server servers[MOST_REQUESTS];
    size_t count;
} world;

int dial(const struct passage *passage, deadline_t deadline, struct outbound *ret,
         struct error *err)
{
    struct server *server = &world.servers[world.count++];
    *server = (struct server){.target = passage->target, .is_tunnel = passage->is_tunnel};
    server->target.host = arena_strdup(&world.arena, passage->target.host);
    peer_start(&server->peer, world.answer, world.answer.size % 2 ? WHOLE : IN_PIECES);
    peer_keep_reading(&server->peer);
    *ret = (struct outbound){server->peer.stream};
    return 0;
}

void audit_record(struct audit *audit, const struct audit_entry *entry)
{
    assert(entry->bytes_received >= 0);
    if (entry->was_open)
        world.servers[world.count - 1].decided++;
}

bool dial_leaves_names_unresolved(void)
{
    return true;
}

const char *dial_proxy_authorization(void)
{
    return "";
}

int tenant_confirm(struct tenant *tenant, struct error *err)
{
    return 0;
}

int tenant_check(const struct tenant *tenant, struct error *err)
{
    return 0;
}

int egress_decide(const struct egress_policies *policies, const struct egress_target *target,
                  struct error *err)
{
    return 0;
}

int intercept_decide(const struct passage *passage, bool *ret, struct error *err)
{
    *ret = false;
    return 0;
}

int egress_decide_lookup(const struct egress_policies *policies, const struct egress_target *target,
                         struct error *err)
{
    abort();
}

int resolver_look_up(const char *name, struct addresses *ret, struct error *err)
{
    abort();
}

int intercept_serve(struct passage *tunnel, struct error *err)
{
    abort();
}

static int on_begin(llhttp_t *parser)
{
    ((struct server *)parser->data)->started++;
    return 0;
}

static int on_name(llhttp_t *parser, const char *at, size_t size)
{
    ((struct server *)parser->data)->is_in_host =
        slices_equal((struct slice){at, size}, slice_of("host"));
    return 0;
}

static int on_value(llhttp_t *parser, const char *at, size_t size)
{
    struct server *server = parser->data;
    if (!server->is_in_host)
        return 0;
    struct egress_target named;
    const char *host = arena_copy(&world.arena, (struct slice){at, size});
    assert(egress_target_parse(&world.arena, host, 80, &named, &(struct error){0}) == 0);
    assert(streq(named.host, server->target.host) && named.port == server->target.port);
    server->hosts++;
    return 0;
}

static void check_requests(struct server *server, struct slice received)
{
    static const llhttp_settings_t callbacks = {
        .on_message_begin = on_begin, .on_header_field = on_name, .on_header_value = on_value};
    llhttp_t parser;
    llhttp_init(&parser, HTTP_REQUEST, &callbacks);
    parser.data = server;
    llhttp_errno_t status = llhttp_execute(&parser, received.data, received.size);
    assert(server->started <= server->decided && server->hosts <= server->started);
    /* A sandbox may send a method or a path that its server refuses, but no broken framing. */
    assert(server->hosts == server->started || status != HPE_OK);
    assert(status != HPE_INVALID_CHUNK_SIZE && status != HPE_INVALID_CONTENT_LENGTH &&
           status != HPE_UNEXPECTED_CONTENT_LENGTH && status != HPE_INVALID_HEADER_TOKEN);
}

void fuzz_one(struct slice input)
{
    static struct tenant tenant;
    struct slice requests = take_until(&input, "\n---\n");
    world.answer = input;
    world.count = 0;

    struct peer sandbox;
    peer_start(&sandbox, requests, requests.size % 2 ? WHOLE : IN_PIECES);
    peer_keep_reading(&sandbox);
    struct connection connection = {.client = sandbox.stream, .tenant = &tenant};
    for (int served = 0; served < MOST_REQUESTS && passage_serve(&connection); served++)
        ;
    connection_close_outbound(&connection);
    stream_close(sandbox.stream);
    peer_stop(&sandbox, NULL);

    for (struct server *server = world.servers; server < world.servers + world.count; server++) {
        cleanup_buffer struct buffer received = {0};
        peer_stop(&server->peer, &received);
        if (!server->is_tunnel)
            check_requests(server, buffer_slice(&received));
    }
    arena_clear(&world.arena);
}
