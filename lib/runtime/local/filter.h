/* The seccomp filters of every sandbox, as BPF programs for this machine. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/* A call must pass both. They are two because libseccomp cannot say "allow, except with...". */
struct filters {
    struct slice calls;     /* the allow-list */
    struct slice arguments; /* refuses some uses of allowed calls */
};

MUST_CHECK int filters_compile(struct arena *arena, struct filters *ret, struct error *err);
