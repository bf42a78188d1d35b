#include "body.h"

#include <inttypes.h>

#include "common/base64.h"
#include "common/fields.h"

/* Well under the window, so that the client can send while the operation works. */
#define LARGEST_PIECE (256 * KiB)

struct piece {
    const char *base64;
    const char *text;
};

static const struct field piece_fields[] = {
    {"data", FIELD_TEXT, offsetof(struct piece, base64)},
    {"text", FIELD_TEXT, offsetof(struct piece, text)},
    {0},
};

void ws_body_init(struct ws_body *body, struct arena *arena, const char *holder)
{
    body->arriving = budget_new_buffer(arena, holder);
    body->leaving = budget_new_buffer(arena, holder);
}

static int refuse_overrun(struct error *err)
{
    int r = error_api(err, ERROR_PAYLOAD_TOO_LARGE,
                      "over %" PRId64 " bytes were sent ahead of the last ack; wait for acks",
                      WS_WINDOW_BYTES);
    error_details(err, "{\"limit\":%" PRId64 "}", WS_WINDOW_BYTES);
    return r;
}

static int store(struct ws_body *body, struct slice bytes, struct error *err)
{
    int64_t received = body->received_bytes + (int64_t)bytes.size;
    if (!body->is_inline && received - body->taken_bytes > WS_WINDOW_BYTES)
        return refuse_overrun(err);
    int r = budget_charge(body->arriving, bytes.size, err);
    if (r < 0)
        return r;
    buffer_append(&body->arriving->bytes, bytes.data, bytes.size);
    body->received_bytes = received;
    task_wake_all(&body->taker);
    return 0;
}

int ws_body_append(struct ws_body *body, const cJSON *message, struct error *err)
{
    if (body->is_cut)
        return 0;
    if (!body->arriving)
        return error_api(err, ERROR_VALIDATION, "this operation takes no data messages");
    if (body->has_ended)
        return error_api(err, ERROR_VALIDATION, "data came after the end of this call's body");

    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer decoded = {0};
    struct piece piece = {0};
    int r = fields_read(piece_fields, (struct field_source){message}, &arena, &piece, err);
    if (r < 0)
        return r;
    if (!piece.base64 == !piece.text)
        return error_field(err, "data", "give either data, in base64, or text");
    if (piece.text)
        return store(body, slice_of(piece.text), err);

    /* A call that has started could end while we were suspended, so the window bounds the work. */
    if (!body->is_inline && strlen(piece.base64) > 2 * WS_WINDOW_BYTES)
        return refuse_overrun(err);
    if (!(body->is_inline ? base64_decode_large : base64_decode)(&decoded, piece.base64))
        return error_field(
            err, "data", "data must be standard base64, with its padding; plain text goes in text");
    return store(body, buffer_slice(&decoded), err);
}

void ws_body_end(struct ws_body *body)
{
    body->has_ended = true;
    task_wake_all(&body->taker);
}

void ws_body_cut(struct ws_body *body)
{
    body->is_cut = true;
    task_wake_all(&body->taker);
}

int ws_body_take(struct ws_body *body, struct slice *ret)
{
    if (body->leaving->bytes.size == 0) {
        struct budgeted_buffer *spent = body->leaving;
        budget_release(spent);
        while (!body->arriving->bytes.size && !body->has_ended && !body->is_cut)
            if (task_wait(&body->taker, NO_DEADLINE) < 0)
                return -ECANCELED;
        body->leaving = body->arriving;
        body->arriving = spent;
    }
    if (body->is_cut)
        return -ECANCELED;

    *ret = buffer_slice(&body->leaving->bytes);
    ret->size = MIN(ret->size, LARGEST_PIECE);
    buffer_consume(&body->leaving->bytes, ret->size);
    body->taken_bytes += (int64_t)ret->size;
    return 0;
}
