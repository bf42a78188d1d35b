/* The environment of everything that runs in the sandbox. Variables are JSON objects of strings. */
#pragma once

#include <jansson.h>

#include "common/arena.h"
#include "common/error.h"

/* Takes the agent's own environment as the image's. */
void environment_setup(void);
/* The path of the shell that runs commands. */
const char *environment_shell(void);

/* Each wins over those before it. */
enum environment_layer {
    LAYER_IMAGE,
    LAYER_PLATFORM, /* such as where the proxy is, and whom to trust */
    LAYER_SECRETS,
    LAYER_SANDBOX, /* its own `env` */
    LAYER_COUNT,
};

/* Borrowed, and valid until the task suspends. NULL if the layer is empty. */
json_t *environment_get(enum environment_layer layer);
/* Both leave `variables` as it is, and accept NULL. The second keeps the layer's other names. */
void environment_set(enum environment_layer layer, json_t *variables);
void environment_merge(enum environment_layer layer, json_t *variables);
/* Replaces the secrets, unless it has those of a later version. */
void environment_set_secrets(json_t *variables, int64_t version);
/* Empties every layer but the image's. */
void environment_forget_sandbox(void);

/* Fails with VALIDATION_ERROR unless `variables` can be an environment. */
MUST_CHECK int environment_check(json_t *variables, struct error *err);

/* NAME=value strings, ending with NULL. `overrides`, which may be NULL, win over the layers,
 * which win over the defaults of a terminal. */
const char **environment_build(struct arena *arena, json_t *overrides, bool has_terminal);
