/* Server-sent events, each one line of JSON. Writes suspend, and fail if the client has left. */
#pragma once

#include "common/http.h"

void sse_start(struct http_exchange *exchange);
/* `id` may be NULL. */
MUST_CHECK int sse_send(struct http_exchange *exchange, const char *id, const cJSON *event);
MUST_CHECK int sse_keep_alive(struct http_exchange *exchange);
/* Sends an `error` event if `err` is not NULL, then `done`, and ends the reply. */
void sse_finish(struct http_exchange *exchange, const struct error *err);

/* Escapes the line breaks that JSON allows raw, at which clients that split lines as Python's str
 * does would cut it. */
void sse_append_on_one_line(struct buffer *out, const char *json);
