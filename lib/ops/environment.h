/* Environment variables, of a sandbox or of one command. They reach a process as data. */
#pragma once

#include "common/fields.h"

/* Linux's limit on one argument or variable, without its terminator. */
#define LONGEST_ARGUMENT (128 * KiB - 1)

#define ENVIRONMENT_FIELD(offset)                                                                  \
    {                                                                                              \
        "env", FIELD_MAP, offset, .max = 256 * KiB                                                 \
    }

/* Refuses a variable that no process could be started with. `env` may be NULL. */
MUST_CHECK int environment_check(const cJSON *env, struct error *err);
