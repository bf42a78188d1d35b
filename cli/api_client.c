#include "api_client.h"

#include "common/text.h"
#include "safe_text.h"

#define CONNECT_TIMEOUT_MS 10000
/* A cold create may have to pull an image. */
#define REPLY_TIMEOUT_MS 180000
/* Three of the heartbeats that the server sends on an idle stream. */
#define SILENCE_TIMEOUT_MS 30000
#define MOST_REPLY_SIZE (72 * MiB)
#define MOST_EVENT_SIZE (16 * MiB)
#define MOST_RESUMES 10
#define RESUME_PAUSE_MS 500

static void release_http(void *http)
{
    http_client_free(http);
}

int api_client_open(struct arena *arena, const char *dir, struct api_client *ret, struct error *err)
{
    struct deployment deployment;
    int r = deployment_find(arena, dir, &deployment, err);
    return r < 0 ? r : api_client_open_at(arena, &deployment, ret, err);
}

int api_client_open_at(struct arena *arena, const struct deployment *deployment,
                       struct api_client *ret, struct error *err)
{
    struct api_client client = {arena, .url = deployment->url, .patience_ms = REPLY_TIMEOUT_MS};
    if (http_client_new_with_tls(client.url, deployment->ca_file, &client.http, err) < 0)
        return error_wrap(err, -EINVAL, "%s", deployment->source);
    arena_defer(arena, release_http, client.http);
    client.authorization = arena_printf(arena, "ApiKey %s", deployment->key);
    *ret = client;
    return 0;
}

static int read_json(struct http_exchange *exchange, struct arena *arena, cJSON **ret,
                     struct error *err)
{
    struct slice text;
    int r = http_read_all(exchange, MOST_REPLY_SIZE, &text, err);
    return r < 0 ? r : json_parse(arena, text, ret, err);
}

static int errno_of_refusal(int status, const char *code)
{
    if (status == 401 || status == 403)
        return -EACCES;
    if (status == 404)
        return -ENOENT;
    if (status == 409)
        return -EEXIST;
    if (status == 408 || status == 429 || (status >= 502 && status <= 504))
        return -EAGAIN;
    if (streq(code, "FEATURE_DISABLED"))
        return -ENOTSUP;
    return streq(code, "VALIDATION_ERROR") ? -EINVAL : -EREMOTEIO;
}

static int read_refusal(const struct api_client *client, struct http_exchange *exchange,
                        struct error *err)
{
    cJSON *body = NULL;
    const cJSON *error =
        read_json(exchange, &exchange->arena, &body, err) < 0 ? NULL : json_get(body, "error");
    const char *message = json_get_text(error, "message", NULL);
    const char *code = json_get_text(error, "code", "no code");
    const char *location = http_header(exchange, "location");
    int r = errno_of_refusal(exchange->status, code);
    if (!message)
        return error_text(err, r, "%s answered with HTTP status %d%s%s", client->url,
                          exchange->status, location ? ", and points to " : "", location ?: "");
    return error_text(err, r, "%s (%s)", safe_text(&exchange->arena, message), code);
}

static int begin_at(struct api_client *client, const char *method, const char *target,
                    struct http_exchange **ret, struct error *err)
{
    deadline_t deadline = deadline_in(MIN(CONNECT_TIMEOUT_MS, client->patience_ms));
    if (http_request(client->http, method, target, deadline, ret, err) < 0)
        return error_text(err, -ENOTCONN, "cannot reach %s: %s", client->url, err->message);
    http_add_header(*ret, "user-agent", "emberpod/" EMBERPOD_VERSION);
    return 0;
}

int api_begin(struct api_client *client, const char *method, const char *path,
              struct http_exchange **ret, struct error *err)
{
    cleanup_free char *target = xasprintf("/api/v1%s", path);
    int r = begin_at(client, method, target, ret, err);
    if (r == 0)
        http_add_header(*ret, "authorization", client->authorization);
    return r;
}

static int await_head(struct api_client *client, struct http_exchange *exchange, struct error *err)
{
    int r = http_await_response(exchange, deadline_in(client->patience_ms));
    if (r == 0)
        return 0;
    error_describe(err, NULL, r, "no answer from %s", client->url);
    return -ECONNRESET;
}

int api_await(struct api_client *client, struct http_exchange *exchange, struct error *err)
{
    int r = await_head(client, exchange, err);
    return r < 0 || exchange->status / 100 == 2 ? r : read_refusal(client, exchange, err);
}

int api_read_reply(struct api_client *client, struct http_exchange *exchange, cJSON **ret,
                   struct error *err)
{
    cJSON *reply;
    if (read_json(exchange, ret ? client->arena : &exchange->arena, &reply, err) < 0)
        return error_text(err, -EPROTO, "cannot read the answer of %s: %s", client->url,
                          err->message);
    if (ret)
        *ret = reply;
    return 0;
}

static int send_and_await(struct api_client *client, struct http_exchange *exchange,
                          const cJSON *body, struct error *err)
{
    /* A server that refuses a body midway has still sent its reason. */
    http_send(exchange, "application/json",
              body ? json_print(&exchange->arena, body) : slice_of(""));
    return api_await(client, exchange, err);
}

int api_call(struct api_client *client, const char *method, const char *path, const cJSON *body,
             cJSON **ret, struct error *err)
{
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = api_begin(client, method, path, &exchange, err);
    if (r < 0 || (r = send_and_await(client, exchange, body, err)) < 0)
        return r;
    return api_read_reply(client, exchange, ret, err);
}

int api_health(struct api_client *client, cJSON **ret, struct error *err)
{
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = begin_at(client, "GET", "/health", &exchange, err);
    if (r < 0)
        return r;
    http_send(exchange, "application/json", slice_of(""));
    if ((r = await_head(client, exchange, err)) < 0)
        return r;
    cJSON *health = NULL;
    if (api_read_reply(client, exchange, &health, err) < 0 || !json_get(health, "database"))
        return error_text(err, -EPROTO, "%s/health answered with HTTP status %d, not as Emberpod",
                          client->url, exchange->status);
    *ret = health;
    return 0;
}

/* Each event is one "data:" line, after any "id:". Comments and blank lines are skipped. */
static int handle_line(struct slice line, struct api_events *events, struct error *err)
{
    if (line.size > 3 && memcmp(line.data, "id:", 3) == 0) {
        struct slice id = text_trim((struct slice){line.data + 3, line.size - 3});
        snprintf(events->next_id, sizeof events->next_id, "%.*s", (int)id.size, id.data);
    }
    const struct slice field = slice_of("data:");
    if (line.size < field.size || memcmp(line.data, field.data, field.size) != 0)
        return 0;
    copy_string(events->last_id, sizeof events->last_id, events->next_id);

    cleanup_arena struct arena arena = {0};
    struct slice text = {line.data + field.size, line.size - field.size};
    cJSON *event;
    if (json_parse(&arena, text, &event, err) < 0)
        return error_text(err, -EPROTO, "the server sent a broken event: %s", err->message);
    return events->handler(event, events->context, err);
}

static int read_more(const struct api_client *client, struct http_exchange *exchange,
                     struct buffer *pending, struct error *err)
{
    if (pending->size > MOST_EVENT_SIZE)
        return error_text(err, -EMSGSIZE, "%s sent an event that is too large", client->url);

    struct slice piece;
    int r = http_read(exchange, deadline_in(SILENCE_TIMEOUT_MS), &piece);
    if (r < 0 || piece.size == 0)
        return error_set(err, r < 0 ? r : -ECONNRESET, "lost the stream from %s", client->url);
    buffer_append(pending, piece.data, piece.size);
    return 0;
}

int api_stream_open(struct api_client *client, const char *method, const char *path,
                    const cJSON *body, struct api_events *events, struct http_exchange **ret,
                    struct error *err)
{
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = api_begin(client, method, path, &exchange, err);
    if (r < 0)
        return r;
    if (*events->last_id)
        http_add_header(exchange, "last-event-id", events->last_id);
    if (*events->execution_id)
        http_add_header(exchange, "x-execution-id", events->execution_id);
    if ((r = send_and_await(client, exchange, body, err)) < 0)
        return r;
    copy_string(events->execution_id, sizeof events->execution_id,
                http_header(exchange, "x-execution-id") ?: "");
    *ret = take_pointer(&exchange);
    return 0;
}

/* Says whether it was the connection that failed, and not the handler. */
static int read_events(const struct api_client *client, struct http_exchange *exchange,
                       struct api_events *events, bool *ret_is_cut, struct error *err)
{
    cleanup_buffer struct buffer pending = {0};
    copy_string(events->next_id, sizeof events->next_id, events->last_id);
    int r = 0;
    while (r == 0) {
        struct slice unread = buffer_slice(&pending);
        const char *end = memchr(unread.data, '\n', unread.size);
        *ret_is_cut = !end;
        if (end) {
            struct slice line = {unread.data, end - unread.data};
            r = handle_line(line, events, err);
            buffer_consume(&pending, line.size + 1);
        } else if ((r = read_more(client, exchange, &pending, err)) == 0) {
            events->resumes_left = MOST_RESUMES;
        }
    }
    return MIN(r, 0);
}

bool api_may_retry(int error)
{
    return error == -EAGAIN || error == -ENOTCONN || error == -ECONNRESET;
}

/* Gives the exchange with which the stream goes on, or the last failure. */
static int reopen(struct api_client *client, const char *method, const char *path,
                  const cJSON *body, struct api_events *events, struct http_exchange **ret,
                  struct error *err)
{
    struct api_client hasty = *client;
    hasty.patience_ms = CONNECT_TIMEOUT_MS;
    int r = -ECONNRESET;
    while (api_may_retry(r) && events->resumes_left-- > 0 && task_sleep(RESUME_PAUSE_MS) == 0)
        r = api_stream_open(&hasty, method, path, body, events, ret, err);
    return r;
}

int api_stream_read(struct api_client *client, const char *method, const char *path,
                    const cJSON *body, struct api_events *events, struct http_exchange *opened,
                    struct error *err)
{
    cleanup_exchange struct http_exchange *exchange = opened;
    events->resumes_left = MOST_RESUMES;
    for (;;) {
        bool is_cut = false;
        int r = read_events(client, exchange, events, &is_cut, err);
        /* Without the id, a repeated POST would start the command again. */
        bool is_repeatable = streq(method, "GET") || *events->execution_id;
        if (r == 0 || r == -EMSGSIZE || !is_cut || !events->resumes || !is_repeatable)
            return r;
        http_close(take_pointer(&exchange));
        if ((r = reopen(client, method, path, body, events, &exchange, err)) < 0)
            return r;
    }
}

int api_stream(struct api_client *client, const char *method, const char *path, const cJSON *body,
               struct api_events *events, struct error *err)
{
    struct http_exchange *exchange = NULL;
    int r = api_stream_open(client, method, path, body, events, &exchange, err);
    return r < 0 ? r : api_stream_read(client, method, path, body, events, exchange, err);
}
