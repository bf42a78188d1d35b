/* One request of an E2B SDK, and how it is turned into calls of operations. */
#pragma once

#include "common/http.h"
#include "ops/operation.h"
#include "store/ticket.h"

/* It has been authenticated, and counted against its plan, once for the whole request. */
struct e2b_caller {
    struct api_key key;
    const char *credential;
    const struct ticket_grant *grant; /* in its place, for one that showed a pass */
};

struct e2b_request {
    struct http_exchange *exchange;
    struct arena *arena;
    struct e2b_caller caller;
    const char *sandbox_id;
    const char *item_id;       /* of a snapshot, a template or a context */
    struct field_source input; /* the query, or the JSON of the body */

    /* For a handler to set, unless it streams. */
    int status;   /* if not its route's */
    cJSON *reply; /* starts as an empty object */
};

typedef int e2b_handler(struct e2b_request *request, struct error *err);

/*
 * Dispatches `call` for the caller. Fill in `operation`, `arena`, and any of `input`, the ids, a
 * body and a stream. The result holds no raw JSON, so every getter works on it. Suspends.
 */
MUST_CHECK int e2b_dispatch(const struct e2b_caller *caller, struct call *call, struct error *err);
/* The same on the request's sandbox and item, in its arena. `input` and `ret` may be NULL. */
MUST_CHECK int e2b_call(struct e2b_request *request, const struct operation *operation,
                        const cJSON *input, const cJSON **ret, struct error *err);
/* Whether the caller has the operation's scope. Asking leaves no denial in the audit trail. */
bool e2b_may_call(const struct e2b_request *request, const struct operation *operation);

/* Reads the request's input into `out`. */
MUST_CHECK int e2b_read(struct e2b_request *request, const struct field *fields, void *out,
                        struct error *err);
/* Makes the reply a list, and gives it. */
cJSON *e2b_reply_list(struct e2b_request *request);

/* What E2B has and we lack. A table of these ends with a zeroed row. */
struct e2b_gap {
    const char *field;
    const char *advice;
};

/* Fails if `object` asks for one of them, by anything but false, null or an empty value. */
MUST_CHECK int e2b_refuse_gaps(const cJSON *object, const struct e2b_gap *gaps, struct error *err);
/* Fails for any user but the sandbox's one. NULL and "" stand for that. */
MUST_CHECK int e2b_check_user(const char *name, struct error *err);
/* An absolute path. E2B's relative ones, and ~, start at the home directory. */
const char *e2b_path(struct arena *arena, const char *path);
