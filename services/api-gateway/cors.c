/* Cookies are never allowed, so a page can act only with a key or a token that it holds. */
#include "cors.h"

#include "ops/account/origin.h"
#include "ops/settings.h"
#include "protocol/errors.h"

#define METHODS "GET, HEAD, POST, PUT, PATCH, DELETE"
#define EXPOSED_HEADERS                                                                            \
    "Accept-Ranges, Allow, Content-Disposition, Content-Range, ETag, Idempotent-Replayed, "        \
    "Location, Mcp-Session-Id, Retry-After, WWW-Authenticate, X-Execution-ID, X-Next-Token, "      \
    "X-Request-Id"
#define PREFLIGHT_LIFETIME_SECONDS "600"

/* Any header will do, since SDKs add their own, and one that we do not read does no harm. */
static void allow_request(struct http_exchange *exchange)
{
    const char *headers = http_header(exchange, "access-control-request-headers");
    if (headers)
        http_add_header(exchange, "access-control-allow-headers", headers);
    http_add_header(exchange, "vary", "Access-Control-Request-Headers");
    http_add_header(exchange, "access-control-allow-methods", METHODS);
    http_add_header(exchange, "access-control-max-age", PREFLIGHT_LIFETIME_SECONDS);
    exchange->status = 200;
    http_send(exchange, NULL, slice_of(""));
}

static void refuse_origin(struct http_exchange *exchange, const char *origin)
{
    struct error err;
    error_describe(&err, &ERROR_FORBIDDEN, 0,
                   "the origin \"%.200s\" is not in CORS_ORIGIN; the operator can add it there",
                   origin);
    http_reply_error(exchange, &err);
}

bool cors_answer(struct http_exchange *exchange)
{
    if (ops_config.allowed_origins)
        http_add_header(exchange, "vary", "Origin");
    const char *given = http_header(exchange, "origin");
    if (!given)
        return false;

    const char *origin = origin_normalize(&exchange->arena, given);
    bool is_allowed = origin && origin_is_allowed(origin);
    if (is_allowed) {
        http_add_header(exchange, "access-control-allow-origin", origin);
        http_add_header(exchange, "access-control-expose-headers", EXPOSED_HEADERS);
    }
    if (!streq(exchange->method, "OPTIONS") ||
        !http_header(exchange, "access-control-request-method"))
        return false;

    exchange->route = "preflight";
    if (is_allowed)
        allow_request(exchange);
    else
        refuse_origin(exchange, given);
    return true;
}

/* Clients outside browsers may give the server's own origin, and a proxy may have ended TLS. */
static bool is_our_own(struct http_exchange *exchange, const char *origin)
{
    const char *scheme = after_prefix(origin, "https:") ? "https" : "http";
    const char *ours = arena_printf(&exchange->arena, "%s://%s", scheme, exchange->host);
    return streq(origin, origin_normalize(&exchange->arena, ours) ?: "");
}

const char *cors_foreign_origin(struct http_exchange *exchange)
{
    const char *given = http_header(exchange, "origin");
    if (!given)
        return NULL;
    const char *origin = origin_normalize(&exchange->arena, given) ?: "";
    return *origin && (origin_is_allowed(origin) || is_our_own(exchange, origin)) ? NULL : origin;
}

int cors_check_origin(struct http_exchange *exchange, struct error *err)
{
    if (!cors_foreign_origin(exchange))
        return 0;
    return error_api(err, ERROR_FORBIDDEN, "the origin \"%.200s\" is not in CORS_ORIGIN",
                     http_header(exchange, "origin"));
}
