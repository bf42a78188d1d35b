/* The sandbox's files, as its user sees them. Errors are for that user, and name the path. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "path.h"

/* A relative path starts at /workspace. */
const char *file_absolute_path(struct arena *arena, const char *path);
/* An absolute path without its "." parts and its doubled or trailing slashes. */
const char *file_tidy_path(struct arena *arena, const char *path);
/* `relative` may be empty. The caller frees the result. */
char *file_join(const char *top, const char *relative);

/* Reasons of our own, as numbers that no call on a file gives. */
#define FILE_NOT_REGULAR (-ENXIO)
#define FILE_NOT_DIRECTORY (-ENOTBLK)
#define FILE_TOO_DEEP (-ELNRNG)
#define FILE_REWRITTEN (-EREMCHG)

/* Records "cannot `verb` `path`" with the reason and its code, and gives ERROR_REFUSED.
 * A failure that is ERROR_REFUSED already keeps its message. */
int file_explain(int negative_errno, const char *verb, const char *path, struct error *err);
/* The same for a path beneath `top`. */
int file_explain_within(int negative_errno, const char *verb, const char *top, const char *relative,
                        struct error *err);

/* Whether that is more than all of the sandbox's disk. */
bool file_is_too_large(int64_t size);
/* Whether an open file has been written to since `before`. One that grew counts as appended to. */
bool file_was_rewritten(int fd, const struct stat *before);

#define TEMPORARY_PREFIX ".emberpod-"
#define TEMPORARY_NAME_SIZE 32

/* These three block. */

/* Gives a descriptor for reading. It follows no link, and waits for no FIFO. */
MUST_CHECK int file_open_regular(int directory_fd, const char *name, struct stat *ret_status);
/* A rename asks only the directory, so this checks the file's own permissions. */
MUST_CHECK int file_check_replaceable(const struct place *place);
/* Lets its owner change a read-only directory, such as those in Go's caches. */
MUST_CHECK int file_unlock_directory(int directory_fd, const char *name);

/* Suspends. `path` is absolute. */
MUST_CHECK int file_open(const char *path, int *ret_fd, struct stat *ret_status, struct error *err);
