/* The user's terminal. Whatever is changed is put back on any exit but SIGKILL. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct terminal_size {
    int columns;
    int rows;
};

/* 80 by 24 if `fd` is no terminal, or does not say. */
struct terminal_size terminal_size(int fd);

/* Passes on every key of standard input as it is, and prints output as it is. */
MUST_CHECK int terminal_make_raw(struct error *err);
/* For when a program was cut off that may have had the mouse, or a screen of its own. */
void terminal_reset_modes(void);
/* Does nothing if nothing was changed. */
void terminal_restore(void);

/* Asks for a line without showing it or, from a pipe or a file, reads all. Drops one line end. */
MUST_CHECK int terminal_read_secret(const char *prompt, struct buffer *out, struct error *err);
