#include "extraction.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../files.h"

#define MOST_DEPTH 256

struct path {
    const char *parts[MOST_DEPTH + 1];
    size_t count;
};

/* Cuts `text` up in place. False if it is absolute, has "..", or is too deep. */
static bool split_path(char *text, struct path *ret)
{
    ret->count = 0;
    if (*text == '/')
        return false;
    for (const char *part; (part = strsep(&text, "/"));) {
        if (streq(part, "..") || ret->count == ARRAY_SIZE(ret->parts))
            return false;
        if (*part && !streq(part, "."))
            ret->parts[ret->count++] = part;
    }
    return true;
}

/* The directory that holds the last part. It makes what is missing, and follows no link. */
static int open_parent(int root_fd, const struct path *path)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(root_fd, ".", flags);
    for (size_t i = 0; fd >= 0 && i + 1 < path->count; i++) {
        cleanup_fd int outer = fd;
        fd = openat(outer, path->parts[i], flags);
        if (fd < 0 && errno == ENOENT && mkdirat(outer, path->parts[i], 0777) == 0)
            fd = openat(outer, path->parts[i], flags);
    }
    return fd < 0 ? -errno : fd;
}

/* A ".." is allowed only at the start, where it leaves real directories. After a name, which may be
 * another link, it could lead anywhere. */
static bool stays_inside(const char *target, size_t depth)
{
    cleanup_free char *copy = xstrdup(target);
    bool has_descended = false;
    char *rest = copy;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (!streq(part, ".."))
            has_descended |= *part && !streq(part, ".");
        else if (has_descended || depth-- == 0)
            return false;
    }
    return *target && *target != '/';
}

#define SKIPPED 1

static int skip(struct extraction *extraction, const char *reason)
{
    progress_warn(extraction->progress, "Left out %s: %s", extraction->reader.member.name, reason);
    extraction->skipped++;
    return SKIPPED;
}

static int make_directory(struct extraction *extraction, mode_t mode)
{
    if (mkdirat(extraction->parent_fd, extraction->name, (mode & 0777) | S_IRWXU) == 0)
        return 0;
    struct stat status;
    if (errno != EEXIST ||
        fstatat(extraction->parent_fd, extraction->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -errno;
    return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

static int make_symbolic_link(struct extraction *extraction, const char *target, size_t depth)
{
    if (!stays_inside(target, depth))
        return skip(extraction, "it is a link that could lead out of the directory");
    const char *draft = draft_reserve(&extraction->draft, extraction->parent_fd);
    return symlinkat(target, extraction->parent_fd, draft) < 0 ? -errno : 0;
}

static int make_hard_link(struct extraction *extraction, const char *target)
{
    cleanup_free char *copy = xstrdup(target);
    struct path path;
    if (!split_path(copy, &path) || path.count == 0)
        return skip(extraction, "it is a link that could lead out of the directory");
    const char *name = path.parts[path.count - 1];
    cleanup_fd int parent_fd = open_parent(extraction->root_fd, &path);
    /* A symbolic link would lead elsewhere from its new place. */
    struct stat status;
    if (parent_fd < 0 || fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode))
        return skip(extraction, "it is a hard link to something other than a file");
    const char *draft = draft_reserve(&extraction->draft, extraction->parent_fd);
    return linkat(parent_fd, name, extraction->parent_fd, draft, 0) < 0 ? -errno : 0;
}

static int make_member(struct extraction *extraction, const struct tar_member *member, size_t depth)
{
    switch (member->type) {
    case TAR_FILE:
        return draft_open(&extraction->draft, extraction->parent_fd, member->mode, member->size);
    case TAR_DIRECTORY:
        return make_directory(extraction, member->mode);
    case TAR_SYMBOLIC_LINK:
        return make_symbolic_link(extraction, member->link, depth);
    case TAR_HARD_LINK:
        return make_hard_link(extraction, member->link);
    default:
        return skip(extraction, "it is a device or a FIFO");
    }
}

static int begin_member(struct extraction *extraction, struct error *err)
{
    const struct tar_member *member = &extraction->reader.member;
    cleanup_free char *copy = xstrdup(member->name);
    struct path path;
    if (!split_path(copy, &path) || (path.count == 0 && member->type != TAR_DIRECTORY))
        return error_text(err, -EBADMSG, "the sandbox sent a name that is not allowed: %s",
                          member->name);
    if (path.count == 0)
        return 0;
    int r = open_parent(extraction->root_fd, &path);
    if (r >= 0) {
        extraction->parent_fd = r;
        extraction->name = xstrdup(path.parts[path.count - 1]);
        r = make_member(extraction, member, path.count - 1);
    }
    if (r == -ENOTDIR)
        return error_text(err, r, "cannot write %s: a link or a file is where a directory must be",
                          member->name);
    extraction->entries += r == 0;
    return r < 0 ? error_set(err, r, "write %s", member->name) : 0;
}

static void forget_member(struct extraction *extraction)
{
    draft_discard(&extraction->draft);
    if (extraction->parent_fd)
        close(extraction->parent_fd);
    extraction->parent_fd = 0;
    free(take_pointer(&extraction->name));
}

static int end_member(struct extraction *extraction)
{
    struct draft *draft = &extraction->draft;
    if (*draft->name && draft->fd >= 0)
        futimens(draft->fd,
                 (struct timespec[]){{.tv_nsec = UTIME_OMIT}, extraction->reader.member.modified});
    int r = *draft->name ? draft_commit(draft, extraction->name) : 0;
    forget_member(extraction);
    return r;
}

static int write_content(struct extraction *extraction, struct slice content)
{
    extraction->bytes += (int64_t)content.size;
    return file_write_all(extraction->draft.fd, content);
}

int extraction_feed(struct extraction *extraction, struct slice bytes, struct error *err)
{
    struct tar_reader *reader = &extraction->reader;
    for (;;) {
        int r = tar_read(reader, &bytes, err);
        if (r < 0 || r == TAR_NEEDS_INPUT)
            return r;
        if (r == TAR_MEMBER) {
            if ((r = begin_member(extraction, err)) < 0)
                return r;
            continue;
        }
        r = r == TAR_CONTENT ? write_content(extraction, reader->content) : end_member(extraction);
        if (r < 0)
            return error_set(err, r, "write %s", reader->member.name);
    }
}

int extraction_finish(struct extraction *extraction, struct error *err)
{
    return tar_check_end(&extraction->reader, err);
}

void extraction_clear(struct extraction *extraction)
{
    forget_member(extraction);
    tar_reader_clear(&extraction->reader);
}
