/* A file that takes its name only once it is whole. Calls block. */
#pragma once

#include "common/crypto.h"

#define DRAFT_PREFIX ".emberpod-"

/* Zeroed, it is closed. */
struct draft {
    int directory_fd; /* someone else's */
    int fd;
    char name[sizeof DRAFT_PREFIX + ID_SIZE];
};

/* Chooses a name in the directory, for the caller to make a link under. */
const char *draft_reserve(struct draft *draft, int directory_fd);
/* Also makes the file, with `mode` less the umask. Fails with -ENOSPC unless `size` bytes fit. */
MUST_CHECK int draft_open(struct draft *draft, int directory_fd, mode_t mode, int64_t size);
/* Replaces whatever has that name, but a directory. It follows no link. */
MUST_CHECK int draft_commit(struct draft *draft, const char *name);
/* Removes it, unless it was committed. */
void draft_discard(struct draft *draft);
#define cleanup_draft CLEANUP(draft_discard)
