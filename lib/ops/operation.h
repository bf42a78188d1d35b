/*
 * Every operation of the product is a row here, and one dispatcher enforces the row. A front end,
 * such as the REST routes, only fills in a `struct call` and presents what comes back.
 */
#pragma once

#include "ops/page.h"
#include "store/account.h"
#include "store/sandbox.h"

#define SCOPE_CREATE "sandbox:create"
#define SCOPE_READ "sandbox:read"
#define SCOPE_WRITE "sandbox:write"
#define SCOPE_EXECUTE "sandbox:execute"
#define SCOPE_ACCOUNT_READ "account:read"
#define SCOPE_ACCOUNT_WRITE "account:write"
#define SCOPE_SECRET_READ "secret:read"
#define SCOPE_SECRET_WRITE "secret:write"
#define SCOPE_AUDIT_READ "audit:read"
#define SCOPE_ANY "any" /* every valid key has it */

/* On one sandbox. Each includes those before it. */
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
     * after it fails with -ESTALE or for want of the agent, so until it has committed, or has set
     * `cannot_repeat`, it must be safe to repeat.
     */
    int (*run)(struct call *call, struct error *err);
    const struct field *fields;
    size_t request_size;
    const void *defaults; /* the request before any field is read; NULL: zeroed */

    const char *scope; /* NULL: open to callers without a key */
    enum role role;
    const char *audit; /* the action of its event; NULL: it has none */

    bool needs_admin;      /* of the organization */
    bool needs_credit;     /* or a subscription, if billing is on */
    bool needs_agent;      /* the sandbox must be running */
    bool outlives_sandbox; /* it also runs on one that has ended */
    bool takes_body;       /* besides its fields, raw bytes come through `read_body` */
    bool is_endless;     /* it may follow its agent for ever, and resumes after a lost connection */
    bool is_replayable;  /* a repeat with the same idempotency key gets the first result */
    bool may_be_queued;  /* see call_was_queued() */
    bool is_cancellable; /* it stops when the caller leaves; others always run to their end */
};

/* What raw bytes are about to follow. */
struct bytes_head {
    int64_t size;             /* -1: not known */
    const char *file_name;    /* to save them under, or NULL */
    const char *content_type; /* printable ASCII; NULL: not known */
    const char *version; /* changes with the content; letters, digits and dashes. NULL: no ranges */
    bool is_partial;     /* they are the part of `whole_size` bytes that starts at `offset` */
    int64_t offset;
    int64_t whole_size;
};

/*
 * How a front end takes results that come in pieces: either events, or raw bytes. Each call
 * suspends, and fails if the caller left. The stream ends when the operation returns.
 */
struct call_stream {
    /* `execution_id` is NULL unless the events are a command's. */
    int (*open)(struct call *call, const char *execution_id);
    /* `id` is where to resume after this event, or NULL. */
    int (*emit)(struct call *call, const char *id, const cJSON *event);
    int (*keep_alive)(struct call *call);

    int (*open_bytes)(struct call *call, const struct bytes_head *head);
    /* Copies them before it suspends. None means that no more follow, though input still may. */
    int (*write_bytes)(struct call *call, struct slice bytes);
};

struct call {
    /* From the front end. */
    const struct operation *operation;
    struct arena *arena;
    const char *credential;
    const struct ticket_grant *grant; /* in its place, for a caller that came with a ticket */
    const char *origin;               /* where the caller says that it reached us, or NULL */
    const struct client_address *client_address; /* NULL if the call came from within */
    struct job_fence fence;        /* in place of both, for a job, which fills in `caller` itself */
    bool is_nested;                /* likewise, for a step of another call (ops/nested.h) */
    const char *queued_request_id; /* for a create whose turn has come */
    bool can_answer_queued; /* the caller may be told that a create waits, without having asked */
    const char *sandbox_id;
    const char *item_id; /* of whatever else the path names, such as a process or a secret */
    const char *part_id; /* of something within that item */
    const char *idempotency_key;
    const char *resume_execution_id;
    const char *resume_after;
    const char *range;    /* as in HTTP: "bytes=0-99" */
    const char *if_range; /* the range holds only for this version, in double quotes */
    bool wants_head_only; /* of a stream: opening it will end the call */
    /* Called only once the caller is admitted, so that nobody else can make us read
     * a large body. */
    int (*read_input)(struct call *call, int64_t limit, struct field_source *ret,
                      struct error *err);
    /* The next piece, valid until the task suspends; none at the end. Any one task may call it. */
    int (*read_body)(struct call *call, struct slice *ret, struct error *err);
    int64_t body_size; /* -1: not known */
    const struct call_stream *stream;

    /* For the operation. */
    struct api_key caller;
    const cJSON *input;
    void *request; /* the input, as `fields` describe it */
    struct sandbox *sandbox;
    cJSON *event_details;
    void *progress;         /* whatever it wants to keep when it is run again */
    bool has_made_progress; /* set it to earn a fresh period of retries */
    bool cannot_repeat;     /* set it once running again could do something twice */

    /* ops/rule/screen.h's own. */
    struct file_screen *file_screen;

    /* For the front end: a result, or the JSON of one that is being replayed. */
    cJSON *result;
    const char *replayed_result;

    /* The dispatcher's own. */
    int64_t started_us;
    const char *fingerprint;
    bool is_recorded;
    const char *hidden_sandbox_id; /* a private one that the caller was told does not exist */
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
extern const struct operation op_process_start;
extern const struct operation op_process_list;
extern const struct operation op_process_get;
extern const struct operation op_process_logs;
extern const struct operation op_process_stream;
extern const struct operation op_process_stdin;
extern const struct operation op_process_signal;
extern const struct operation op_process_resize;
extern const struct operation op_process_kill;
extern const struct operation op_file_write_one;
extern const struct operation op_file_upload;
extern const struct operation op_file_download;
extern const struct operation op_file_list;
extern const struct operation op_file_stat;
extern const struct operation op_file_glob;
extern const struct operation op_file_mkdir;
extern const struct operation op_file_delete;
extern const struct operation op_file_move;
extern const struct operation op_file_copy;
extern const struct operation op_file_watch;
extern const struct operation op_archive_upload;
extern const struct operation op_archive_download;
extern const struct operation op_tunnel_create;
extern const struct operation op_tunnel_list;
extern const struct operation op_tunnel_delete;
extern const struct operation op_port_connect;
extern const struct operation op_sandbox_usage;
extern const struct operation op_ticket_create;

/* Authenticates, limits, validates, authorizes, runs and records the call. Suspends. */
MUST_CHECK int operation_dispatch(struct call *call, struct error *err);

/*
 * For an operation that changes state: its event, and its result under any idempotency key, to
 * commit with the change. Fill in the result and the event's details first.
 */
struct journal call_journal(struct call *call);
/* For one on what came from a sandbox: its event is that sandbox's, and as private. */
void call_attribute(struct call *call, const char *sandbox_id);
/* For one that takes long: starts to commit its event now, instead of after it.
 * Does not suspend. */
void call_record_now(struct call *call);
/* Suspends until that event is safe. */
void call_await_record(const struct call *call);
/* Commits the event, since a caller may leave as soon as it has the last byte, and opens the call's
 * stream of bytes. Suspends. */
MUST_CHECK int call_open_bytes(struct call *call, const struct bytes_head *head, struct error *err);
/* The dispatcher's last step: records what the operation has not. `r` is how it ended. Suspends. */
void call_record_outcome(struct call *call, int r, const struct error *err);

/* Records the failure if it was for lack of rights. Does not suspend. */
void call_record_denial(const struct call *call, const struct error *err);

/* Adds `pagination` to the result, for a page that holds `count` of `total` items. */
void call_describe_page(struct call *call, int64_t limit, int64_t offset, int64_t count,
                        int64_t total);

/* A digest of `parts`, in the call's arena. A NULL part differs from an empty one. May suspend. */
const char *call_digest(const struct call *call, const char *const *parts, size_t count);
/*
 * An id for what a call makes in its sandbox, after a `prefix` of three letters. It comes from the
 * idempotency key, if there is one, so that a repeat names the same thing.
 */
const char *call_choose_id(const struct call *call, const char *prefix);
/* Whether its result, new or replayed, only says that it waits in a queue. */
bool call_was_queued(const struct call *call);
/* Whether the caller may see every sandbox of its organization, private or not. */
bool call_is_by_admin(const struct call *call);
