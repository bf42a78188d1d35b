#include "file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/crypto.h"
#include "common/task.h"
#include "disk.h"
#include "options.h"
#include "protocol/errors.h"

#define WORKSPACE "/workspace"
#define NOT_REGULAR (-ENXIO)

static const struct reason {
    int negative_errno;
    const struct error_kind *kind;
    const char *text;
} reasons[] = {
    {-ENOENT, &ERROR_FILE_NOT_FOUND, "there is no such file"},
    {-EACCES, &ERROR_PERMISSION_DENIED, "permission denied"},
    {-EPERM, &ERROR_PERMISSION_DENIED, "permission denied"},
    {-EBUSY, &ERROR_PERMISSION_DENIED, "it is a mount point"},
    {-EROFS, &ERROR_PERMISSION_DENIED, "the file system is read-only there"},
    {PATH_IN_PROCFS, &ERROR_PERMISSION_DENIED, "it leads into /proc, which only commands can use"},
    {-EISDIR, &ERROR_IS_A_DIRECTORY, "it names a directory"},
    {-ENOTDIR, &ERROR_NOT_A_DIRECTORY, "a part of the path before a slash is not a directory"},
    {-ENOSPC, &ERROR_DISK_FULL, "the sandbox's disk is full"},
    {-EDQUOT, &ERROR_DISK_FULL, "the sandbox's disk is full"},
    {-EFBIG, &ERROR_FILE_TOO_LARGE, "it would be larger than the sandbox allows a file to be"},
    {NOT_REGULAR, &ERROR_VALIDATION, "it is a pipe, socket or device, not a regular file"},
    {-ELOOP, &ERROR_VALIDATION, "it leads through too many symbolic links"},
    {-ENAMETOOLONG, &ERROR_VALIDATION, "the path, or a name in it, is too long"},
};

int file_explain(int negative_errno, const char *verb, const char *path, struct error *err)
{
    struct reason reason = {negative_errno, &ERROR_UNAVAILABLE, strerror(-negative_errno)};
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        if (reasons[i].negative_errno == negative_errno)
            reason = reasons[i];
    return error_api(err, *reason.kind, "cannot %s %.400s: %s", verb, path, reason.text);
}

const char *file_absolute_path(struct arena *arena, const char *path)
{
    if (*path == '/')
        return path;
    path = after_prefix(path, "./") ?: path;
    return *path ? arena_printf(arena, WORKSPACE "/%s", path) : WORKSPACE;
}

struct blocking_step {
    int (*function)(void *argument);
    void *argument;
    int result;
};

static void run_step(void *argument)
{
    struct blocking_step *step = argument;
    step->result = step->function(step->argument);
}

static int on_thread_pool(int (*function)(void *argument), void *argument)
{
    struct blocking_step step = {function, argument};
    task_offload(run_step, &step);
    return step.result;
}

static int check_regular(const struct stat *status)
{
    return S_ISREG(status->st_mode) ? 0 : S_ISDIR(status->st_mode) ? -EISDIR : NOT_REGULAR;
}

struct opening {
    const char *path;
    struct stat status;
};

/* Gives the descriptor. */
static int open_regular(void *argument)
{
    struct opening *opening = argument;
    struct place place;
    int r = path_resolve(opening->path, false, &place);
    if (r < 0)
        return r;
    cleanup_fd int directory_fd = place.directory_fd;
    r = place.exists ? check_regular(&place.status) : -ENOENT;
    if (r < 0)
        return r;

    /* It may have been swapped for a link or a FIFO since. */
    cleanup_fd int fd =
        openat(directory_fd, place.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &opening->status) < 0)
        return -errno;
    return check_regular(&opening->status) ?: take_fd(&fd);
}

int file_open(const char *path, int *ret_fd, int64_t *ret_size, struct error *err)
{
    struct opening opening = {path};
    int fd = on_thread_pool(open_regular, &opening);
    if (fd < 0)
        return file_explain(fd, "read", path, err);
    *ret_fd = fd;
    *ret_size = opening.status.st_size;
    return 0;
}

/* A rename asks only the directory, so the file's own permissions are checked here. */
static int check_replaceable(const struct place *place)
{
    int r = check_regular(&place->status);
    if (r == 0 && faccessat(place->directory_fd, place->name, W_OK, 0) < 0)
        return -errno;
    return r;
}

static int create_temporary(void *argument)
{
    struct draft *draft = argument;
    struct place *place = &draft->place;
    int r = path_resolve(draft->path, true, place);
    if (r == 0 && place->exists)
        r = check_replaceable(place);
    if (r < 0)
        return r;

    draft->fd = openat(place->directory_fd, draft->temporary_name,
                       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, place->exists ? 0600 : 0666);
    return draft->fd < 0 ? -errno : 0;
}

int file_open_draft(const char *path, struct draft *draft, struct error *err)
{
    *draft = (struct draft){.path = path, .place.directory_fd = -1, .fd = -1};
    crypto_random_id(".emberpod-", draft->temporary_name, sizeof draft->temporary_name);

    /* Refused first, or the directory that it names would be made as a parent. */
    const char *name = basename(path);
    bool names_directory = streq(name, "") || streq(name, ".") || streq(name, "..");
    int r = names_directory ? -EISDIR : on_thread_pool(create_temporary, draft);
    if (r < 0) {
        draft->temporary_name[0] = '\0';
        return file_explain(r, "write", path, err);
    }
    return 0;
}

int file_append_to_draft(struct draft *draft, struct slice bytes, struct error *err)
{
    int64_t size = draft->size + (int64_t)bytes.size;
    bool is_too_large = options.max_file_bytes >= 0 && size > options.max_file_bytes;
    int r = is_too_large ? -EFBIG : disk_write(draft->fd, bytes, draft->size);
    if (r < 0)
        return file_explain(r, "write", draft->path, err);
    draft->size = size;
    return 0;
}

static int rename_into_place(void *argument)
{
    struct draft *draft = argument;
    const struct place *place = &draft->place;
    if (place->exists && fchmod(draft->fd, place->status.st_mode & ALLPERMS) < 0)
        return -errno;
    /* Closed first: a program that is open for writing cannot be run. */
    if (close(take_fd(&draft->fd)) < 0 ||
        renameat(place->directory_fd, draft->temporary_name, place->directory_fd, place->name) < 0)
        return -errno;
    draft->temporary_name[0] = '\0';
    return 0;
}

int file_commit_draft(struct draft *draft, struct error *err)
{
    int r = on_thread_pool(rename_into_place, draft);
    return r < 0 ? file_explain(r, "write", draft->path, err) : 0;
}

static void remove_temporary(void *argument)
{
    struct draft *draft = argument;
    close_fd(&draft->fd);
    unlinkat(draft->place.directory_fd, draft->temporary_name, 0);
}

void file_close_draft(struct draft *draft)
{
    if (draft->temporary_name[0])
        task_offload(remove_temporary, draft);
    close_fd(&draft->place.directory_fd);
}
