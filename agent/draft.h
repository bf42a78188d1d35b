/*
 * A file's new contents, which nobody sees under its name until they are committed. Every call
 * suspends, and explains a failure as file_explain() does.
 */
#pragma once

#include "common/buffer.h"
#include "file.h"

/* That of the file being replaced, or else what the umask leaves. */
#define DRAFT_USUAL_MODE (-1)

struct draft {
    const char *path;
    int64_t mode;
    struct place place;
    char temporary_name[TEMPORARY_NAME_SIZE]; /* empty when there is no such file */
    int fd;
    int64_t size;
    struct buffer unwritten; /* the last of those bytes */
};

/* `path` is absolute. Makes its missing parents. Whatever the result, end with draft_close(). */
MUST_CHECK int draft_open(const char *path, int64_t mode, struct draft *draft, struct error *err);
MUST_CHECK int draft_append(struct draft *draft, struct slice bytes, struct error *err);
MUST_CHECK int draft_commit(struct draft *draft, struct error *err);
/* Removes a draft that was not committed. */
void draft_close(struct draft *draft);
