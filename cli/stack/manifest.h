/* What a supervisor tells the other commands about its stack, through a file in the
 * run directory. */
#pragma once

#include "common/json.h"
#include "component.h"
#include "stack.h"

struct manifest {
    const char *url;
    struct {
        pid_t pid;               /* 0 while it is not running */
        const char *metrics_url; /* services only; /metrics, /health and /ready lie below it */
    } components[COMPONENT_COUNT];
};

/* {url, components: [{name, pid, metrics_url}]}, in the order of the ids. */
cJSON *manifest_to_json(const struct manifest *manifest, struct arena *arena);

MUST_CHECK int manifest_write(const struct stack *stack, const struct manifest *manifest,
                              struct error *err);
MUST_CHECK int manifest_read(const struct stack *stack, struct manifest *ret, struct error *err);

/* The stack that runs in `dir` (NULL: the default), with its secrets. -ESRCH if none does. */
MUST_CHECK int manifest_find(struct arena *arena, const char *dir, struct stack *ret_stack,
                             struct manifest *ret, struct error *err);
