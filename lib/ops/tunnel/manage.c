/* The operations that make, list and delete a sandbox's tunnels. */
#include <inttypes.h>

#include "ops/account/authenticate.h"
#include "ops/operation.h"
#include "ops/tunnel/lookup.h"
#include "ops/tunnel/settings.h"
#include "ops/tunnel/visit.h"
#include "protocol/errors.h"

#define DEFAULT_LIFETIME_SECONDS 3600
#define LONGEST_LIFETIME_SECONDS 604800
/* Longer than any sandbox lasts. */
#define ALL_PORTS_LIFETIME_SECONDS (100 * INT64_C(365) * 86400)
/* A prefix of three letters and 160 random bits. */
#define TOKEN_SIZE 36

struct create_request {
    int64_t port;
    bool has_all_ports;
    bool is_public;
    int64_t expires_in;
};

static const struct field create_fields[] = {
    {"port", FIELD_INT, offsetof(struct create_request, port), .min = 1, .max = UINT16_MAX},
    {"all_ports", FIELD_BOOL, offsetof(struct create_request, has_all_ports)},
    {"public", FIELD_BOOL, offsetof(struct create_request, is_public)},
    {"expires_in", FIELD_INT, offsetof(struct create_request, expires_in), .min = 1,
     .max = LONGEST_LIFETIME_SECONDS},
    {0},
};

static int refuse_if_off(struct error *err)
{
    if (tunnel_config.domain)
        return 0;
    return error_api(err, ERROR_FEATURE_DISABLED,
                     "tunnels are off; the operator turns them on by setting TUNNEL_BASE_URL to a "
                     "wildcard domain, such as https://*.example.dev");
}

/* `token` is NULL unless it has just been made. */
static void describe(struct arena *arena, const struct tunnel *tunnel, const char *token,
                     cJSON *out)
{
    bool has_all_ports = tunnel->port == TUNNEL_ALL_PORTS;
    const char *label = has_all_ports ? arena_printf(arena, "{port}-%s", tunnel->id) : tunnel->id;
    json_add_text(out, "id", tunnel->id);
    json_add_text(out, "sandbox_id", tunnel->sandbox_id);
    json_add_text(out, "url",
                  arena_printf(arena, "%s/%s%s", tunnel_origin(arena, label),
                               token ? "?" TUNNEL_TOKEN_PARAMETER "=" : "", token ?: ""));
    json_add_text(out, "token", token);
    json_add_int(out, "port", tunnel->port);
    if (has_all_ports)
        json_add_bool(out, "all_ports", true);
    json_add_bool(out, "public", !tunnel->token_hash);
    json_add_time(out, "created_at", tunnel->created_at);
    json_add_time(out, "expires_at", tunnel->expires_at);
}

static int commit(struct call *call, const struct tunnel *tunnel, struct error *err)
{
    call->event_details = json_new_object(call->arena);
    json_add_text(call->event_details, "tunnel_id", tunnel->id);
    json_add_int(call->event_details, "port", tunnel->port);
    json_add_bool(call->event_details, "public", !tunnel->token_hash);
    json_add_time(call->event_details, "expires_at", tunnel->expires_at);

    int64_t limit = tunnel_config.most_per_sandbox;
    struct journal journal = call_journal(call);
    int r = tunnel_insert(tunnel, limit, &journal, err);
    if (r != -EDQUOT)
        return r;
    r = error_api(err, ERROR_CONCURRENT_LIMIT_EXCEEDED,
                  "a sandbox may have %" PRId64
                  " tunnels at once (MAX_TUNNELS_PER_SANDBOX); delete one first",
                  limit);
    error_details(err, "{\"limit\":%" PRId64 "}", limit);
    return r;
}

static int create(struct call *call, struct error *err)
{
    const struct create_request *request = call->request;
    int r = refuse_if_off(err);
    if (r < 0)
        return r;
    if (request->has_all_ports == (request->port != 0))
        return error_field(err, "port", "either port or all_ports is required, not both");

    int64_t usual_seconds =
        request->has_all_ports ? ALL_PORTS_LIFETIME_SECONDS : DEFAULT_LIFETIME_SECONDS;
    char id[ID_SIZE];
    char secret[TOKEN_SIZE];
    char hash[SHA256_HEX_SIZE];
    const char *token = request->is_public ? NULL : crypto_random_id("tok", secret, sizeof secret);
    int64_t now = clock_unix_ms();
    const struct tunnel tunnel = {
        .id = request->has_all_ports ? call->sandbox->id
                                     : crypto_random_id(TUNNEL_ID_PREFIX, id, sizeof id),
        .sandbox_id = call->sandbox->id,
        .org_id = call->sandbox->org_id,
        .port = request->port,
        .token_hash = token ? api_key_hash(token, hash) : NULL,
        .created_at = now,
        .expires_at = now + (request->expires_in ?: usual_seconds) * 1000,
    };
    if ((r = commit(call, &tunnel, err)) < 0)
        return r;
    /* Whoever came through the one that this replaces must show its new token. */
    if (request->has_all_ports)
        tunnel_end_visits(tunnel.id);
    tunnel_remember(&tunnel);
    describe(call->arena, &tunnel, token, call->result);
    return 0;
}

/* It is not replayable, because a reply that is kept for replaying would hold the token. */
const struct operation op_tunnel_create = {
    .name = "tunnel.create",
    .run = create,
    .fields = create_fields,
    .request_size = sizeof(struct create_request),
    .scope = SCOPE_EXECUTE,
    .role = ROLE_OPERATOR,
    .audit = "tunnel.create",
    .needs_agent = true,
};

static int list(struct call *call, struct error *err)
{
    struct tunnel_list tunnels = {0};
    int r = tunnel_config.domain ? tunnel_list(call->arena, call->sandbox->id, &tunnels, err) : 0;
    cJSON *items = json_add_array(call->result, "tunnels");
    for (size_t i = 0; r == 0 && i < tunnels.count; i++)
        describe(call->arena, &tunnels.items[i], NULL, json_append_object(items));
    return r;
}

const struct operation op_tunnel_list = {
    .name = "tunnel.list",
    .run = list,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
};

static int delete_one(struct call *call, struct error *err)
{
    const char *id = call->item_id;
    if (!crypto_could_be_id(id))
        return tunnel_refuse_unknown(id, err);

    call->event_details = json_new_object(call->arena);
    json_add_text(call->event_details, "tunnel_id", id);
    struct journal journal = call_journal(call);
    int r = tunnel_delete(id, call->sandbox->id, &journal, err);
    if (r < 0)
        return r == -ENOENT ? tunnel_refuse_unknown(id, err) : r;

    tunnel_end_visits(id);
    json_add_bool(call->result, "success", true);
    json_add_text(call->result, "id", id);
    return 0;
}

const struct operation op_tunnel_delete = {
    .name = "tunnel.delete",
    .run = delete_one,
    .scope = SCOPE_EXECUTE,
    .role = ROLE_OPERATOR,
    .audit = "tunnel.delete",
};
