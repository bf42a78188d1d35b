#include "common/http.h"

#include <inttypes.h>
#include <strings.h>

#include "common/budget.h"
#include "common/http_transport.h"
#include "common/log.h"

/* The slowest that a buffered body may arrive, on average: 8 kB/s. */
#define LEAST_BYTES_PER_MS 8
/* So that a large body is not copied whole into the connection's queue. */
#define LARGEST_WRITE (128 * KiB)

const char *http_header(const struct http_exchange *exchange, const char *name)
{
    for (size_t i = 0; i < exchange->in.header_count; i++)
        if (streq(exchange->in.headers[i].name, name))
            return exchange->in.headers[i].value;
    return NULL;
}

const char *http_skip_extra_slashes(const char *path)
{
    while (after_prefix(path, "//"))
        path++;
    return path;
}

bool http_has_path(const struct http_exchange *exchange, const char *path)
{
    const char *rest = after_prefix(http_skip_extra_slashes(exchange->path), path);
    return rest && (!*rest || streq(rest, "/"));
}

bool http_is_get(const struct http_exchange *exchange, const char *path)
{
    return http_has_path(exchange, path) &&
           (streq(exchange->method, "GET") || streq(exchange->method, "HEAD"));
}

void http_add_header(struct http_exchange *exchange, const char *name, const char *value)
{
    assert(exchange->out.header_count < HTTP_MOST_HEADERS);
    /* A line break would turn the rest of a value into headers of its own. */
    size_t size = strcspn(value, "\r\n");
    if (value[size])
        value = arena_copy(&exchange->arena, (struct slice){value, size});
    exchange->out.headers[exchange->out.header_count++] = (struct http_header){name, value};
}

void http_set_target(struct http_exchange *exchange, char *target)
{
    char *query = strchr(target, '?');
    if (query)
        *query++ = '\0';
    exchange->path = target;
    exchange->query = query ?: "";
}

int http_refuse_large_head(const struct http_exchange *exchange, struct error *err)
{
    return error_api(err, ERROR_HEADERS_TOO_LARGE,
                     "the request's head is over the limit of %" PRId64
                     " bytes (MAX_HEADER_BYTES) or %d headers",
                     exchange->limits->head_bytes, HTTP_MOST_HEADERS);
}

int http_read(struct http_exchange *exchange, deadline_t deadline, struct slice *ret)
{
    if (!exchange->in.is_complete)
        return exchange->transport->read(exchange, deadline, ret);
    *ret = slice_of("");
    return 0;
}

static int explain_read(int r, struct error *err)
{
    if (r == -ETIMEDOUT)
        return error_api(err, ERROR_REQUEST_TIMEOUT, "the body arrived too slowly");
    if (r < 0)
        return error_api(err, ERROR_MALFORMED_REQUEST, "the body %s",
                         r == -EBADMSG ? "has a broken chunked encoding" : "was cut off");
    return 0;
}

int http_read_piece(struct http_exchange *exchange, struct slice *ret, struct error *err)
{
    return explain_read(http_read(exchange, deadline_in(exchange->limits->stall_ms), ret), err);
}

static int refuse_large_body(int64_t limit, struct error *err)
{
    return error_api(err, ERROR_PAYLOAD_TOO_LARGE,
                     "the body is over the limit of %" PRId64 " bytes", limit);
}

static int gather_body(struct http_exchange *exchange, int64_t limit, struct budgeted_buffer *body,
                       struct error *err)
{
    deadline_t first_deadline = deadline_in(exchange->limits->stall_ms);
    while (!exchange->in.is_complete) {
        struct slice piece;
        int r = http_read(exchange,
                          MIN(deadline_in(exchange->limits->stall_ms),
                              first_deadline + body->charged / LEAST_BYTES_PER_MS),
                          &piece);
        if (r < 0)
            return explain_read(r, err);
        if (body->charged + (int64_t)piece.size > limit)
            return refuse_large_body(limit, err);
        if ((r = budget_charge(body, piece.size, err)) < 0)
            return r;
        buffer_append(&body->bytes, piece.data, piece.size);
    }
    return 0;
}

int http_read_all(struct http_exchange *exchange, int64_t limit, struct slice *ret,
                  struct error *err)
{
    if (exchange->in.length > limit)
        return refuse_large_body(limit, err);

    struct budgeted_buffer *body = budget_new_buffer(&exchange->arena, exchange->budget_holder);
    int r = gather_body(exchange, limit, body, err);
    if (r < 0) {
        /* The exchange lives on while the rest of the upload is dropped. */
        budget_release(body);
        return r;
    }
    exchange->body = body;
    *ret = (struct slice){buffer_text(&body->bytes), body->bytes.size};
    return 0;
}

void http_start(struct http_exchange *exchange, int64_t length)
{
    assert(!exchange->out.is_started);
    if (*task_request_id())
        http_add_header(exchange, "x-request-id", task_request_id());
    exchange->out.is_started = true;
    exchange->out.length = length;
    exchange->transport->start(exchange);
}

void http_queue(struct http_exchange *exchange, struct slice bytes)
{
    if (bytes.size && !(exchange->status && streq(exchange->method, "HEAD")))
        exchange->transport->queue(exchange, bytes);
}

int http_charge_wait(const struct http_exchange *exchange, struct budgeted_buffer *wait)
{
    wait->holder = exchange->budget_holder ?: "";
    return exchange->is_relaying && budget_charge_wait(wait, &(struct error){0}) < 0 ? -ENOBUFS : 0;
}

int http_drain(struct http_exchange *exchange)
{
    return exchange->transport->drain(exchange);
}

int http_write(struct http_exchange *exchange, struct slice bytes)
{
    int r = 0;
    for (size_t done = 0; r == 0 && done < bytes.size; done += LARGEST_WRITE) {
        http_queue(exchange,
                   (struct slice){bytes.data + done, MIN(bytes.size - done, LARGEST_WRITE)});
        r = http_drain(exchange);
    }
    return r;
}

void http_finish(struct http_exchange *exchange)
{
    exchange->out.is_complete = true;
    exchange->transport->finish(exchange);
}

int http_send(struct http_exchange *exchange, const char *content_type, struct slice body)
{
    if (content_type)
        http_add_header(exchange, "content-type", content_type);
    http_start(exchange, (int64_t)body.size);
    int r = http_write(exchange, body);
    if (r == 0)
        http_finish(exchange);
    return r;
}

bool http_has_unknown_coding(const struct http_exchange *exchange)
{
    for (size_t i = 0; i < exchange->in.header_count; i++)
        if (streq(exchange->in.headers[i].name, "transfer-encoding") &&
            strcasecmp(exchange->in.headers[i].value, "chunked") != 0)
            return true;
    return false;
}

bool http_header_has(const struct http_exchange *exchange, const char *name, const char *token)
{
    for (const char *rest = http_header(exchange, name) ?: ""; *rest;) {
        size_t size = strcspn(rest, ", \t");
        if (size == strlen(token) && strncasecmp(rest, token, size) == 0)
            return true;
        rest += size + strspn(rest + size, ", \t");
    }
    return false;
}

bool http_asks_upgrade(const struct http_exchange *exchange, const char *protocol)
{
    return exchange->transport->take_over && exchange->in.is_complete &&
           http_header_has(exchange, "connection", "upgrade") &&
           http_header_has(exchange, "upgrade", protocol);
}

struct stream *http_take_over(struct http_exchange *exchange, const char *protocol)
{
    exchange->status = 101;
    http_add_header(exchange, "upgrade", protocol);
    http_start(exchange, -1);
    return exchange->transport->take_over(exchange);
}

void http_reply_json(struct http_exchange *exchange, int status, const cJSON *body)
{
    /* A client that has only closed its own side still reads the reply. */
    TASK_SHIELD();
    exchange->status = status;
    http_send(exchange, "application/json", json_print(&exchange->arena, body));
}

cJSON *http_error_json(struct arena *arena, const char *route, const struct error *err)
{
    if (!err->kind)
        log_error("request failed", LOG_TEXT("route", route), LOG_ERROR(err));

    cJSON *error = json_new_object(arena);
    json_add_text(error, "code", (err->kind ?: &ERROR_INTERNAL)->code);
    json_add_bytes(error, "message",
                   slice_of(err->kind ? err->message
                                      : "internal error; the log has the cause under request_id"));
    json_add_text(error, "request_id", task_request_id());
    json_add_raw(error, "details", arena_strdup(arena, *err->details ? err->details : "{}"));
    return error;
}

cJSON *http_describe_error(struct http_exchange *exchange, const struct error *err)
{
    return http_error_json(&exchange->arena, exchange->route, err);
}

void http_reply_error(struct http_exchange *exchange, const struct error *err)
{
    cJSON *body = json_new_object(&exchange->arena);
    json_add_reference(body, "error", http_describe_error(exchange, err));
    if (err->retry_after_seconds)
        http_add_header(exchange, "retry-after",
                        arena_printf(&exchange->arena, "%d", err->retry_after_seconds));
    http_reply_json(exchange, (err->kind ?: &ERROR_INTERNAL)->status, body);
}
