/*
 * The walk holds one directory open and climbs back through "..", so depth costs neither
 * descriptors nor stack. It checks where each climb lands, since a workload may move directories.
 */
#include "runtime/local/tree.h"

#include <stdio.h>
#include <unistd.h>

#include "common/buffer.h"
#include "runtime/local/files.h"

/* Even an empty file takes an inode and a name. */
#define LEAST_FILE_BYTES 512

struct level {
    struct level *above;
    struct level *below;
    ino_t inode;
    mode_t mode;
    bool was_unlocked;     /* we changed the mode to get in */
    struct buffer pending; /* the names of subdirectories, each terminated; we are in the first */
};

struct walk {
    struct usage *usage; /* NULL: delete */
    int64_t enough;
    int fd;
    struct level *level;
    int top_dir_fd;
    const char *top_name;
};

void usage_add(struct usage *usage, const struct stat *status)
{
    /* A file has several names, or none and perhaps several descriptors. */
    if (!S_ISDIR(status->st_mode) && status->st_nlink != 1) {
        char key[24];
        snprintf(key, sizeof key, "%jx", (uintmax_t)status->st_ino);
        if (map_get(&usage->counted, key))
            return;
        map_put(&usage->counted, key, usage);
    }
    usage->bytes += MAX(status->st_blocks * 512, LEAST_FILE_BYTES);
}

void usage_done(struct usage *usage)
{
    map_clear(&usage->counted);
}

static bool has_enough(const struct walk *walk)
{
    return walk->usage && walk->usage->bytes > walk->enough;
}

static int visit(struct walk *walk, const char *name)
{
    bool is_directory;
    if (walk->usage) {
        struct stat status;
        if (fstatat(walk->fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return 0;
        usage_add(walk->usage, &status);
        is_directory = S_ISDIR(status.st_mode);
    } else {
        is_directory = unlinkat(walk->fd, name, 0) < 0;
        if (is_directory && errno != EISDIR)
            return -errno;
    }
    if (is_directory)
        buffer_append(&walk->level->pending, name, strlen(name) + 1);
    return 0;
}

static int visit_entries(struct walk *walk)
{
    _Alignas(struct dirent64) char entries[16 * KiB];
    ssize_t size = 0;
    while (!has_enough(walk) && (size = getdents64(walk->fd, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            at += entry->d_reclen;
            int r = streq(name, ".") || streq(name, "..") ? 0 : visit(walk, name);
            if (r < 0)
                return r;
        }
    }
    return size < 0 ? -errno : 0;
}

static int descend(struct walk *walk, int dir_fd, const char *name)
{
    cleanup_fd int handle = openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return -errno;

    mode_t needed = walk->usage ? S_IRUSR | S_IXUSR : S_IRWXU;
    bool is_locked = (status.st_mode & needed) != needed && geteuid() != 0;
    if (is_locked) {
        /* By the handle: the name may have become a link since. */
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
        if (chmod(path, status.st_mode | needed) < 0)
            return -errno;
    }
    int fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    struct level *level = xmalloc(sizeof *level);
    *level = (struct level){walk->level, NULL, status.st_ino, status.st_mode, is_locked};
    if (walk->level)
        walk->level->below = level;
    close_fd(&walk->fd);
    walk->fd = fd;
    walk->level = level;
    return 0;
}

static void drop_level(struct walk *walk)
{
    struct level *level = walk->level;
    walk->level = level->above;
    buffer_clear(&level->pending);
    free(level);
}

static void next_subdirectory(struct level *level)
{
    buffer_consume(&level->pending, strlen(level->pending.data) + 1);
}

/* After a climb that went astray: comes down again from the top, as far as the names still lead. */
static int find_way_back(struct walk *walk)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    close_fd(&walk->fd);
    if ((walk->fd = openat(walk->top_dir_fd, walk->top_name, flags)) < 0)
        return -errno;

    struct level *reached = walk->level;
    while (reached->above)
        reached = reached->above;
    for (; reached != walk->level; reached = reached->below) {
        int fd = openat(walk->fd, reached->pending.data, flags);
        if (fd < 0)
            break;
        close_fd(&walk->fd);
        walk->fd = fd;
    }
    while (walk->level != reached)
        drop_level(walk);
    next_subdirectory(walk->level);
    return 0;
}

static int climb(struct walk *walk)
{
    struct level *above = walk->level->above;
    int fd = above ? openat(walk->fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (walk->level->was_unlocked)
        fchmod(walk->fd, walk->level->mode);
    close_fd(&walk->fd);
    walk->fd = fd;
    drop_level(walk);
    if (!above)
        return 0;

    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_ino != above->inode)
        return walk->usage ? find_way_back(walk) : -ESTALE;
    if (!walk->usage && unlinkat(fd, above->pending.data, AT_REMOVEDIR) < 0)
        return -errno;
    next_subdirectory(above);
    return 0;
}

static int step(struct walk *walk)
{
    struct level *level = walk->level;
    if (!level->pending.size || has_enough(walk))
        return climb(walk);

    int r = descend(walk, walk->fd, level->pending.data);
    if (r == 0)
        r = visit_entries(walk);
    else if (walk->usage)
        next_subdirectory(level);
    /* A running workload may remove what we are about to measure. */
    return walk->usage ? 0 : r;
}

static int walk_tree(struct walk *walk, int dir_fd, const char *name)
{
    walk->top_dir_fd = dir_fd;
    walk->top_name = name;
    int r = descend(walk, dir_fd, name);
    if (r == 0)
        r = visit_entries(walk);
    while (r == 0 && walk->level)
        r = step(walk);

    while (walk->level)
        drop_level(walk);
    close_fd(&walk->fd);
    return r;
}

int tree_measure(int dir_fd, const char *name, int64_t enough, struct usage *usage)
{
    return walk_tree(&(struct walk){.usage = usage, .enough = enough, .fd = -1}, dir_fd, name);
}

int tree_empty(int dir_fd, const char *name)
{
    return walk_tree(&(struct walk){.fd = -1}, dir_fd, name);
}
