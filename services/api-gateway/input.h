/* A request's input as one object: the query of a GET or DELETE, or else the JSON body. */
#pragma once

#include "common/fields.h"
#include "common/http.h"

/* Suspends. No body means {}. In a query, `a.b=c` means {"a": {"b": "c"}}. It lives in the
 * exchange's arena. */
MUST_CHECK int input_read(struct http_exchange *exchange, int64_t limit, struct field_source *ret,
                          struct error *err);
