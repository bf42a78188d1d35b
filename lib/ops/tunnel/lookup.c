#include "ops/tunnel/lookup.h"

#include "common/cache.h"
#include "common/crypto.h"
#include "common/gate.h"
#include "ops/repl/launch.h"
#include "ops/tunnel/settings.h"
#include "protocol/egress_wire.h"
#include "protocol/errors.h"
#include "protocol/pod_layout.h"

#define TRUSTED_MS 500
#define GATE_PATIENCE_MS 5000
#define MOST_CACHED_TUNNELS 5000

static void copy_strings(struct arena *arena, void *record)
{
    struct tunnel *tunnel = record;
    arena_adopt(arena, &tunnel->id, &tunnel->sandbox_id, &tunnel->org_id, &tunnel->token_hash);
}

static struct cache cache = {MOST_CACHED_TUNNELS, sizeof(struct tunnel), copy_strings};

/* Anyone can send any host name, so look-ups get few of the database's connections, and those for
 * unknown names hold up none for known ones. */
static struct gate known_gate = {.room = 2};
static struct gate stranger_gate = {.room = 1};

static int load(struct arena *arena, const char *id, struct tunnel *ret, struct error *err)
{
    /* A page's many requests arrive together, and the first through the gate serves the rest. */
    if (cache_get(&cache, arena, id, TRUSTED_MS, ret))
        return 0;
    struct cache_moment asked_at = cache_now(&cache);
    int r = tunnel_load(arena, id, ret, err);
    if (r == 0)
        cache_put(&cache, id, ret, asked_at);
    else if (r == -ENOENT)
        cache_remove(&cache, id);
    return r;
}

static int load_in_turn(struct arena *arena, const char *id, struct tunnel *ret, struct error *err)
{
    struct gate *gate = cache_has(&cache, id) ? &known_gate : &stranger_gate;
    if (gate_enter(gate, deadline_in(GATE_PATIENCE_MS)) < 0)
        return error_api(err, ERROR_UNAVAILABLE, "too many tunnels are being looked up; try again");
    int r = load(arena, id, ret, err);
    gate_leave(gate);
    return r;
}

const char *tunnel_split_label(const char *label, int64_t *ret_port)
{
    char *rest;
    long port = strtol(label, &rest, 10);
    if (*label < '1' || *label > '9' || *rest != '-' || port > UINT16_MAX)
        return NULL;
    *ret_port = port;
    return rest + 1;
}

/* Whoever opens all ports means the workload's. Ours trust their callers to be in the sandbox. */
static bool is_our_port(int64_t port)
{
    return port == POD_AGENT_PORT || port == POD_METRICS_PORT || port == EGRESS_PORT ||
           port == BRIDGE_PORT;
}

int tunnel_lookup(struct arena *arena, const char *label, struct tunnel *ret, struct error *err)
{
    int64_t port = TUNNEL_ALL_PORTS;
    const char *id = tunnel_split_label(label, &port) ?: label;
    bool is_of_one_port = after_prefix(id, TUNNEL_ID_PREFIX) && strlen(id) == ID_SIZE - 1;
    if (is_of_one_port != (id == label) || !crypto_could_be_id(id))
        return tunnel_refuse_unknown(label, err);
    if (is_our_port(port))
        return error_api(err, ERROR_TUNNEL_NOT_FOUND,
                         "port %d is Emberpod's own, and has no host name; serve on another",
                         (int)port);

    int r = cache_get(&cache, arena, id, TRUSTED_MS, ret) ? 0 : load_in_turn(arena, id, ret, err);
    if (r < 0 && r != -ENOENT && !cache_get(&cache, arena, id, CACHE_ANY_AGE, ret))
        return r;
    if (r == -ENOENT || ret->expires_at <= clock_unix_ms())
        return tunnel_refuse_unknown(label, err);
    if (ret->port == TUNNEL_ALL_PORTS)
        ret->port = port;
    return 0;
}

void tunnel_remember(const struct tunnel *tunnel)
{
    cache_put(&cache, tunnel->id, tunnel, cache_now(&cache));
}

void tunnel_forget(const char *id)
{
    /* A load that is in flight may have read it before its end. */
    cache_doubt(&cache, id);
    cache_remove(&cache, id);
}

void tunnel_append_known(struct buffer *editions)
{
    cleanup_arena struct arena arena = {0};
    struct tunnel tunnel;
    map_for_each(entry, &cache.entries)
        if (cache_get(&cache, &arena, entry->key, CACHE_ANY_AGE, &tunnel))
            tunnel_append_edition(editions, &tunnel);
}

int tunnel_refuse_unknown(const char *id, struct error *err)
{
    return error_api(err, ERROR_TUNNEL_NOT_FOUND,
                     "there is no tunnel \"%.64s\"; it may have expired or been deleted, or its "
                     "sandbox may have ended",
                     id);
}
