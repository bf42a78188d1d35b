/* Bytes from a sandbox as the inside of a JSON string, and base64 from a client as bytes. */
#pragma once

#include "common/budget.h"
#include "ops/operation.h"

/* Encodes bytes that come in pieces.
 * It holds back the few that only the next piece can complete. */
struct encoder {
    enum encoder_form {
        ENCODE_TEXT,          /* UTF-8, with U+FFFD for what is not */
        ENCODE_BASE64,        /* all pieces as one value */
        ENCODE_BASE64_PIECES, /* each piece as a value of its own */
    } form;
    char held[3];
    size_t held_size;
};

void encoder_append(struct encoder *encoder, struct slice bytes, struct buffer *out);
/* Gives up what is held back. */
void encoder_finish(struct encoder *encoder, struct buffer *out);

/* A JSON string that grows within the process's budget. */
struct encoded_text {
    struct encoder encoder;
    struct budgeted_buffer *quoted;
};

struct encoded_text encoded_text_new(const struct call *call, enum encoder_form form);
/* If the budget refuses, nothing is added. */
MUST_CHECK int encoded_text_append(struct encoded_text *text, struct slice bytes,
                                   struct error *err);
/* The whole string, for json_add_raw(). If `is_cut`, text ends with a mark, and never in half a
 * character. */
const char *encoded_text_finish(struct encoded_text *text, bool is_cut);

/* The bytes live in the call's arena. The error names `field`. May suspend. */
MUST_CHECK int decode_base64_field(const struct call *call, const char *field, const char *base64,
                                   struct slice *ret, struct error *err);
