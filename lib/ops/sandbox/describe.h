/* Sandboxes as clients see them. */
#pragma once

#include "ops/operation.h"

/* Replaces the contents of `object`, which then refers to the sandbox's strings. */
void sandbox_describe(const struct sandbox *sandbox, cJSON *object);

/* The live sandboxes that the caller may see and that have all of `metadata`, which may be NULL. */
struct sandbox_filter sandbox_filter_for(const struct call *call, const cJSON *metadata);

#define SANDBOX_METADATA_FIELD(offset)                                                             \
    {                                                                                              \
        "metadata", FIELD_MAP, offset, .max = 16 * KiB                                             \
    }
