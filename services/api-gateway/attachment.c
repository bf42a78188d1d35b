#include "attachment.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/log.h"

static const char *disposition_of(struct arena *arena, const char *file_name)
{
    if (!file_name)
        return "attachment";
    cleanup_buffer struct buffer text = {0};
    buffer_append_text(&text, "attachment; filename*=UTF-8''");
    for (const unsigned char *byte = (const unsigned char *)file_name; *byte; byte++)
        buffer_printf(&text, isalnum(*byte) || strchr("-._", *byte) ? "%c" : "%%%02X", *byte);
    return arena_copy(arena, buffer_slice(&text));
}

void attachment_start(struct http_exchange *exchange, const struct bytes_head *head)
{
    struct arena *arena = &exchange->arena;
    exchange->is_relaying = true;
    exchange->status = head->is_partial ? 206 : 200;
    http_add_header(exchange, "content-type", head->content_type ?: "application/octet-stream");
    http_add_header(exchange, "content-disposition", disposition_of(arena, head->file_name));
    http_add_header(exchange, "x-content-type-options", "nosniff");
    http_add_header(exchange, "content-security-policy", "sandbox; default-src 'none'");
    http_add_header(exchange, "cache-control", "no-store");
    http_add_header(exchange, "x-accel-buffering", "no");
    if (head->version) {
        http_add_header(exchange, "accept-ranges", "bytes");
        http_add_header(exchange, "etag", arena_printf(arena, "\"%s\"", head->version));
    }
    if (head->is_partial)
        http_add_header(exchange, "content-range",
                        arena_printf(arena, "bytes %" PRId64 "-%" PRId64 "/%" PRId64, head->offset,
                                     head->offset + head->size - 1, head->whole_size));
    http_start(exchange, head->size);
}

void attachment_finish(struct http_exchange *exchange, const struct error *err)
{
    if (err)
        log_warn("a download was cut off", LOG_TEXT("route", exchange->route), LOG_ERROR(err));
    else
        http_finish(exchange);
}

void attachment_refuse_range(struct http_exchange *exchange, const struct error *err)
{
    cJSON *details;
    if (json_parse(&exchange->arena, slice_of(err->details), &details, &(struct error){0}) == 0)
        http_add_header(
            exchange, "content-range",
            arena_printf(&exchange->arena, "bytes */%" PRId64, json_get_int(details, "size", 0)));
}
