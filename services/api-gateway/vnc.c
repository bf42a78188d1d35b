/* The upgrade waits until the desktop is there, so every refusal is plain HTTP. */
#include "vnc.h"

#include "common/race.h"
#include "common/service.h"
#include "ops/account/access.h"
#include "ops/account/authenticate.h"
#include "ops/desktop/operations.h"

#include "client.h"
#include "input.h"
#include "routes.h"
#include "ws/handshake.h"

#define LARGEST_PIECE (128 * KiB)

struct vnc {
    struct call call;
    struct http_exchange *exchange;
    struct websocket *socket; /* NULL until the upgrade */
    struct budgeted_buffer *message;
    struct race race;
    bool is_draining;
};

static const struct field query_fields[] = {{"view_only", FIELD_BOOL}, {0}};

static struct vnc *vnc_of(struct call *call)
{
    return container_of(call, struct vnc, call);
}

static int read_input(struct call *call, int64_t limit, struct field_source *ret, struct error *err)
{
    *ret = (struct field_source){json_new_object(call->arena)};
    return 0;
}

static int read_body(struct call *call, struct slice *ret, struct error *err)
{
    struct vnc *vnc = vnc_of(call);
    struct buffer *bytes = &vnc->message->bytes;
    while (bytes->size == 0) {
        budget_release(vnc->message);
        if (websocket_receive(vnc->socket, vnc->message) < 0)
            return error_set(err, -ECANCELED, "read from a VNC client");
    }
    *ret = (struct slice){buffer_slice(bytes).data, MIN(bytes->size, LARGEST_PIECE)};
    buffer_consume(bytes, ret->size);
    return 0;
}

static int open_bytes(struct call *call, const struct bytes_head *head)
{
    struct vnc *vnc = vnc_of(call);
    /* Older noVNC asks for it, and a browser then insists. */
    if (http_header_has(vnc->exchange, "sec-websocket-protocol", "binary"))
        http_add_header(vnc->exchange, "sec-websocket-protocol", "binary");
    vnc->message = budget_new_buffer(call->arena, call->caller.actor.org_id);
    vnc->socket = ws_accept(vnc->exchange, true);
    return 0;
}

static int write_bytes(struct call *call, struct slice bytes)
{
    /* VNC has no use for a connection that is half closed. */
    return bytes.size ? websocket_send(vnc_of(call)->socket, &bytes, 1) : -EPIPE;
}

static const struct call_stream socket_stream = {.open_bytes = open_bytes,
                                                 .write_bytes = write_bytes};

static void relay(void *argument)
{
    struct vnc *vnc = argument;
    struct error err;
    race_end(&vnc->race, operation_dispatch(&vnc->call, &err), &err);
}

static int check_key(const struct call *call, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct api_key now;
    struct claimant claimant = {call->credential, call->grant, .is_again = true};
    int r = authenticate_claimant(&arena, claimant, &now, err);
    if (r == 0 && call->caller.user_role && call_is_by_admin(call))
        r = authenticate_refuse_if_demoted(&now, err);
    return r ?: access_check_scope(&now, call->operation->scope, err);
}

/* The dispatcher watches the caller's role, and this its key. */
static void watch(void *argument)
{
    struct vnc *vnc = argument;
    struct error err;
    int r;
    while ((r = service_await_drain(deadline_in(AUTHENTICATE_AGAIN_MS), &(deadline_t){0})) ==
           -ETIMEDOUT)
        if (check_key(&vnc->call, &err) < 0) {
            race_end(&vnc->race, ERROR_REFUSED, &err);
            return;
        }
    if (r < 0)
        return;
    vnc->is_draining = true;
    r = error_api(&err, ERROR_UNAVAILABLE, "this gateway is stopping; connect again");
    race_end(&vnc->race, r, &err);
}

static int serve(struct vnc *vnc, struct error *err)
{
    struct http_exchange *exchange = vnc->exchange;
    struct ws_connection client = {.client_address = client_address_of(exchange)};
    struct field_source query = {0};
    bool is_view_only = false;
    int r = input_read(exchange, true, 0, &query, err)
                ?: fields_read(query_fields, query, &exchange->arena, &is_view_only, err);
    if (r < 0 || (r = ws_admit(exchange, &client, err)) < 0)
        return r;

    vnc->call.operation = is_view_only ? &op_desktop_vnc_view : &op_desktop_vnc;
    vnc->call.credential = client.credential;
    vnc->call.grant = client.grant;
    vnc->call.client_address = client.client_address;
    return race_run(&vnc->race, (task_function *[]){relay, watch, NULL}, vnc, err);
}

static void say_goodbye(const struct vnc *vnc, int r, const struct error *err)
{
    if (r == 0 || r == -ECANCELED)
        websocket_close(vnc->socket, WEBSOCKET_NORMAL, "");
    else if (vnc->is_draining)
        websocket_close(vnc->socket, WEBSOCKET_RESTART, err->message);
    else if (err->kind)
        websocket_close(vnc->socket,
                        err->kind->status < 500 ? WEBSOCKET_POLICY : WEBSOCKET_TRY_LATER,
                        err->message);
    else
        websocket_close(vnc->socket, WEBSOCKET_TRY_LATER, "the connection to the sandbox was lost");
}

/* NULL for any other path. */
static const char *sandbox_id_of(struct http_exchange *exchange)
{
    const char *id = after_prefix(routes_path_within_api(exchange->path) ?: "", "/sandbox/");
    size_t size = id ? strcspn(id, "/") : 0;
    if (size == 0 || (!streq(id + size, "/vnc") && !streq(id + size, "/vnc/")))
        return NULL;
    return arena_copy(&exchange->arena, (struct slice){id, size});
}

bool vnc_answer(struct http_exchange *exchange)
{
    const char *sandbox_id = sandbox_id_of(exchange);
    if (!sandbox_id)
        return false;
    exchange->route = VNC_ROUTE;

    struct vnc vnc = {
        .call = {.arena = &exchange->arena,
                 .sandbox_id = sandbox_id,
                 .read_input = read_input,
                 .read_body = read_body,
                 .body_size = -1,
                 .stream = &socket_stream},
        .exchange = exchange,
    };
    struct error err;
    int r = serve(&vnc, &err);
    if (vnc.socket) {
        say_goodbye(&vnc, r, &err);
        websocket_free(vnc.socket);
    } else if (r != -ECANCELED) {
        ws_refuse(exchange, &err);
    }
    return true;
}
