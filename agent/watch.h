/*
 * A descriptor that one task waits on again and again. It stays registered with the loop between
 * waits, which saves five system calls on each, compared with socket_wait().
 */
#pragma once

#include "common/clock.h"

struct watch;

/* Takes over `fd` and makes it non-blocking. */
struct watch *watch_open(int fd);
/* Accepts NULL. */
void watch_close(struct watch *watch);
int watch_fd(const struct watch *watch);

/* Suspends until a read has something to say. Fails with -ETIMEDOUT or -ECANCELED. */
MUST_CHECK int watch_wait(struct watch *watch, deadline_t deadline);
