/* Strict JSON over cJSON, which by itself accepts much that is not JSON and rounds
 * large integers. */
#pragma once

#include <cjson/cJSON.h>

#include "common/arena.h"
#include "common/error.h"

#define JSON_MOST_DEPTH 64
/* A node takes 80 bytes, so this bounds what a body of tiny values can allocate. */
#define JSON_MOST_VALUES 100000

/*
 * Accepts RFC 8259 alone, after an optional byte order mark, and refuses duplicate keys and \u0000.
 * The result lives in `arena`. The message says what is wrong, and where. In a task, a large text
 * suspends and is read on the thread pool.
 */
MUST_CHECK int json_parse(struct arena *arena, struct slice text, cJSON **ret, struct error *err);

/* A member of an object, as it is written there. A list of these ends with a zeroed one. */
struct json_span {
    const char *key;
    struct slice *value; /* left alone if the member is absent, or the text is no object */
};

/*
 * For JSON that is passed on verbatim: checks it, and finds members without reading them. Of
 * json_parse()'s limits, only that on depth applies. It suspends likewise.
 */
MUST_CHECK int json_find_spans(struct slice text, struct json_span *spans, struct error *err);

/* About how much memory its nodes take, apart from their text. */
size_t json_node_bytes(const cJSON *json);

/* An empty object that is deleted with `arena`. */
cJSON *json_new_object(struct arena *arena);
/* Likewise. NULL gives NULL. */
cJSON *json_copy(struct arena *arena, const cJSON *json);
/* Compact text that lives in `arena`. A large one suspends likewise. */
struct slice json_print(struct arena *arena, const cJSON *json);

/* Getters match keys exactly, accept a NULL object, and treat a wrong type as absent. */
const cJSON *json_get(const cJSON *object, const char *key);
/* NULL for JSON's null too, which typed clients send for what they leave out. */
const cJSON *json_get_given(const cJSON *object, const char *key);
const char *json_get_text(const cJSON *object, const char *key, const char *fallback);
int64_t json_get_int(const cJSON *object, const char *key, int64_t fallback);
/* Whether it is a whole number that a double holds exactly. */
bool json_is_int(const cJSON *value);

/* Adders keep `key` without copying it, so it must outlive the object. */
void json_add(cJSON *object, const char *key, cJSON *value);
/* For NULL text, the first adds nothing and the second adds null. */
void json_add_text(cJSON *object, const char *key, const char *text);
void json_add_text_or_null(cJSON *object, const char *key, const char *text);
void json_add_int(cJSON *object, const char *key, int64_t value);
void json_add_number(cJSON *object, const char *key, double value);
void json_add_bool(cJSON *object, const char *key, bool value);
void json_add_time(cJSON *object, const char *key, int64_t unix_ms);
/* Both refer to `value` or `json`, which must outlive the object. */
void json_add_reference(cJSON *object, const char *key, const cJSON *value);
void json_add_raw(cJSON *object, const char *key, const char *json);
/* Any bytes as a string, with U+FFFD for what is not UTF-8. */
void json_add_bytes(cJSON *object, const char *key, struct slice bytes);
cJSON *json_add_object(cJSON *object, const char *key);
cJSON *json_add_array(cJSON *object, const char *key);
cJSON *json_append_object(cJSON *array);

/* Setters replace the member, if there is one, and copy `key`. NULL only removes it. */
void json_set(cJSON *object, const char *key, cJSON *value);
/* `text` may be that member's own. */
void json_set_text(cJSON *object, const char *key, const char *text);
