/* Standard input and output, for a task that must not hold up the others. Calls suspend. */
#pragma once

#include "common/buffer.h"
#include "common/clock.h"

/* Appends the next bytes, and gives their count: 0 at the end. Or -ETIMEDOUT or -ECANCELED. */
MUST_CHECK int standard_read(struct buffer *out, deadline_t deadline);
/* `bytes` must stay in place meanwhile. */
MUST_CHECK int standard_write(int fd, struct slice bytes);
