/*
 * Replies, as people read them. `columns` has a word for each: [HEADING=]PATH[:FORM], where a path
 * is keys with dots between them, and a form is `bytes`, `usd` (from millionths) or `short`.
 */
#pragma once

#include "common/json.h"

void view_list(const cJSON *items, const char *columns);
/* A line for each column that has a value. */
void view_one(const cJSON *item, const char *columns);
/* `pattern` with each {PATH[:FORM]} taken from `json`, or else `other`. Safe for a terminal. */
const char *view_format(struct arena *arena, const char *pattern, const cJSON *json,
                        const cJSON *other);

const cJSON *view_find(const cJSON *json, const char *path);
/* Such as "1.5 MiB". */
const char *view_bytes(struct arena *arena, double bytes);
