#include "rest.h"

#include "ops/account/operations.h"
#include "protocol/errors.h"

#include "attachment.h"
#include "client.h"
#include "input.h"
#include "mcp/endpoint.h"
#include "openapi.h"
#include "recheck.h"
#include "routes.h"
#include "sse.h"
#include "sso.h"
#include "stripe.h"
#include "vnc.h"
#include "ws/handshake.h"

#define ACCEPTED 202

struct rest_call {
    struct call call;
    struct http_exchange *exchange;
    bool is_sending_bytes;
};

static struct http_exchange *exchange_of(struct call *call)
{
    return container_of(call, struct rest_call, call)->exchange;
}

static int read_input(struct call *call, int64_t limit, struct field_source *ret, struct error *err)
{
    exchange_of(call)->budget_holder = call->caller.actor.org_id;
    return input_read(exchange_of(call), call->operation->takes_body, limit, ret, err);
}

static int read_body(struct call *call, struct slice *ret, struct error *err)
{
    return http_read_piece(exchange_of(call), ret, err);
}

/* A HEAD request has all that it wants once a stream's head is sent. */
static int stop_if_head(struct http_exchange *exchange)
{
    if (!streq(exchange->method, "HEAD"))
        return 0;
    http_finish(exchange);
    return -ECANCELED;
}

static int open_stream(struct call *call, const char *execution_id)
{
    if (execution_id)
        http_add_header(exchange_of(call), "x-execution-id", execution_id);
    exchange_of(call)->is_relaying = true;
    sse_start(exchange_of(call));
    return stop_if_head(exchange_of(call));
}

static int emit(struct call *call, const char *id, const cJSON *event)
{
    return sse_send(exchange_of(call), id, event);
}

static int keep_alive(struct call *call)
{
    return sse_keep_alive(exchange_of(call));
}

static int open_bytes(struct call *call, const struct bytes_head *head)
{
    container_of(call, struct rest_call, call)->is_sending_bytes = true;
    attachment_start(exchange_of(call), head);
    return stop_if_head(exchange_of(call));
}

static int write_bytes(struct call *call, struct slice bytes)
{
    http_queue(exchange_of(call), bytes);
    return http_drain(exchange_of(call));
}

static const struct call_stream reply_stream = {open_stream, emit, keep_alive, open_bytes,
                                                write_bytes};

static void reply(struct http_exchange *exchange, const struct route *route,
                  const struct call *call)
{
    int status = call_was_queued(call) ? ACCEPTED : route->status;
    if (!call->replayed_result) {
        http_reply_json(exchange, status, call->result);
        return;
    }
    exchange->status = status;
    http_add_header(exchange, "idempotent-replayed", "true");
    http_send(exchange, "application/json", slice_of(call->replayed_result));
}

static void refuse(struct http_exchange *exchange, const struct error *err)
{
    if (err->kind == &ERROR_RANGE_NOT_SATISFIABLE)
        attachment_refuse_range(exchange, err);
    if (err->kind && err->kind->status == 401)
        http_add_header(exchange, "www-authenticate", "ApiKey, Bearer");
    http_reply_error(exchange, err);
}

static void answer(struct http_exchange *exchange)
{
    if (openapi_answer(exchange) || websocket_answer(exchange) || vnc_answer(exchange) ||
        sso_answer(exchange) || mcp_endpoint_answer(exchange) || stripe_answer(exchange))
        return;

    /* In server-sent events, an empty id means that none has been seen. */
    const char *last_event_id = http_header(exchange, "last-event-id");
    struct rest_call rest = {
        .exchange = exchange,
        .call =
            {
                .arena = &exchange->arena,
                .credential = input_credential(exchange),
                .origin = input_origin(exchange),
                .client_address = client_address_of(exchange),
                .can_answer_queued = true,
                .idempotency_key = http_header(exchange, "idempotency-key"),
                .resume_execution_id = http_header(exchange, "x-execution-id"),
                .resume_after = last_event_id && *last_event_id ? last_event_id : NULL,
                .range = http_header(exchange, "range"),
                .if_range = http_header(exchange, "if-range"),
                .wants_head_only = streq(exchange->method, "HEAD"),
                .read_input = read_input,
                .read_body = read_body,
                .body_size = exchange->in.length,
                .stream = &reply_stream,
            },
    };
    const struct route *route = NULL;
    struct error err;
    int r = routes_find(exchange, &route, &rest.call, &err);
    if (r == 0) {
        exchange->route = route->name;
        r = recheck_dispatch(&rest.call, &err);
    }

    if (r == -ECANCELED)
        return;
    if (rest.is_sending_bytes)
        attachment_finish(exchange, r < 0 ? &err : NULL);
    else if (exchange->out.is_started)
        sse_finish(exchange, r < 0 ? &err : NULL);
    else if (r != 0)
        refuse(exchange, &err);
    else
        reply(exchange, route, &rest.call);
}

/* The path is logged, and people put a key or an invitation's token where its id belongs. */
static void hide_secret_in_path(struct http_exchange *exchange)
{
    const char *path = exchange->path;
    const char *found =
        strstr(path, "/" API_KEY_PREFIX) ?: strstr(path, "/invitations/" INVITATION_PREFIX);
    if (found)
        exchange->path =
            arena_printf(&exchange->arena, "%.*s...", (int)(strchr(found, '-') + 1 - path), path);
}

void rest_handle(struct http_exchange *exchange)
{
    answer(exchange);
    hide_secret_in_path(exchange);
}
