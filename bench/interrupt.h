/* Ctrl-C only raises a flag, so the call in flight ends and everything unwinds in order. */
#pragma once

#include "common/error.h"

void interrupt_watch(void);
/* The signal that has asked us to stop, or 0. */
int interrupt_signal(void);
/* Sleeps. Fails with -ECANCELED once we have been asked to stop. */
MUST_CHECK int pause_ms(int64_t milliseconds, struct error *err);
