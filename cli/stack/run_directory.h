/*
 * What exists only while a stack runs: its sockets and its manifest.
 *
 * A socket's path holds 107 bytes, so they live in a short directory outside the state directory,
 * whose link `run` points there. A link that is still there marks a stack that did not stop
 * cleanly; the next one takes the directory over, so that surviving sandboxes stay reachable.
 *
 * Under root, Postgres and the sandboxes have uids of their own. If those cannot reach the state
 * directory, their two folders are bound into the run directory. The mounts are in the caller's
 * namespace, so the paths given to the services hold for any process.
 */
#pragma once

#include "stack.h"

/* Sets `run_dir` if the link leads to this stack's own run directory. */
bool run_directory_find(struct stack *stack);

/* The rest need the lock. */
bool run_directory_was_left(const struct stack *stack);
/* Finds or makes it, and sets `run_dir`, `postgres_dir` and `sandboxes_dir`. */
MUST_CHECK int run_directory_open(struct stack *stack, struct error *err);
MUST_CHECK int run_directory_remove(struct stack *stack, struct error *err);

const char *run_directory_path(const struct stack *stack, const char *name);
