/* Checks a text before cJSON sees it. For json.c alone. */
#pragma once

#include "common/json.h"

/*
 * Fails with -EINVAL, and says what is wrong and where. With `spans`, it fills them in and keeps to
 * the limits of json_find_spans(); without, to those of json_parse(). Safe on any thread.
 */
MUST_CHECK int json_check_grammar(struct slice text, struct json_span *spans, struct error *err);
