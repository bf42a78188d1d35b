#include "health.h"

#include "common/http_client.h"
#include "common/text.h"
#include "postgres.h"
#include "redis.h"

#define TIMEOUT_MS 2000
#define MOST_BODY_SIZE (64 * KiB)

static int get_with(struct http_client *client, const char *path, struct arena *arena,
                    struct slice *ret_body, struct error *err)
{
    deadline_t deadline = deadline_in(TIMEOUT_MS);
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = http_request(client, "GET", path, deadline, &exchange, err);
    if (r < 0)
        return r;
    http_start(exchange, 0);
    http_finish(exchange);
    if ((r = http_await_response(exchange, deadline)) < 0)
        return error_set(err, r, "no answer");

    struct slice body;
    if ((r = http_read_all(exchange, MOST_BODY_SIZE, &body, err)) < 0)
        return r;
    body = text_trim(body);
    if (exchange->status != 200)
        return error_text(err, -EAGAIN, "%s answers %d %.*s", path, exchange->status,
                          (int)body.size, body.data);
    *ret_body = (struct slice){arena_copy(arena, body), body.size};
    return 0;
}

static int get(const char *url, const char *path, struct arena *arena, struct slice *ret_body,
               struct error *err)
{
    struct http_client *client;
    int r = http_client_new(url ?: "", HTTP_1, &client, err);
    if (r < 0)
        return r;
    r = get_with(client, path, arena, ret_body, err);
    http_client_free(client);
    return r;
}

int health_check(const struct stack *stack, const struct manifest *manifest, enum component_id id,
                 struct error *err)
{
    if (!manifest->components[id].pid)
        return error_text(err, -ESRCH, "not running");

    /* Checks are repeated, so they leave nothing in the stack's arena. */
    cleanup_arena struct arena arena = {0};
    struct stack scratch = *stack;
    scratch.arena = &arena;
    if (id == POSTGRES)
        return postgres_check(&scratch, err);
    if (id == REDIS)
        return redis_server_check(&scratch, deadline_in(TIMEOUT_MS), err);
    struct slice body;
    return get(manifest->components[id].metrics_url, "/ready", &arena, &body, err);
}

int health_report(const struct manifest *manifest, enum component_id id, struct arena *arena,
                  cJSON **ret, struct error *err)
{
    struct slice body = {0};
    int r = get(manifest->components[id].metrics_url, "/health", arena, &body, err);
    return r < 0 ? r : json_parse(arena, body, ret, err);
}
