/* Bytes as text: UTF-8, JSON strings, hex, percent-encoding, numbers and quantities. */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"

bool utf8_is_valid(struct slice bytes);
/* How many bytes at the end, 0 to 3, start a character that more bytes could complete. */
size_t utf8_unfinished_tail(struct slice bytes);
/* Puts "?" for each byte that is part of no character, as Postgres refuses text that has one. */
void utf8_mend(char *text);

/* Appends `bytes` as a quoted JSON string, with U+FFFD in place of whatever is not UTF-8. */
void text_append_json(struct buffer *out, struct slice bytes);
/* The same without the quotes. */
void text_append_escaped(struct buffer *out, struct slice bytes);

/* `out` holds 2 * size + 1 bytes. */
void text_to_hex(const void *bytes, size_t size, char *out);

/* Both percent-encode all but letters, digits and "-._~", for a part of a path or a query. */
void text_append_percent_encoded(struct buffer *out, const char *text);
const char *text_percent_encode(struct arena *arena, const char *text);
/* Adds name=value, encoded likewise, to a query or a form, unless `value` is NULL. */
void text_append_parameter(struct buffer *form, const char *name, const char *value);
/* Decodes %XX in place, and `+` too if `is_form`. False for a broken escape or an encoded NUL. */
MUST_CHECK bool text_percent_decode(char *text, bool is_form);

/* `text` without the white space around it. */
struct slice text_trim(struct slice text);
/* Puts its ASCII letters in lower case, in place. Returns `text`. */
char *text_lower(char *text);

/* The parsers ignore white space around the value, and write `ret` only on success. */
MUST_CHECK bool text_to_int(const char *text, int64_t *ret);
/* true, false, yes, no, on, off, 1 or 0, in any letter case. */
MUST_CHECK bool text_to_bool(const char *text, bool *ret);
/* "512Mi", "2G", "2GB", "512mb", "1.5Gi" or plain bytes. Ki is 1024 and K is 1000. */
MUST_CHECK bool text_to_bytes(const char *text, int64_t *ret);
/* "2", "0.25" or "500m", as thousandths. */
MUST_CHECK bool text_to_millis(const char *text, int64_t *ret);

/* The shortest exact forms that the parsers above read back. They return `out`. */
#define QUANTITY_TEXT_SIZE 24
char *text_from_bytes(int64_t bytes, char out[QUANTITY_TEXT_SIZE]);
char *text_from_millis(int64_t millis, char out[QUANTITY_TEXT_SIZE]);
char *text_from_int(int64_t value, char out[QUANTITY_TEXT_SIZE]);

/* An integer as text, valid until the end of the enclosing block. */
#define INT_TEXT(value) text_from_int(value, (char[QUANTITY_TEXT_SIZE]){0})
