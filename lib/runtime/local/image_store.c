#include "runtime/local/image_store.h"

#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/crypto.h"
#include "common/text.h"
#include "protocol/image_name.h"
#include "runtime/local/files.h"
#include "runtime/local/tree.h"

#define RANDOM_BYTES 8

static bool is_version(const char *text)
{
    return strlen(text) == IMAGE_KEY_LENGTH + 1 + 2 * RANDOM_BYTES && text[IMAGE_KEY_LENGTH] == '.';
}

/* A version starts with its key, so either will do. */
static const char *link_path(struct arena *arena, const char *directory, const char *key)
{
    return arena_printf(arena, "%s/images/names/%.*s", directory, IMAGE_KEY_LENGTH, key);
}

/* NULL with errno on failure. */
static const char *follow(struct arena *arena, const char *directory, const char *key)
{
    char version[NAME_MAX + 1] = "";
    return readlink(link_path(arena, directory, key), version, NAME_MAX) < 0
               ? NULL
               : arena_strdup(arena, version);
}

const char *image_store_path(struct arena *arena, const char *directory, const char *version)
{
    return arena_printf(arena, "%s/images/%s", directory, version);
}

const char *image_store_find(struct arena *arena, const char *directory, const char *name)
{
    return follow(arena, directory, image_name_key(arena, name));
}

const char **image_store_names(struct arena *arena, const char *directory)
{
    const char **names = files_list(arena, AT_FDCWD, link_path(arena, directory, ""));
    if (!names)
        return arena_alloc(arena, sizeof *names);

    size_t count = 0;
    for (const char **key = names; *key; key++) {
        const char *version = follow(arena, directory, *key) ?: "";
        const char *path = arena_printf(arena, "%s/images/%s/name", directory, version);
        const char *name = files_read(arena, AT_FDCWD, path);
        if (*name)
            names[count++] = name;
    }
    names[count] = NULL;
    qsort(names, count, sizeof *names, compare_strings);
    return names;
}

/* -1 with errno on failure. */
static int open_locked(int dir_fd, const char *path, int lock)
{
    cleanup_fd int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || flock(fd, lock) < 0 ? -1 : take_fd(&fd);
}

/* As root, bubblewrap passes through under a sandbox's uid. */
static mode_t passage_mode(void)
{
    return geteuid() == 0 ? 0711 : 0700;
}

int image_store_draft(struct arena *arena, const char *directory, const char *name,
                      const char **ret_version, int *ret_fd, struct error *err)
{
    uint8_t random[RANDOM_BYTES];
    char suffix[2 * RANDOM_BYTES + 1];
    crypto_random(random, sizeof random);
    text_to_hex(random, sizeof random, suffix);
    const char *version = arena_printf(arena, "%s.%s", image_name_key(arena, name), suffix);

    const char *path = image_store_path(arena, directory, "");
    int r = files_make_directory(AT_FDCWD, path, passage_mode());
    if (r < 0 && r != -EEXIST)
        return error_set(err, r, "create %s", path);
    /* Under this lock, no collection lists the version before it has a lock of its own. */
    cleanup_fd int store = open_locked(AT_FDCWD, path, LOCK_EX);
    if (store < 0 || (mkdirat(store, "names", 0700) < 0 && errno != EEXIST) ||
        mkdirat(store, version, 0700) < 0)
        return error_set(err, -errno, "create a directory in %s", path);
    int fd = open_locked(store, version, LOCK_EX);
    if (fd < 0)
        return error_set(err, -errno, "lock %s%s", path, version);
    *ret_version = version;
    *ret_fd = fd;
    return 0;
}

static int sync_names(const char *directory, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *path = link_path(&arena, directory, "");
    cleanup_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || fsync(fd) < 0 ? error_set(err, -errno, "write %s", path) : 0;
}

int image_store_publish(const char *directory, const char *version, int version_fd,
                        struct error *err)
{
    cleanup_arena struct arena arena = {0};
    if (fchmod(version_fd, passage_mode()) < 0 || symlinkat(version, version_fd, "link") < 0 ||
        syncfs(version_fd) < 0 ||
        renameat(version_fd, "link", AT_FDCWD, link_path(&arena, directory, version)) < 0)
        return error_set(err, -errno, "give the image its name");
    return sync_names(directory, err);
}

int image_store_withdraw(const char *directory, const char *version, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    if (unlink(link_path(&arena, directory, version)) < 0 && errno != ENOENT)
        return error_set(err, -errno, "remove the image's name");
    return sync_names(directory, err);
}

struct image_pin image_store_read_pin(struct arena *arena, const char *directory, const char *pod)
{
    char *text =
        files_read(arena, AT_FDCWD, arena_printf(arena, "%s/pods/%s/image", directory, pod));
    const char *version = strsep(&text, "\n");
    return (struct image_pin){version, text ?: ""};
}

/* A pod pins and then looks at the name; a collection looks at the name and then at the pins. */
int image_store_pin(const char *directory, int pod_fd, struct image_pin pin)
{
    cleanup_arena struct arena arena = {0};
    int r =
        files_replace(pod_fd, "image", arena_printf(&arena, "%s\n%s", pin.version, pin.name), 0600);
    if (r < 0)
        return r;
    return streq(follow(&arena, directory, pin.version) ?: "", pin.version) ? 0 : -ESTALE;
}

/* When in doubt, it is. */
static bool is_needed(const char *directory, const char *version)
{
    cleanup_arena struct arena arena = {0};
    const char *named = follow(&arena, directory, version);
    if (named ? streq(named, version) : errno != ENOENT)
        return true;

    const char **pod = files_list(&arena, AT_FDCWD, arena_printf(&arena, "%s/pods", directory));
    if (!pod)
        return errno != ENOENT;
    for (; *pod; pod++) {
        const char *pinned = image_store_read_pin(&arena, directory, *pod).version;
        const char *path = arena_printf(&arena, "%s/pods/%s/image", directory, *pod);
        if (*pinned ? streq(pinned, version) : access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static int collect(const char *directory, const char *version, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *path = image_store_path(&arena, directory, version);
    /* This fails while an importer is at work, or another process is already deleting it. */
    cleanup_fd int fd = open_locked(AT_FDCWD, path, LOCK_SH | LOCK_NB);
    if (fd < 0 || is_needed(directory, version))
        return 0;
    if (flock(fd, LOCK_EX) < 0)
        return error_set(err, -errno, "lock %s", path);
    int r = tree_empty(AT_FDCWD, path) ?: rmdir(path) < 0 ? -errno : 0;
    return r < 0 && r != -ENOENT ? error_set(err, r, "delete %s", path) : 0;
}

int image_store_collect(const char *directory, const char *version, struct error *err)
{
    if (version)
        return is_version(version) ? collect(directory, version, err) : 0;

    cleanup_arena struct arena arena = {0};
    cleanup_fd int store = open_locked(AT_FDCWD, image_store_path(&arena, directory, ""), LOCK_SH);
    const char **entry = store < 0 ? NULL : files_list(&arena, store, ".");
    close_fd(&store);
    int r = 0;
    for (; entry && *entry; entry++)
        if (is_version(*entry))
            r = collect(directory, *entry, err) ?: r;
    return r;
}
