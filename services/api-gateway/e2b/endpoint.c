#include "endpoint.h"

#include "common/log.h"
#include "common/race.h"
#include "common/text.h"
#include "ops/account/authenticate.h"
#include "ops/settings.h"
#include "ops/tunnel/lookup.h"
#include "ops/tunnel/settings.h"
#include "protocol/errors.h"

#include "../cors.h"
#include "../input.h"
#include "../routes.h"
#include "../tunnel/front.h"
#include "admit.h"
#include "connect.h"
#include "refusal.h"
#include "route_table.h"

#define ENVD_PORT 49983
#define INTERPRETER_PORT 49999
#define NO_CONTENT 204

static const struct {
    e2b_handler *admit;
    enum refusal_form refusal;
} styles[] = {
    [STYLE_CONTROL_PLANE] = {admit_by_key, REFUSE_AS_CONTROL_PLANE},
    [STYLE_HEALTH] = {admit_by_pass, REFUSE_AS_SANDBOX},
    [STYLE_FILES] = {admit_to_files, REFUSE_AS_SANDBOX},
    [STYLE_UNARY] = {admit_by_pass, REFUSE_AS_CONNECT},
    [STYLE_STREAM_OUT] = {admit_by_pass, REFUSE_AS_CONNECT},
    [STYLE_STREAM_IN] = {admit_by_pass, REFUSE_AS_CONNECT},
    [STYLE_EXECUTE] = {admit_by_pass, REFUSE_AS_TEXT},
    [STYLE_CONTEXTS] = {admit_by_either_pass, REFUSE_AS_TEXT},
};

static int read_only_message(struct e2b_request *request, struct error *err)
{
    struct connect_reader reader = {request->exchange};
    const cJSON *extra = NULL;
    int r = connect_receive(&reader, request->arena, &request->input.object, err)
                ?: connect_receive(&reader, request->arena, &extra, err);
    if (r == 0 && (!request->input.object || extra))
        return error_api(err, ERROR_VALIDATION, "the body must hold one message");
    return r;
}

static int read_input(struct e2b_request *request, enum e2b_style style, struct error *err)
{
    struct http_exchange *exchange = request->exchange;
    int r = styles[style].refusal == REFUSE_AS_CONNECT ? connect_check_head(exchange, err) : 0;
    if (r < 0 || style == STYLE_STREAM_IN)
        return r;
    if (style == STYLE_STREAM_OUT)
        return read_only_message(request, err);
    return style == STYLE_FILES
               ? input_read_query(exchange, &request->input, err)
               : input_read(exchange, false, ops_config.max_body_bytes, &request->input, err);
}

static void reply(struct e2b_request *request)
{
    if (request->status != NO_CONTENT) {
        http_reply_json(request->exchange, request->status, request->reply);
        return;
    }
    request->exchange->status = NO_CONTENT;
    http_send(request->exchange, NULL, slice_of(""));
}

static void serve(struct e2b_request *request, const struct e2b_route *route)
{
    struct http_exchange *exchange = request->exchange;
    exchange->route = route->name;
    request->status = route->status;
    request->reply = json_new_object(request->arena);
    bool is_stream = route->style == STYLE_STREAM_OUT || route->style == STYLE_STREAM_IN;

    struct error err;
    int r = styles[route->style].admit(request, &err) ?: read_input(request, route->style, &err);
    if (r == 0)
        r = is_stream ? connect_run_in_time(route->handle, request, &err)
                      : route->handle(request, &err);

    if (r == -ECANCELED)
        return;
    if (is_stream)
        connect_finish(exchange, r < 0 ? &err : NULL);
    else if (exchange->out.is_started && r < 0)
        log_warn("a reply was cut off", LOG_TEXT("route", exchange->route), LOG_ERROR(&err));
    else if (exchange->out.is_started)
        http_finish(exchange);
    else if (r < 0)
        refusal_send(exchange, styles[route->style].refusal, &err);
    else
        reply(request);
}

static void serve_sandbox(struct http_exchange *exchange, const char *sandbox_id, int64_t port)
{
    struct e2b_request request = {exchange, &exchange->arena, .sandbox_id = sandbox_id};
    const struct e2b_route *route = route_table_find_in_sandbox(&request);
    struct error err;
    if (port != ENVD_PORT && port != INTERPRETER_PORT) {
        error_describe(&err, &ERROR_FEATURE_DISABLED, 0,
                       "Emberpod does not support reaching a port by header: use its host name");
    } else if (!route) {
        error_describe(&err, &ERROR_ROUTE_NOT_FOUND, 0, "a sandbox has no route %.20s %.200s",
                       exchange->method, exchange->path);
    } else {
        serve(&request, route);
        return;
    }
    refusal_send(exchange, REFUSE_AS_SANDBOX, &err);
}

/* The sandbox's server must not see a pass. */
static void drop_traffic_pass(struct http_message *in)
{
    size_t kept = 0;
    for (size_t i = 0; i < in->header_count; i++)
        if (!streq(in->headers[i].name, E2B_TRAFFIC_HEADER))
            in->headers[kept++] = in->headers[i];
    in->header_count = kept;
}

struct admitted_visit {
    struct http_exchange *exchange;
    const struct ticket_grant *grant;
    struct race race;
};

static void visit_port(void *argument)
{
    struct admitted_visit *visit = argument;
    front_answer_admitted(visit->exchange);
    race_end(&visit->race, 0, NULL);
}

static void review_pass(void *argument)
{
    struct admitted_visit *visit = argument;
    struct error err;
    while (task_sleep(AUTHENTICATE_AGAIN_MS) == 0)
        if (admit_to_ports_again(visit->grant, &err) < 0)
            race_end(&visit->race, ERROR_REFUSED, &err);
}

/* A WebSocket may last for days, and ends with the key and the role that let it in. */
static void visit_while_allowed(struct http_exchange *exchange, const struct ticket_grant *grant)
{
    struct admitted_visit visit = {exchange, grant};
    struct error err;
    int r = race_run(&visit.race, (task_function *[]){visit_port, review_pass, NULL}, &visit, &err);
    if (r == ERROR_REFUSED && !exchange->out.is_started)
        http_reply_error(exchange, &err);
}

bool e2b_answer_host(struct http_exchange *exchange)
{
    const char *label = tunnel_label_of(&exchange->arena, exchange->host);
    int64_t port = 0;
    const char *sandbox_id = label ? tunnel_split_label(label, &port) : NULL;
    if (!sandbox_id)
        return false;
    if (port == ENVD_PORT || port == INTERPRETER_PORT) {
        if (!cors_answer(exchange))
            serve_sandbox(exchange, sandbox_id, port);
        return true;
    }
    const struct ticket_grant *grant = admit_to_ports(exchange, sandbox_id);
    drop_traffic_pass(&exchange->in);
    if (grant)
        visit_while_allowed(exchange, grant);
    return grant;
}

static bool is_from_sdk(const struct http_exchange *exchange)
{
    return http_header_has(exchange, "publisher", "e2b") ||
           after_prefix(http_header(exchange, "x-api-key") ?: "", E2B_KEY_PREFIX);
}

/* Not as a 404, which the SDKs would take to mean that the thing asked for does not exist. */
static void refuse_unserved(struct http_exchange *exchange)
{
    static const struct e2b_gap gaps[] = {
        {"/templates", "E2B's template builder: define templates at /api/v1/templates"},
        {"/volume", "volumes: use snapshots, or /api/v1/artifacts"},
        {"/secrets", "E2B's secrets: define them at /api/v1/secrets"},
        {"/paused-retention", "a retention for each sandbox: PAUSED_RETENTION_SECONDS is for all"},
        {"", "this route of E2B"},
    };
    const struct e2b_gap *gap = gaps;
    while (!strstr(exchange->path, gap->field))
        gap++;
    struct error err;
    error_describe(&err, &ERROR_FEATURE_DISABLED, 0, "Emberpod does not support %s (%.20s %.200s)",
                   gap->advice, exchange->method, exchange->path);
    refusal_send(exchange, REFUSE_AS_CONTROL_PLANE, &err);
}

bool e2b_answer(struct http_exchange *exchange)
{
    if (routes_path_within_api(exchange->path))
        return false;
    const char *sandbox_id = http_header(exchange, "e2b-sandbox-id");
    if (sandbox_id ||
        (http_has_path(exchange, "/files") && strstr(exchange->query, "signature="))) {
        const char *named = http_header(exchange, "e2b-sandbox-port");
        int64_t port = ENVD_PORT;
        serve_sandbox(exchange, sandbox_id, !named || text_to_int(named, &port) ? port : 0);
        return true;
    }

    struct e2b_request request = {exchange, &exchange->arena};
    const struct e2b_route *route = route_table_find_control(&request);
    if (route)
        serve(&request, route);
    else if (is_from_sdk(exchange))
        refuse_unserved(exchange);
    return route || is_from_sdk(exchange);
}
