/* The sandbox's regular files, as its user sees them.
 * Errors are for that user, and name the path. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "path.h"

/* A relative path starts at /workspace. */
const char *file_absolute_path(struct arena *arena, const char *path);

/* Records "cannot `verb` `path`" with the reason and its code, and gives ERROR_REFUSED. */
int file_explain(int negative_errno, const char *verb, const char *path, struct error *err);

/* All of the following suspend, and take absolute paths. */

MUST_CHECK int file_open(const char *path, int *ret_fd, int64_t *ret_size, struct error *err);

/* A file's new contents, which nobody sees under its name until they are committed. */
struct draft {
    const char *path;
    struct place place;
    char temporary_name[32]; /* empty when there is no such file */
    int fd;
    int64_t size;
};

/* Makes missing parent directories. Whatever the result, end with file_close_draft(). */
MUST_CHECK int file_open_draft(const char *path, struct draft *draft, struct error *err);
MUST_CHECK int file_append_to_draft(struct draft *draft, struct slice bytes, struct error *err);
MUST_CHECK int file_commit_draft(struct draft *draft, struct error *err);
/* Removes a draft that was not committed. */
void file_close_draft(struct draft *draft);
