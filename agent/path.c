#include "path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOST_LINKS 40

struct walk {
    struct place place; /* the part in hand */
    char *path;
    const char *rest; /* what follows that part */
    int link_count;
};

static int start_at_root(struct walk *walk)
{
    close_fd(&walk->place.directory_fd);
    walk->place.directory_fd = open("/", O_PATH | O_CLOEXEC);
    return walk->place.directory_fd < 0 ? -errno : 0;
}

/* A path that ends with a slash has "." as its last part. */
static int take_part(struct walk *walk)
{
    const char *part = walk->rest + strspn(walk->rest, "/");
    size_t size = strcspn(part, "/");
    if (size > NAME_MAX)
        return -ENAMETOOLONG;
    copy_string(walk->place.name, size ? size + 1 : sizeof ".", size ? part : ".");
    walk->rest = part + size;
    return 0;
}

/* Gives a descriptor of the part itself, even if it is a link. */
static int open_part(struct place *place, bool makes_directory)
{
    const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    cleanup_fd int fd = openat(place->directory_fd, place->name, flags);
    if (fd < 0 && errno == ENOENT && makes_directory &&
        (mkdirat(place->directory_fd, place->name, 0777) == 0 || errno == EEXIST))
        fd = openat(place->directory_fd, place->name, flags);

    struct statfs file_system;
    if (fd < 0 || fstat(fd, &place->status) < 0 || fstatfs(fd, &file_system) < 0)
        return -errno;
    return file_system.f_type == PROC_SUPER_MAGIC ? PATH_IN_PROCFS : take_fd(&fd);
}

static int follow_link(struct walk *walk, int link_fd)
{
    if (++walk->link_count > MOST_LINKS)
        return -ELOOP;
    char target[PATH_MAX];
    ssize_t size = readlinkat(link_fd, "", target, sizeof target);
    if (size < 0)
        return -errno;

    char *path = xasprintf("%.*s%s", (int)size, target, walk->rest);
    free(walk->path);
    walk->rest = walk->path = path;
    return *path == '/' ? start_at_root(walk) : 0;
}

static int walk_to_end(struct walk *walk, bool makes_parents)
{
    struct place *place = &walk->place;
    int r = start_at_root(walk);
    while (r == 0 && (r = take_part(walk)) == 0) {
        bool is_last = *walk->rest == '\0';
        cleanup_fd int fd = open_part(place, makes_parents && !is_last);
        place->exists = fd >= 0;
        if (fd < 0)
            return is_last && fd == -ENOENT ? 0 : fd;

        if (S_ISLNK(place->status.st_mode)) {
            r = follow_link(walk, fd);
        } else if (is_last) {
            return 0;
        } else {
            close_fd(&place->directory_fd);
            place->directory_fd = take_fd(&fd);
        }
    }
    return r;
}

int path_resolve(const char *path, bool makes_parents, struct place *ret)
{
    if (strlen(path) >= PATH_MAX)
        return -ENAMETOOLONG;

    struct walk walk = {.place.directory_fd = -1, .rest = path};
    int r = walk_to_end(&walk, makes_parents);
    free(walk.path);
    if (r < 0) {
        close_fd(&walk.place.directory_fd);
        return r;
    }
    *ret = walk.place;
    return 0;
}
