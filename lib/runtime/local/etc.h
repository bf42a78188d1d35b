/* The made-up /etc that every sandbox sees. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/*
 * Writes the directory "etc" in `dir_fd`, which running pods and other processes may be using.
 * Gives the names, ending with NULL, of the parts of an image's own /etc that its /usr relies on;
 * each has a mount point there. Blocks.
 */
MUST_CHECK int etc_prepare(struct arena *arena, int dir_fd, const char ***ret_borrowed,
                           struct error *err);
