#include "ops/encoding.h"

#include "common/base64.h"
#include "common/text.h"

static void encode(const struct encoder *encoder, struct slice bytes, struct buffer *out)
{
    (encoder->form == ENCODE_TEXT ? text_append_escaped : base64_append)(out, bytes);
}

void encoder_append(struct encoder *encoder, struct slice bytes, struct buffer *out)
{
    cleanup_buffer struct buffer joined = {0};
    if (encoder->held_size) {
        buffer_append(&joined, encoder->held, encoder->held_size);
        buffer_append(&joined, bytes.data, bytes.size);
        bytes = buffer_slice(&joined);
    }
    encoder->held_size = encoder->form == ENCODE_TEXT     ? utf8_unfinished_tail(bytes)
                         : encoder->form == ENCODE_BASE64 ? bytes.size % 3
                                                          : 0;
    bytes.size -= encoder->held_size;
    memcpy(encoder->held, bytes.data + bytes.size, encoder->held_size);
    encode(encoder, bytes, out);
}

void encoder_finish(struct encoder *encoder, struct buffer *out)
{
    encode(encoder, (struct slice){encoder->held, encoder->held_size}, out);
    encoder->held_size = 0;
}

struct encoded_text encoded_text_new(const struct call *call, enum encoder_form form)
{
    struct encoded_text text = {{form}, budget_new_buffer(call->arena, call->caller.actor.org_id)};
    buffer_append_text(&text.quoted->bytes, "\"");
    return text;
}

int encoded_text_append(struct encoded_text *text, struct slice bytes, struct error *err)
{
    struct encoder encoder = text->encoder;
    cleanup_buffer struct buffer piece = {0};
    encoder_append(&encoder, bytes, &piece);

    /* Twice, since the reply is printed from it. */
    int r = budget_charge(text->quoted, 2 * piece.size, err);
    if (r < 0)
        return r;
    buffer_append(&text->quoted->bytes, piece.data, piece.size);
    text->encoder = encoder;
    return 0;
}

const char *encoded_text_finish(struct encoded_text *text, bool is_cut)
{
    struct buffer *quoted = &text->quoted->bytes;
    if (is_cut && text->encoder.form == ENCODE_TEXT)
        buffer_append_text(quoted, "[truncated]");
    else
        encoder_finish(&text->encoder, quoted);
    buffer_append_text(quoted, "\"");
    return buffer_text(quoted);
}

int decode_base64_field(const struct call *call, const char *field, const char *base64,
                        struct slice *ret, struct error *err)
{
    struct budgeted_buffer *decoded = budget_new_buffer(call->arena, call->caller.actor.org_id);
    int r = budget_charge(decoded, strlen(base64), err);
    if (r < 0)
        return r;

    if (!base64_decode_large(&decoded->bytes, base64))
        return error_field(err, field, "%s must be standard base64, with its padding", field);
    *ret = buffer_slice(&decoded->bytes);
    return 0;
}
