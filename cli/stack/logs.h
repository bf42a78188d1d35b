/* The files under logs/. Components append to them directly, so a log never waits for us. */
#pragma once

#include "stack.h"

struct log_file {
    const char *path; /* NULL until it is open */
    int fd;
    off_t opened_size;
};

/* Opens logs/NAME.log, which stays open as long as the stack's arena. */
MUST_CHECK int log_file_open(struct log_file *log, const struct stack *stack, const char *name,
                             struct error *err);
/* Moves the contents of a log that has grown large to NAME.log.1, replacing that. */
void log_file_trim(struct log_file *log);
/* Prints on standard error the last lines that were added since it was opened. */
void log_file_show_tail(const struct log_file *log);
