/*
 * Every operation of the product is a row here, and one dispatcher enforces the row. A front end,
 * such as the REST routes, only fills in a `struct call` and presents what comes back.
 */
#pragma once

#include "common/fields.h"
#include "store/account.h"
#include "store/sandbox.h"

#define SCOPE_CREATE "sandbox:create"
#define SCOPE_READ "sandbox:read"
#define SCOPE_WRITE "sandbox:write"
#define SCOPE_EXECUTE "sandbox:execute"

/* Roles cannot be granted, so whoever may see a sandbox has all of them. */
enum role {
    ROLE_NONE, /* the operation is not about one sandbox */
    ROLE_VIEWER,
    ROLE_OPERATOR,
    ROLE_OWNER,
};

struct call;

struct operation {
    const char *name;
    /*
     * Fills in `call->result`, which starts empty. It is run again, on a freshly loaded sandbox,
     * after it fails with -ESTALE or for want of the agent, so until it has committed it must be
     * safe to repeat.
     */
    int (*run)(struct call *call, struct error *err);
    const struct field *fields;
    size_t request_size;
    const void *defaults; /* the request before any field is read; NULL: zeroed */

    const char *scope; /* NULL: open to callers without a key */
    enum role role;
    const char *audit; /* the action of its event; NULL: it has none */

    bool needs_agent;    /* the sandbox must be running */
    bool is_replayable;  /* a repeat with the same idempotency key gets the first result */
    bool is_cancellable; /* it stops when the caller leaves; others always run to their end */
};

/* How a front end takes results that come in pieces. Each call suspends, and fails if the caller
 * left. */
struct call_stream {
    int (*open)(struct call *call, const char *execution_id);
    /* `id` is where to resume after this event. */
    int (*emit)(struct call *call, const char *id, const cJSON *event);
    int (*keep_alive)(struct call *call);
};

struct call {
    /* From the front end. */
    const struct operation *operation;
    struct arena *arena;
    const char *credential;
    const char *sandbox_id;
    const char *idempotency_key;
    const char *resume_execution_id;
    const char *resume_after;
    /* Called only once the caller is admitted, so that nobody else can make us read
     * a large body. */
    int (*read_input)(struct call *call, int64_t limit, struct field_source *ret,
                      struct error *err);
    const struct call_stream *stream;

    /* For the operation. */
    struct api_key caller;
    const cJSON *input;
    void *request; /* the input, as `fields` describe it */
    struct sandbox *sandbox;
    cJSON *event_details;
    void *progress;         /* whatever it wants to keep when it is run again */
    bool has_made_progress; /* set it to earn a fresh period of retries */

    /* For the front end: a result, or the JSON of one that is being replayed. */
    cJSON *result;
    const char *replayed_result;

    /* The dispatcher's own. */
    const char *fingerprint;
    bool is_recorded;
    event_ticket ticket;
};

extern const struct operation op_register;
extern const struct operation op_sandbox_create;
extern const struct operation op_sandbox_get;
extern const struct operation op_sandbox_status;
extern const struct operation op_sandbox_list;
extern const struct operation op_sandbox_extend;
extern const struct operation op_sandbox_stop;
extern const struct operation op_sandbox_delete;
extern const struct operation op_sandbox_stop_many;
extern const struct operation op_command_execute;
extern const struct operation op_file_write;
extern const struct operation op_file_read;

/* Authenticates, limits, validates, authorizes, runs and records the call. Suspends. */
MUST_CHECK int operation_dispatch(struct call *call, struct error *err);

/*
 * For an operation that changes state: its event, and its result under any idempotency key, to
 * commit with the change. Fill in the result and the event's details first.
 */
struct journal call_journal(struct call *call);
/* For one that takes long: starts to commit its event now, instead of after it.
 * Does not suspend. */
void call_record_now(struct call *call);
/* Suspends until that event is safe. */
void call_await_record(const struct call *call);
/* The dispatcher's last step: records what the operation has not. `r` is how it ended. Suspends. */
void call_record_outcome(struct call *call, int r, const struct error *err);

/* A digest of `parts`, in the call's arena. A NULL part differs from an empty one. May suspend. */
const char *call_digest(const struct call *call, const char *const *parts, size_t count);
/* Whether the caller may see every sandbox of its organization, private or not. */
bool call_is_by_admin(const struct call *call);
