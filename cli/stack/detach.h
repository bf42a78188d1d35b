/* Going into the background in two steps, so that the caller learns how start-up went. */
#pragma once

#include "common/error.h"

/*
 * Returns in a child that has its own session. The parent passes on a request to stop, and exits:
 * with 0 at detach_finish(), or with the child's status if that ends first.
 */
MUST_CHECK int detach_begin(struct error *err);

/* Lets go of the caller's descriptors, sending further output to `log_fd`, and frees the parent. */
MUST_CHECK int detach_finish(int log_fd, struct error *err);
