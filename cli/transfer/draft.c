#include "draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

const char *draft_reserve(struct draft *draft, int directory_fd)
{
    *draft = (struct draft){directory_fd, -1};
    return crypto_random_id(DRAFT_PREFIX, draft->name, sizeof draft->name);
}

int draft_open(struct draft *draft, int directory_fd, mode_t mode, int64_t size)
{
    /* A sparse file costs a sandbox nothing, and would fill this disk. */
    struct statvfs disk;
    if (size > 0 && fstatvfs(directory_fd, &disk) == 0 && disk.f_blocks > 0 &&
        (uint64_t)size / disk.f_frsize > disk.f_bavail)
        return -ENOSPC;
    const char *name = draft_reserve(draft, directory_fd);
    draft->fd = openat(directory_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
    return draft->fd < 0 ? -errno : 0;
}

int draft_commit(struct draft *draft, const char *name)
{
    bool is_done = (draft->fd < 0 || close(take_fd(&draft->fd)) == 0) &&
                   renameat(draft->directory_fd, draft->name, draft->directory_fd, name) == 0;
    int r = is_done ? 0 : -errno;
    /* Between two links to one file, a rename does nothing and leaves both. */
    draft_discard(draft);
    return r;
}

void draft_discard(struct draft *draft)
{
    if (!*draft->name)
        return;
    close_fd(&draft->fd);
    unlinkat(draft->directory_fd, draft->name, 0);
    *draft->name = '\0';
}
