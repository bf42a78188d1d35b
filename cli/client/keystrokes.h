/* Carries standard input to a process in a sandbox, each byte once and in order. */
#pragma once

#include "../api_client.h"

#define KEYSTROKES_HUNG_UP 1

/*
 * Suspends until the input or the process has ended, or the task is cancelled. `process` is its
 * path. On a terminal, "~." at the start of a line gives KEYSTROKES_HUNG_UP.
 */
MUST_CHECK int keystrokes_forward(struct api_client *api, const char *process, struct error *err);
