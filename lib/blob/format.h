/* The little of XML, dates and encodings that object stores use. Results live in `arena`. */
#pragma once

#include "common/arena.h"

/* The text of the first element called `name`, or NULL if there is none or it is empty. */
const char *xml_text(struct arena *arena, struct slice xml, const char *name);

#define DATE_RFC3339 "%Y-%m-%dT%H:%M:%SZ"
#define DATE_COMPACT "%Y%m%dT%H%M%SZ"
#define DATE_HTTP "%a, %d %b %Y %H:%M:%S GMT"
const char *date_text(struct arena *arena, const char *format, int64_t unix_ms);
/* From RFC 3339 in UTC, to whole seconds in milliseconds. 0 if it is no such date. */
int64_t date_parse(const char *text);

const char *as_base64(struct arena *arena, struct slice bytes);
const char *as_base64url(struct arena *arena, struct slice bytes);
const char *as_hex(struct arena *arena, struct slice bytes);

/* A list of these ends with a zeroed one. One without a value is left out. */
struct parameter {
    const char *name;
    const char *value;
};
#define PARAMETERS(...) ((const struct parameter[]){__VA_ARGS__, {0}})

/* A query, or the body of a form, in the order given. */
const char *as_query(struct arena *arena, const struct parameter *parameters);
