/* A session's id only tells one client's request ids from another's, so none is stored. */
#include "endpoint.h"

#include "common/crypto.h"
#include "common/http_server.h"
#include "common/metrics.h"
#include "common/service.h"

#include "../client.h"
#include "../cors.h"
#include "../input.h"
#include "../recheck.h"
#include "../routes.h"
#include "../sse.h"
#include "cancel.h"
#include "reply.h"
#include "server.h"

static const struct route own_route = {"POST /mcp", &op_mcp_serve};
static const struct route relay_route = {"POST /sandbox/{id}/mcp/servers/{server_name}/mcp",
                                         &op_mcp_relay};
static const struct route listen_route = {"GET /sandbox/{id}/mcp/servers/{server_name}/mcp",
                                          &op_mcp_listen};

/* Not ERROR_PAYLOAD_TOO_LARGE itself, for which the dispatcher would blame MAX_BODY_BYTES. */
static const struct error_kind MESSAGE_TOO_LARGE = {413, "PAYLOAD_TOO_LARGE"};

struct endpoint {
    struct mcp_call client;
    struct http_exchange *exchange;
    struct mcp_reply reply;
    struct mcp_cancellable cancellable;
    struct task_group drain_watch;
    int refusal_code;
};

METRICS_AT_START(declare_mcp_routes)
{
    http_server_declare_route(own_route.name);
    http_server_declare_route(relay_route.name);
    http_server_declare_route(listen_route.name);
}

static struct endpoint *endpoint_of(struct call *call)
{
    return container_of(call, struct endpoint, client.call);
}

static int send_message(struct mcp_call *client, const struct mcp_message *message,
                        struct error *err)
{
    return mcp_reply_send(&endpoint_of(&client->call)->reply, message, err);
}

/* Answers with a JSON-RPC error, after which the operation does not run. */
static int turn_away(struct endpoint *endpoint, struct slice error, struct error *err)
{
    struct slice id = endpoint->client.message.id;
    struct mcp_message answer = {id.data ? id : slice_of("null"), .error = error};
    return mcp_reply_send(&endpoint->reply, &answer, err)
               ?: error_text(err, -ECANCELED, "the message was turned away");
}

/* Proxies may have acted on a header, so it must say what the body says. */
static bool contradicts(struct endpoint *endpoint, const char *header, struct slice json)
{
    const char *given = http_header(endpoint->exchange, header);
    const char *meant = mcp_text(&endpoint->exchange->arena, json);
    return given && meant && !streq(given, meant);
}

static int check_version(struct endpoint *endpoint, struct error *err)
{
    struct arena *arena = &endpoint->exchange->arena;
    const struct mcp_message *message = &endpoint->client.message;
    struct slice in_body = mcp_member(mcp_member(message->params, "_meta"), MCP_VERSION_KEY);
    const char *version =
        mcp_text(arena, in_body) ?: http_header(endpoint->exchange, "mcp-protocol-version");
    if (!version || mcp_version_is_known(version))
        return 0;

    bool is_own = endpoint->client.call.operation == &op_mcp_serve;
    if (!is_own || !streq(version, MCP_STATELESS_VERSION)) {
        cJSON *data = json_new_object(arena);
        json_add(data, "supported", mcp_server_versions(is_own));
        json_add_bytes(data, "requested", slice_of(version));
        return turn_away(
            endpoint,
            mcp_error(arena, RPC_UNSUPPORTED_VERSION, "unsupported protocol version", data), err);
    }
    endpoint->reply.is_stateless = endpoint->client.is_stateless = true;
    if (contradicts(endpoint, "mcp-protocol-version", in_body) ||
        contradicts(endpoint, "mcp-method", message->method) ||
        contradicts(endpoint, "mcp-name", mcp_member(message->params, "name")))
        return turn_away(
            endpoint,
            mcp_error(arena, RPC_HEADER_MISMATCH,
                      "Mcp-Protocol-Version, Mcp-Method or Mcp-Name contradicts the body", NULL),
            err);
    return 0;
}

static const char *key_of(struct endpoint *endpoint, struct slice request_id)
{
    struct call *call = &endpoint->client.call;
    const char *parts[] = {call->caller.actor.user_id, endpoint->client.session_id,
                           arena_copy(call->arena, request_id)};
    return call_digest(call, parts, ARRAY_SIZE(parts));
}

static int read_body(struct endpoint *endpoint, int64_t limit, struct error *err)
{
    struct http_exchange *exchange = endpoint->exchange;
    exchange->budget_holder = endpoint->client.call.caller.actor.org_id;
    struct slice body;
    int r = http_read_all(exchange, MIN(limit, MCP_LARGEST_MESSAGE), &body, err);
    if (r < 0 && err->kind == &ERROR_PAYLOAD_TOO_LARGE && limit > MCP_LARGEST_MESSAGE)
        return error_api(err, MESSAGE_TOO_LARGE, "an MCP message may have at most 16 MiB");
    if (r < 0 || (r = mcp_message_read(body, &endpoint->client.message, err)) == 0)
        return r;
    endpoint->refusal_code = r == -EBADMSG ? RPC_PARSE_ERROR : RPC_INVALID_REQUEST;
    return error_api(err, ERROR_VALIDATION, "%s", arena_strdup(&exchange->arena, err->message));
}

static void prepare_for_request(struct endpoint *endpoint)
{
    struct http_exchange *exchange = endpoint->exchange;
    const struct mcp_message *request = &endpoint->client.message;
    if (mcp_message_has_method(request, "initialize"))
        http_add_header(exchange, "mcp-session-id",
                        crypto_random_id("mcp", arena_alloc(&exchange->arena, ID_SIZE), ID_SIZE));
    if (endpoint->client.session_id)
        mcp_cancel_offer(&endpoint->cancellable, key_of(endpoint, request->id));

    /* A server in a sandbox reports its own progress. */
    struct slice token = mcp_member(mcp_member(request->params, "_meta"), "progressToken");
    if (endpoint->client.call.operation == &op_mcp_serve && token.size < KiB)
        endpoint->reply.progress_token = token;
    mcp_reply_keep_alive(&endpoint->reply);
}

/* The operation's fields are those of the query. */
static int read_input(struct call *call, int64_t limit, struct field_source *ret, struct error *err)
{
    struct endpoint *endpoint = endpoint_of(call);
    int r = input_read_query(endpoint->exchange, ret, err);
    if (r == 0 && call->operation != &op_mcp_listen)
        r = read_body(endpoint, limit, err);
    if (r < 0 || (r = check_version(endpoint, err)) < 0)
        return r;
    if (mcp_message_is_request(&endpoint->client.message))
        prepare_for_request(endpoint);
    return 0;
}

static void cancel_on_drain(void *task)
{
    if (service_await_drain(NO_DEADLINE, &(deadline_t){0}) == 0)
        task_cancel(task);
}

static int open_stream(struct call *call, const char *execution_id)
{
    struct endpoint *endpoint = endpoint_of(call);
    endpoint->exchange->is_relaying = true;
    sse_start(endpoint->exchange);
    int r = sse_keep_alive(endpoint->exchange);
    mcp_reply_keep_alive(&endpoint->reply);
    return r;
}

static void pass_on_cancellation(struct endpoint *endpoint)
{
    const struct mcp_message *message = &endpoint->client.message;
    if (!endpoint->client.session_id || !mcp_message_has_method(message, "notifications/cancelled"))
        return;
    struct slice id = mcp_member(message->params, "requestId");
    if (id.data)
        mcp_cancel(key_of(endpoint, id));
}

static const struct route *find_route(struct http_exchange *exchange, struct call *call)
{
    if (http_has_path(exchange, "/mcp") || routes_match(exchange, &own_route, call))
        return &own_route;
    if (!routes_match(exchange, &relay_route, call))
        return NULL;
    return streq(exchange->method, "GET") ? &listen_route : &relay_route;
}

static int check_method(struct http_exchange *exchange, const struct route *route,
                        struct error *err)
{
    if (route == &listen_route || streq(exchange->method, "POST"))
        return 0;
    const char *allowed = route == &own_route ? "POST" : "GET, POST";
    http_add_header(exchange, "allow", allowed);
    return error_api(err, ERROR_METHOD_NOT_ALLOWED,
                     "this is a Streamable HTTP endpoint of MCP, which takes %s, not %.20s",
                     allowed, exchange->method);
}

static int serve(struct endpoint *endpoint, const struct route *route, struct error *err)
{
    struct http_exchange *exchange = endpoint->exchange;
    int r = check_method(exchange, route, err) ?: cors_check_origin(exchange, err);
    if (r < 0)
        return r;
    exchange->route = route->name;

    struct call *call = &endpoint->client.call;
    call->operation = route->operation;
    call->arena = &exchange->arena;
    call->credential = input_credential(exchange);
    call->origin = input_origin(exchange);
    call->client_address = client_address_of(exchange);
    call->read_input = read_input;
    static const struct call_stream listening = {open_stream};
    call->stream = &listening;

    /* It would never end by itself, and its client connects again. */
    if (route == &listen_route)
        task_group_spawn(&endpoint->drain_watch, cancel_on_drain, task_current());
    r = recheck_dispatch(call, err);
    task_group_stop(&endpoint->drain_watch);
    mcp_cancel_withdraw(&endpoint->cancellable);
    if (r == 0)
        pass_on_cancellation(endpoint);
    return r;
}

bool mcp_endpoint_answer(struct http_exchange *exchange)
{
    struct endpoint endpoint = {.exchange = exchange, .refusal_code = RPC_REFUSED};
    const struct route *route = find_route(exchange, &endpoint.client.call);
    if (!route)
        return false;
    endpoint.reply = mcp_reply_new(exchange);
    endpoint.client.session_id = http_header(exchange, "mcp-session-id");
    endpoint.client.send = send_message;

    struct error err;
    int r = serve(&endpoint, route, &err);
    if (endpoint.cancellable.was_cancelled) {
        /* A cancelled request gets no answer, which only a stream can express. */
        task_uncancel();
        if (!exchange->out.is_started)
            sse_start(exchange);
    } else if (r < 0 && r != -ECANCELED && !exchange->out.is_complete) {
        mcp_reply_refuse(&endpoint.reply, endpoint.client.message.id, endpoint.refusal_code, &err);
    }
    mcp_reply_finish(&endpoint.reply);
    return true;
}
