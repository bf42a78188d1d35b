/* Asks the components how they are. Calls suspend, for a few seconds at most. */
#pragma once

#include "manifest.h"

/* Succeeds if a service is ready, or a store accepts the stack's password. */
MUST_CHECK int health_check(const struct stack *stack, const struct manifest *manifest,
                            enum component_id id, struct error *err);

/* A service's /health, in `arena`. */
MUST_CHECK int health_report(const struct manifest *manifest, enum component_id id,
                             struct arena *arena, cJSON **ret, struct error *err);
