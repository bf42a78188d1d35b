/* Signals as events that a task waits for. */
#pragma once

#include <signal.h>

#include "common/error.h"

/*
 * From now on SIGINT, SIGTERM, SIGHUP (except under nohup) and SIGCHLD arrive only through the
 * descriptor. Call it before anything has used the thread pool.
 */
MUST_CHECK int signals_open(int *ret_fd, struct error *err);

/* Has one more signal arrive there, on the same terms. */
void signals_add(int fd, int number);

/* Suspends until the next signal, and gives its number. Fails with -ECANCELED. */
int signals_next(int fd);

/* Ends the process by `number`, so that a calling shell sees the signal and leaves its loop. */
_Noreturn void signals_die(int number);
