/* The stack's own Postgres: a cluster in postgres/data, reached through a private Unix socket. */
#pragma once

#include "process.h"
#include "stack.h"

/* The directory of the programs that fit the stack's database, or the newest if it has none. */
MUST_CHECK int postgres_find(const struct stack *stack, const char **ret_bin, struct error *err);
/* Finds the server, and suspends while it creates the cluster if this is the first run. */
MUST_CHECK int postgres_prepare(const struct stack *stack, struct launch *ret, struct error *err);
/* Call before each start. */
void postgres_remove_stale_locks(const struct stack *stack);

const char *postgres_url(const struct stack *stack);
/* Removes libpq's variables from our environment: they could redirect it to the user's server. */
void postgres_ignore_environment(void);
/* Suspends while it logs in. */
MUST_CHECK int postgres_check(const struct stack *stack, struct error *err);
