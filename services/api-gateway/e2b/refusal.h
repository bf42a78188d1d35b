/* Our errors, in the forms from which E2B's SDKs choose their exceptions. */
#pragma once

#include "request.h"

enum refusal_form {
    REFUSE_AS_CONTROL_PLANE,
    REFUSE_AS_SANDBOX, /* one that does not run is a 502 */
    REFUSE_AS_CONNECT, /* likewise, and the code is a word */
    REFUSE_AS_TEXT,    /* likewise, with the message alone */
};

/* Whether it says that the sandbox has ended or is paused. */
bool refusal_is_of_absent_sandbox(const struct error *err);
/* It lives in `arena`. An internal error is logged under `route`, and not shown. */
const char *refusal_message(struct arena *arena, const char *route, enum refusal_form form,
                            const struct error *err);
/* The same as {code, message}. */
cJSON *refusal_describe(struct arena *arena, const char *route, enum refusal_form form,
                        const struct error *err);
void refusal_send(struct http_exchange *exchange, enum refusal_form form, const struct error *err);
