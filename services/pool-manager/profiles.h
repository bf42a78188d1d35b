/* The pools that the operator has asked for. */
#pragma once

#include "runtime/runtime.h"

struct profile {
    struct pod_spec spec;
    int64_t size;
    const char *name; /* for people: the operator's own, or `key` */
    char key[PROFILE_SIZE];
};

extern const struct setting profile_settings[];

/* Both last as long as the process, once loaded. */
extern struct profile *profiles;
extern size_t profile_count;

MUST_CHECK int profiles_load(const struct runtime *runtime, struct error *err);
