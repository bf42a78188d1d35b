/* The stack's own Redis, which keeps nothing on disk and listens on a private Unix socket. */
#pragma once

#include "process.h"
#include "stack.h"

MUST_CHECK int redis_server_find(const char **ret, struct error *err);
MUST_CHECK int redis_server_prepare(const struct stack *stack, struct launch *ret,
                                    struct error *err);
const char *redis_server_url(const struct stack *stack);
/* Suspends while it logs in. */
MUST_CHECK int redis_server_check(const struct stack *stack, deadline_t deadline,
                                  struct error *err);
