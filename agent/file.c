#include "file.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/buffer.h"
#include "disk.h"
#include "options.h"
#include "protocol/errors.h"
#include "protocol/pod_layout.h"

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
    {FILE_NOT_DIRECTORY, &ERROR_NOT_A_DIRECTORY, "it is not a directory"},
    {-EEXIST, &ERROR_FILE_EXISTS, "something of that name exists"},
    {-ENOTEMPTY, &ERROR_DIRECTORY_NOT_EMPTY, "it is a directory that is not empty"},
    {FILE_TOO_DEEP, &ERROR_VALIDATION, "it is more than 256 directories deep"},
    {-ENOSPC, &ERROR_DISK_FULL, "the sandbox's disk is full"},
    {-EDQUOT, &ERROR_DISK_FULL, "the sandbox's disk is full"},
    {-EFBIG, &ERROR_FILE_TOO_LARGE,
     "it would be larger than the sandbox allows a file to be (ephemeral_storage)"},
    {FILE_REWRITTEN, &ERROR_FILE_CHANGED, "it was rewritten while it was being read"},
    {FILE_NOT_REGULAR, &ERROR_VALIDATION, "it is a pipe, socket or device, not a regular file"},
    {-ELOOP, &ERROR_VALIDATION, "it leads through too many symbolic links"},
    {-ENAMETOOLONG, &ERROR_VALIDATION, "the path, or a name in it, is too long"},
};

int file_explain(int negative_errno, const char *verb, const char *path, struct error *err)
{
    if (negative_errno == ERROR_REFUSED)
        return ERROR_REFUSED;
    if (negative_errno == -ECANCELED)
        return error_set(err, -ECANCELED, "%s %.400s", verb, path);
    struct reason reason = {negative_errno, &ERROR_UNAVAILABLE, strerror(-negative_errno)};
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        if (reasons[i].negative_errno == negative_errno)
            reason = reasons[i];
    if (negative_errno == -ENOENT && *path && strchr(" \t\r\n", path[strlen(path) - 1]))
        reason.text = "there is no such file; the space or line end at its end is part of the name";
    return error_api(err, *reason.kind, "cannot %s %.400s: %s", verb, path, reason.text);
}

int file_explain_within(int negative_errno, const char *verb, const char *top, const char *relative,
                        struct error *err)
{
    cleanup_free char *path = file_join(top, relative);
    return file_explain(negative_errno, verb, path, err);
}

const char *file_absolute_path(struct arena *arena, const char *path)
{
    if (*path == '/')
        return path;
    path = after_prefix(path, "./") ?: path;
    return *path ? arena_printf(arena, POD_WORKSPACE "/%s", path) : POD_WORKSPACE;
}

const char *file_tidy_path(struct arena *arena, const char *path)
{
    cleanup_buffer struct buffer tidy = {0};
    while (*(path += strspn(path, "/"))) {
        size_t size = strcspn(path, "/");
        if (size > 1 || *path != '.')
            buffer_printf(&tidy, "/%.*s", (int)size, path);
        path += size;
    }
    return tidy.size ? arena_copy(arena, buffer_slice(&tidy)) : "/";
}

char *file_join(const char *top, const char *relative)
{
    return xasprintf("%s%s%s", top, *top && *relative && !streq(top, "/") ? "/" : "", relative);
}

bool file_is_too_large(int64_t size)
{
    return options.max_file_bytes >= 0 && size > options.max_file_bytes;
}

bool file_was_rewritten(int fd, const struct stat *before)
{
    struct stat now;
    return fstat(fd, &now) < 0 ||
           (now.st_size <= before->st_size && (now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
                                               now.st_mtim.tv_nsec != before->st_mtim.tv_nsec));
}

static int check_regular(const struct stat *status)
{
    return S_ISREG(status->st_mode) ? 0 : S_ISDIR(status->st_mode) ? -EISDIR : FILE_NOT_REGULAR;
}

/* The files under /sys claim a page, whatever they hold. */
static void correct_size(int fd, struct stat *status)
{
    if (status->st_size != getpagesize() || status->st_blocks > 0)
        return;
    cleanup_free char *page = xmalloc(status->st_size);
    ssize_t size = pread(fd, page, status->st_size, 0);
    if (size >= 0)
        status->st_size = size;
}

int file_open_regular(int directory_fd, const char *name, struct stat *ret_status)
{
    cleanup_fd int fd =
        openat(directory_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, ret_status) < 0)
        return -errno;
    int r = check_regular(ret_status);
    if (r < 0)
        return r;
    correct_size(fd, ret_status);
    return take_fd(&fd);
}

struct opening {
    const char *path;
    struct stat *status;
};

static int resolve_and_open(void *argument)
{
    struct opening *opening = argument;
    struct place place;
    int r = path_resolve(opening->path, 0, &place);
    if (r < 0)
        return r;
    cleanup_fd int directory_fd = place.directory_fd;
    r = place.exists ? check_regular(&place.status) : -ENOENT;
    return r ?: file_open_regular(directory_fd, place.name, opening->status);
}

int file_open(const char *path, int *ret_fd, struct stat *ret_status, struct error *err)
{
    int fd = disk_call(resolve_and_open, &(struct opening){path, ret_status});
    if (fd < 0)
        return file_explain(fd, "read", path, err);
    *ret_fd = fd;
    return 0;
}

int file_check_replaceable(const struct place *place)
{
    int r = check_regular(&place->status);
    if (r == 0 && faccessat(place->directory_fd, place->name, W_OK, 0) < 0)
        return -errno;
    return r;
}

int file_unlock_directory(int directory_fd, const char *name)
{
    struct stat status;
    if (fstatat(directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -errno;
    if (!S_ISDIR(status.st_mode) || (status.st_mode & S_IRWXU) == S_IRWXU)
        return 0;
    mode_t mode = (status.st_mode & ALLPERMS) | S_IRWXU;
    return fchmodat(directory_fd, name, mode, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 0;
}
