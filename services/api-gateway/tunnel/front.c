#include "front.h"

#include "common/log.h"
#include "ops/tunnel/lookup.h"
#include "ops/tunnel/settings.h"
#include "ops/tunnel/visit.h"

#include "relay.h"
#include "token.h"

struct visitor {
    struct http_exchange *exchange;
    struct relay_target target;
    int result;
    struct error err;
};

static void relay(void *argument)
{
    struct visitor *visitor = argument;
    visitor->result = relay_exchange(visitor->exchange, &visitor->target, &visitor->err);
}

static int serve(struct http_exchange *exchange, const char *id, bool is_admitted,
                 struct error *err)
{
    struct tunnel tunnel;
    int r = tunnel_lookup(&exchange->arena, id, &tunnel, err);
    if (r < 0)
        return r;
    const char *origin = tunnel_origin(&exchange->arena, id);
    r = token_admit(exchange, origin, is_admitted ? NULL : tunnel.token_hash, err);
    if (r < 0 || exchange->out.is_started)
        return r;

    exchange->is_relaying = true;
    exchange->budget_holder = tunnel.org_id;
    struct visitor visitor = {exchange, {tunnel.sandbox_id, tunnel.port, origin}};
    r = tunnel_visit(&tunnel, relay, &visitor, err);
    if (r < 0 || visitor.result == 0)
        return r;
    *err = visitor.err;
    return visitor.result == -ENOENT ? tunnel_refuse_unknown(id, err) : visitor.result;
}

static bool answer(struct http_exchange *exchange, bool is_admitted)
{
    const char *id = tunnel_label_of(&exchange->arena, exchange->host);
    if (!id)
        return false;

    struct error err;
    exchange->route = "tunnel";
    int r = serve(exchange, id, is_admitted, &err);
    if (r == 0 || r == -ECANCELED)
        return true;
    if (exchange->out.is_started) {
        log_debug("a tunnel's reply was cut off", LOG_ERROR(&err));
        return true;
    }
    http_add_header(exchange, "cache-control", "no-store");
    http_reply_error(exchange, &err);
    return true;
}

bool front_answer(struct http_exchange *exchange)
{
    return answer(exchange, false);
}

bool front_answer_admitted(struct http_exchange *exchange)
{
    return answer(exchange, true);
}
