/* A small file that holds a credential, and that its platform may replace at any time. */
#pragma once

#include "common/arena.h"

/*
 * Gives its text, without the white space around it, in `arena`. Fails with -errno, which is -EFBIG
 * if the file has more than `most_bytes`. In a task, it suspends and reads on the thread pool.
 */
MUST_CHECK int token_file_read(const char *path, size_t most_bytes, struct arena *arena,
                               const char **ret);
