#include "sse.h"

void sse_start(struct http_exchange *exchange)
{
    exchange->status = 200;
    http_add_header(exchange, "content-type", "text/event-stream; charset=utf-8");
    http_add_header(exchange, "cache-control", "no-store");
    /* Or nginx in front of us would hold events back. */
    http_add_header(exchange, "x-accel-buffering", "no");
    http_start(exchange, -1);
}

void sse_append_on_one_line(struct buffer *out, const char *json)
{
    static const char *const breaks[][2] = {
        {"\xC2\x85", "\\u0085"}, {"\xE2\x80\xA8", "\\u2028"}, {"\xE2\x80\xA9", "\\u2029"}};
    while (*json) {
        size_t plain = 1 + strcspn(json + 1, "\xC2\xE2");
        for (size_t i = 0; i < ARRAY_SIZE(breaks); i++) {
            const char *after = after_prefix(json, breaks[i][0]);
            if (after) {
                buffer_append_text(out, breaks[i][1]);
                plain -= after - json;
                json = after;
                break;
            }
        }
        buffer_append(out, json, plain);
        json += plain;
    }
}

int sse_send(struct http_exchange *exchange, const char *id, const cJSON *event)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer text = {0};
    if (id)
        buffer_printf(&text, "id: %s\n", id);
    buffer_append_text(&text, "data: ");
    sse_append_on_one_line(&text, json_print(&arena, event).data);
    buffer_append_text(&text, "\n\n");
    return http_write(exchange, buffer_slice(&text));
}

int sse_keep_alive(struct http_exchange *exchange)
{
    return http_write(exchange, slice_of(": heartbeat\n\n"));
}

void sse_finish(struct http_exchange *exchange, const struct error *err)
{
    if (err) {
        cJSON *event = http_describe_error(exchange, err);
        json_add_text(event, "type", "error");
        json_add_reference(event, "error", json_get(event, "message"));
        if (sse_send(exchange, NULL, event) < 0)
            return;
    }
    if (http_write(exchange, slice_of("data: {\"type\":\"done\"}\n\n")) == 0)
        http_finish(exchange);
}
