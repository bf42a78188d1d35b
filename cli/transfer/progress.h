/* A line on standard error that shows how far a transfer is, if that is a terminal. */
#pragma once

#include "common/base.h"

struct progress {
    const char *label;
    int64_t total; /* -1 if it is not known */
    int64_t done;
    int64_t started_us;
    int64_t drawn_us;
    bool is_shown;
};

struct progress progress_begin(const char *label, int64_t total);
void progress_add(struct progress *progress, int64_t bytes);
/* Prints a line of its own on standard error, terminal or not. The text may be anyone's. */
void progress_warn(struct progress *progress, const char *format, ...) PRINTF(2);
/* Leaves the last state on the screen. */
void progress_end(struct progress *progress);
#define cleanup_progress CLEANUP(progress_end)
