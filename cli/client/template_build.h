#pragma once

#include "../command.h"

/*
 * Suspends while it copies the log of the latest build of the template in the field `name` to
 * `log`, which may be NULL. Gives the template. Fails, with the cause, if the build does.
 */
MUST_CHECK int template_build_await(struct invocation *invocation, FILE *log, cJSON **ret,
                                    struct error *err);
