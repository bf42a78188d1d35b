/* Sandboxes as E2B describes them, from the descriptions that our operations give. */
#pragma once

#include "request.h"

/* Whether it is one of the SDKs' own, which all stand for the operator's image. */
bool description_is_default_template(const char *name);
/* What a list shows. */
void description_add_listing(const cJSON *sandbox, cJSON *out);
/* What an SDK needs to use it, with the caller's passes. Suspends. */
MUST_CHECK int description_add_connection(struct e2b_request *request, const cJSON *sandbox,
                                          cJSON *out, struct error *err);
/* Under which its ports have their host names. It lives in `arena`. */
const char *description_domain(struct arena *arena);

int64_t description_time(const cJSON *object, const char *key);
/* Adds the header that leads to the next page, if `page` says that there is one. */
void description_add_next_token(struct e2b_request *request, const cJSON *page, const char *token);
