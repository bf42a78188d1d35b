/* What `grade` scores: whatever the API shows of a deployment's security and readiness. */
#pragma once

#include "../client/loan.h"

struct evidence {
    struct api_client *api;
    const cJSON *health;
    struct loan trial;        /* a sandbox with the defaults */
    struct error trial_error; /* why it has none */
};

struct criterion {
    const char *name;
    const char *area;
    int weight;
    /* Suspends. Gives 1 if it is met and 0 if not, or fails if it cannot tell. Either way, `note`
     * says what it found. */
    int (*judge)(struct evidence *evidence, struct error *note);
    const char *fix;
};

/* Ends with a zeroed row. */
extern const struct criterion criteria[];
