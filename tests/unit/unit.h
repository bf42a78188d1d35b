/* What the unit tests share. Assert outside tasks: cmocka's longjmp cannot leave a coroutine. */
#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base.h"

#define FOR_EACH_CASE(each, cases)                                                                 \
    for (__typeof__((cases)[0]) *each = (cases); each < (cases) + ARRAY_SIZE(cases); each++)

/* A string literal's bytes, NULs and all. */
#define BYTES(literal) ((struct slice){(literal), sizeof(literal) - 1})

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" is not in \"%s\"", part, text);                                       \
    } while (0)

/* The same numbers on every run, below `bound`. */
static inline size_t seeded_random(uint64_t *seed, size_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 33) % bound;
}
