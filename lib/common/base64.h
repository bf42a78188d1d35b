/* Standard padded base64, and the unpadded kind for URLs. */
#pragma once

#include "common/buffer.h"

/* To encode in pieces, give every piece but the last a multiple of three bytes. */
void base64_append(struct buffer *out, struct slice bytes);

/* Skips white space, such as the line breaks that base64(1) writes. Safe on any thread. */
MUST_CHECK bool base64_decode(struct buffer *out, const char *text);
/* The same, except that in a task, a large text suspends and is decoded on the thread pool. */
MUST_CHECK bool base64_decode_large(struct buffer *out, const char *text);

void base64url_append(struct buffer *out, struct slice bytes);
/* Accepts only what base64url_append() writes, so no two texts give the same bytes. */
MUST_CHECK bool base64url_decode(struct buffer *out, struct slice text);
