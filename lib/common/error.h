/* Functions return 0 or -errno, and say what went wrong in a `struct error`. */
#pragma once

#include "common/base.h"

/* A failure that a client may see: its HTTP status and stable code. */
struct error_kind {
    int status;
    const char *code;
};

struct error {
    const struct error_kind *kind; /* NULL: the message is for the log alone */
    int retry_after_seconds;
    char message[640];
    char details[192]; /* a JSON object, or empty */
};

void error_describe(struct error *err, const struct error_kind *kind, int cause, const char *format,
                    ...) PRINTF(4);

/* Records an internal failure as "message: strerror" and gives `negative_errno` back. */
#define error_set(err, negative_errno, ...)                                                        \
    ({                                                                                             \
        int cause_ = (negative_errno);                                                             \
        error_describe(err, NULL, cause_, __VA_ARGS__);                                            \
        cause_ < 0 ? cause_ : -EIO;                                                                \
    })

/* The same, for a message that already says everything. */
#define error_text(err, negative_errno, ...)                                                       \
    (error_describe(err, NULL, 0, __VA_ARGS__), (negative_errno))

/* Records a failure that the client will read, and gives ERROR_REFUSED. */
#define ERROR_REFUSED (-EBADR)
#define error_api(err, kind, ...) (error_describe(err, &(kind), 0, __VA_ARGS__), ERROR_REFUSED)

/* Puts context before an internal message, and gives `r` back.
 * A client's message stays as it is. */
#define error_wrap(err, r, ...) (error_add_context(err, __VA_ARGS__), (r))
void error_add_context(struct error *err, const char *format, ...) PRINTF(2);

/* Sets the details of the error just recorded. The format gives JSON: pass it no user's text. */
void error_details(struct error *err, const char *format, ...) PRINTF(2);

/* A VALIDATION_ERROR whose details name the field. `field` is our own text, never a user's. */
#define error_field(err, field, ...)                                                               \
    (error_describe(err, &ERROR_VALIDATION, 0, __VA_ARGS__), error_name_field(err, field),         \
     ERROR_REFUSED)
void error_name_field(struct error *err, const char *field);

extern const struct error_kind ERROR_VALIDATION;
extern const struct error_kind ERROR_MALFORMED_REQUEST;
extern const struct error_kind ERROR_UNAUTHORIZED;
extern const struct error_kind ERROR_ROUTE_NOT_FOUND;
extern const struct error_kind ERROR_METHOD_NOT_ALLOWED;
extern const struct error_kind ERROR_REQUEST_TIMEOUT;
extern const struct error_kind ERROR_PAYLOAD_TOO_LARGE;
extern const struct error_kind ERROR_HEADERS_TOO_LARGE;
extern const struct error_kind ERROR_INTERNAL;
extern const struct error_kind ERROR_UNAVAILABLE;
