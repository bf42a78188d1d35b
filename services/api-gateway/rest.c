#include "rest.h"

#include <strings.h>

#include "common/text.h"

#include "input.h"
#include "openapi.h"
#include "routes.h"
#include "sse.h"

struct rest_call {
    struct call call;
    struct http_exchange *exchange;
};

static struct http_exchange *exchange_of(struct call *call)
{
    return container_of(call, struct rest_call, call)->exchange;
}

static const char *credential_of(const struct http_exchange *exchange)
{
    const char *authorization = http_header(exchange, "authorization") ?: "";
    size_t size = strcspn(authorization, " \t");
    if (size == strlen("ApiKey") && authorization[size] &&
        (strncasecmp(authorization, "ApiKey", size) == 0 ||
         strncasecmp(authorization, "Bearer", size) == 0))
        return text_trim(slice_of(authorization + size)).data;
    return http_header(exchange, "x-api-key");
}

static int read_input(struct call *call, int64_t limit, struct field_source *ret, struct error *err)
{
    exchange_of(call)->budget_holder = call->caller.actor.org_id;
    return input_read(exchange_of(call), limit, ret, err);
}

static int open_stream(struct call *call, const char *execution_id)
{
    http_add_header(exchange_of(call), "x-execution-id", execution_id);
    sse_start(exchange_of(call));
    return 0;
}

static int emit(struct call *call, const char *id, const cJSON *event)
{
    return sse_send(exchange_of(call), id, event);
}

static int keep_alive(struct call *call)
{
    return sse_keep_alive(exchange_of(call));
}

static const struct call_stream event_stream = {open_stream, emit, keep_alive};

static void reply(struct http_exchange *exchange, const struct route *route,
                  const struct call *call)
{
    if (!call->replayed_result) {
        http_reply_json(exchange, route->status, call->result);
        return;
    }
    exchange->status = route->status;
    http_add_header(exchange, "idempotent-replayed", "true");
    http_send(exchange, "application/json", slice_of(call->replayed_result));
}

static void refuse(struct http_exchange *exchange, const struct error *err)
{
    if (err->kind && err->kind->status == 401)
        http_add_header(exchange, "www-authenticate", "ApiKey, Bearer");
    http_reply_error(exchange, err);
}

void rest_handle(struct http_exchange *exchange)
{
    if (openapi_answer(exchange))
        return;

    /* In server-sent events, an empty id means that none has been seen. */
    const char *last_event_id = http_header(exchange, "last-event-id");
    struct rest_call rest = {
        .exchange = exchange,
        .call =
            {
                .arena = &exchange->arena,
                .credential = credential_of(exchange),
                .idempotency_key = http_header(exchange, "idempotency-key"),
                .resume_execution_id = http_header(exchange, "x-execution-id"),
                .resume_after = last_event_id && *last_event_id ? last_event_id : NULL,
                .read_input = read_input,
                .stream = &event_stream,
            },
    };
    const struct route *route = NULL;
    struct error err;
    int r = routes_find(exchange, &route, &rest.call.sandbox_id, &err);
    if (r == 0) {
        exchange->route = route->name;
        rest.call.operation = route->operation;
        r = operation_dispatch(&rest.call, &err);
    }

    if (r == -ECANCELED)
        return;
    if (exchange->out.is_started)
        sse_finish(exchange, r < 0 ? &err : NULL);
    else if (r != 0)
        refuse(exchange, &err);
    else
        reply(exchange, route, &rest.call);
}
