/*
 * Lets a command clean up after Ctrl-C, SIGTERM or SIGHUP. The signal cancels its task, and the
 * process ends by that signal once the command returns, a second Ctrl-C comes, or time is up.
 */
#pragma once

#include "common/error.h"
#include "common/task.h"

/* Call it in the command's task, before anything has used the thread pool. */
MUST_CHECK int interrupt_watch(struct error *err);

/* The signal that has come, or 0. */
int interrupt_signal(void);
/* Acts as if this one had. */
void interrupt_raise(int number);
/* Carries on as if none had. */
void interrupt_forget(void);

/* Suspends until the terminal's size may have changed. Fails with -ECANCELED. */
int interrupt_await_resize(void);

/* main() calls it after each command. It does not return if a signal has come. */
void interrupt_finish(void);
