/* The stack's key and passwords, made once and kept in secrets.json. */
#pragma once

#include "stack.h"

/* Both fill in `stack->secrets`. */
MUST_CHECK int secrets_load(struct stack *stack, struct error *err);
/* Hold the lock. */
MUST_CHECK int secrets_load_or_create(struct stack *stack, struct error *err);
