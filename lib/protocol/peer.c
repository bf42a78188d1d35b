#include "protocol/peer.h"

#include "common/log.h"
#include "common/text.h"
#include "protocol/errors.h"

#define TOKEN_HEADER "x-service-token"
#define LARGEST_REPLY MiB
#define MS_BETWEEN_WARNINGS 1000
#define RETRY_DELAY_MS 20

static const char *token;

const struct setting peer_settings[] = {
    {"SERVICE_TOKEN", SETTING_TEXT, &token, NULL,
     "The secret with which services call each other; 32 characters or more.", .min = 32},
    {0},
};

int peer_configure(struct peer *peer, const char *variable, struct error *err)
{
    int r = http_client_new(peer->url, HTTP_2, &peer->client, err);
    return r < 0 ? error_wrap(err, r, "%s", variable) : 0;
}

int peer_failed(const struct peer *peer, int r, struct error *err)
{
    static deadline_t next_warning;
    if (r == -ECANCELED)
        return error_set(err, r, "call the %s", peer->name);
    if (deadline_passed(next_warning)) {
        next_warning = deadline_in(MS_BETWEEN_WARNINGS);
        log_warn("a service is unavailable", LOG_TEXT("peer", peer->name),
                 LOG_TEXT("error", strerror(-r)));
    }
    error_describe(err, &ERROR_UNAVAILABLE, 0, "the %s is unavailable; try again", peer->name);
    return PEER_DOWN;
}

bool peer_await_retry(deadline_t *give_up_at, int64_t patience_ms)
{
    *give_up_at = MIN(*give_up_at, deadline_in(patience_ms));
    return !deadline_passed(*give_up_at) && task_sleep(RETRY_DELAY_MS) == 0;
}

int peer_request(struct peer *peer, const char *method, const char *path, deadline_t deadline,
                 struct http_exchange **ret, struct error *err)
{
    int r = http_request(peer->client, method, path, deadline, ret, err);
    if (r < 0)
        return peer_failed(peer, r, err);
    http_add_header(*ret, TOKEN_HEADER, token);
    return 0;
}

static int fail_like(struct arena *arena, const cJSON *error, struct error *err)
{
    const cJSON *details = json_get(error, "details");
    struct slice text = details && details->child ? json_print(arena, details) : slice_of("");
    int r = error_from_json(error, err);
    if (err->kind && text.size > 0 && text.size < sizeof err->details)
        error_details(err, "%s", text.data);
    return r;
}

int peer_call(struct peer *peer, const char *path, const cJSON *body, deadline_t deadline,
              struct arena *arena, cJSON **ret, struct error *err)
{
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = peer_request(peer, body ? "POST" : "GET", path, deadline, &exchange, err);
    if (r < 0)
        return r;

    struct slice text;
    r = http_send(exchange, "application/json", body ? json_print(arena, body) : slice_of(""));
    r = r ?: http_await_response(exchange, deadline);
    r = r ?: http_read_all(exchange, LARGEST_REPLY, &text, err);
    if (r != 0)
        return peer_failed(peer, r, err);

    /* This replica alone may be cut off from what it needs, and a Service can choose another. */
    if (exchange->status == 503)
        http_client_move_on(peer->client, exchange);

    cJSON *reply;
    if ((r = json_parse(arena, text, &reply, err)) < 0)
        return error_wrap(err, r, "read the %s's reply", peer->name);
    if (exchange->status >= 300)
        return fail_like(arena, json_get(reply, "error"), err);
    *ret = reply;
    return 0;
}

void peer_sign(const char *purpose, const char *text, char out[SHA256_HEX_SIZE])
{
    const struct slice parts[] = {slice_of(purpose), slice_of("\n"), slice_of(text)};
    uint8_t signature[SHA256_SIZE];
    crypto_hmac(slice_of(token), parts, ARRAY_SIZE(parts), signature);
    text_to_hex(signature, sizeof signature, out);
}

bool peer_is_authentic(struct http_exchange *exchange)
{
    const char *given = http_header(exchange, TOKEN_HEADER) ?: "";
    if (strlen(given) == strlen(token) && crypto_equal(given, token, strlen(token)))
        return true;
    struct error err;
    error_describe(&err, &ERROR_UNAUTHORIZED, 0,
                   "the caller's SERVICE_TOKEN is not this service's");
    http_reply_error(exchange, &err);
    return false;
}

void peer_refuse_route(struct http_exchange *exchange)
{
    struct error err;
    error_describe(&err, &ERROR_ROUTE_NOT_FOUND, 0, "this service has no route %.200s",
                   exchange->path);
    http_reply_error(exchange, &err);
}
