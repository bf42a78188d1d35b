/* A sandbox that lasts as long as a command needs it. Calls suspend, and ignore cancellation. */
#pragma once

#include "../command.h"

/* Zeroed, it holds nothing. */
struct loan {
    struct api_client *api;
    const char *path;     /* "/sandbox/ID" */
    const cJSON *sandbox; /* as its create described it; NULL if it is the user's own */
};

/* `fields` are a create's, or NULL. If we are killed, it ends once it has been idle for a while. */
MUST_CHECK int loan_create(struct loan *loan, struct api_client *api, const cJSON *fields,
                           struct error *err);
/* The sandbox of the field `sandbox_id`, or else a new one from the field `new`. */
MUST_CHECK int loan_open(struct loan *loan, struct invocation *invocation, struct error *err);
#define LOAN_OPTIONS                                                                               \
    OPERAND("[SANDBOX]", TEXT, "sandbox_id", "Without it, a new one that is stopped at the end"),  \
        FIELD("--template", "NAME", TEXT, "new.template", "For a new sandbox"),                    \
        FIELD("--image", "NAME", TEXT, "new.image", "For a new sandbox")

/* Calls a route below the sandbox. This one can be cancelled. */
MUST_CHECK int loan_call(const struct loan *loan, const char *method, const char *action,
                         const cJSON *body, cJSON **ret, struct error *err);

/* Stops the sandbox if it was made here, or warns that it could not. */
void loan_end(struct loan *loan);
#define cleanup_loan CLEANUP(loan_end)
