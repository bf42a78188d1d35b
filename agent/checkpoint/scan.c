#include "checkpoint/scan.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "checkpoint/known.h"
#include "checkpoint/mapped.h"
#include "checkpoint/modes.h"
#include "disk.h"
#include "file.h"
#include "files/tree.h"
#include "protocol/manifest.h"

#define MOST_READINGS 3
/* Of paths that wait for their other names. Beyond it, a hard link is saved as a copy. */
#define MOST_LINK_BYTES (16 * MiB)
#define LINK_OVERHEAD 128

struct first_name {
    nlink_t others;
    char path[];
};

struct scan {
    const struct selection *selection;
    struct known known;
    struct map mapped;
    struct timespec started;
    struct batch *batch;

    size_t root_count; /* so far */
    const char *root;
    struct tree tree;
    struct modes modes;
    struct map first_names; /* by device and inode */
    size_t link_bytes;

    /* The entry in hand. */
    struct buffer path;
    struct record entry;
    struct stat status;
    struct slice known_pieces; /* those still to be named */
    struct reader reader;
    int readings_left;
    size_t records_before; /* the batch's sizes where the file starts */
    size_t bytes_before;
};

static int add_entry(struct scan *scan, enum record_type type, const char *text,
                     const struct stat *status)
{
    struct record *entry = &scan->entry;
    entry->type = type;
    entry->text = text;
    entry->mode = status->st_mode & ALLPERMS;
    entry->modified = status->st_mtim;
    record_append(&scan->batch->records, entry);
    return DISK_AGAIN;
}

static int skip(struct scan *scan, enum skip_reason reason)
{
    return add_entry(scan, RECORD_SKIPPED, NULL, &(struct stat){.st_mode = reason});
}

/* Only a failure that says something of the file itself is passed over. */
static int skip_for(struct scan *scan, int failure)
{
    if (failure == -ENOENT)
        return DISK_AGAIN;
    if (failure == FILE_TOO_DEEP)
        return skip(scan, SKIP_TOO_DEEP);
    if (tree_is_barred(failure) || failure == -EPERM)
        return skip(scan, SKIP_PERMISSION_DENIED);
    bool is_replaced = tree_is_gone(failure) || failure == -EISDIR || failure == FILE_NOT_REGULAR ||
                       failure == -EINVAL;
    return is_replaced ? skip(scan, SKIP_REPLACED) : failure;
}

/* Those that a user sets. Others, such as SELinux's labels, are the host's own. */
static bool has_attributes(int fd)
{
    char names[4 * KiB];
    ssize_t size = flistxattr(fd, names, sizeof names);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1)
        if (after_prefix(names + at, "user.") || after_prefix(names + at, "system.posix_acl_"))
            return true;
    return size < 0 && (errno == ERANGE || errno == E2BIG);
}

static int visit_directory(struct scan *scan, int directory_fd, const char *name)
{
    mode_t mode = scan->status.st_mode & ALLPERMS;
    size_t depth = scan->entry.depth;
    bool is_unlocked = (~mode & (S_IRUSR | S_IXUSR)) && !file_unlock_directory(directory_fd, name);
    int r = depth ? tree_enter(&scan->tree) : tree_open(&scan->tree, directory_fd, name);
    if (is_unlocked && r == 0)
        modes_postpone(&scan->modes, tree_directory_fd(&scan->tree), mode, depth);
    else if (is_unlocked && fchmodat(directory_fd, name, mode, AT_SYMLINK_NOFOLLOW) < 0)
        r = -errno;
    if (r < 0)
        return skip_for(scan, r);
    add_entry(scan, RECORD_DIRECTORY, NULL, &scan->status);
    if (has_attributes(tree_directory_fd(&scan->tree)))
        record_append(&scan->batch->records, &(struct record){RECORD_ATTRIBUTES});
    return DISK_AGAIN;
}

static int visit_file(struct scan *scan, int directory_fd, const char *name)
{
    if (known_find(&scan->known, buffer_text(&scan->path), &scan->status, &scan->known_pieces)) {
        /* Adding it moves the list on, so the pieces get a place of their own. */
        struct buffer *pieces = &scan->reader.pieces;
        pieces->size = 0;
        buffer_append(pieces, scan->known_pieces.data, scan->known_pieces.size);
        scan->known_pieces = buffer_slice(pieces);
        known_add(&scan->known, buffer_text(&scan->path), &scan->status, scan->known_pieces);
        return add_entry(scan, RECORD_FILE, NULL, &scan->status);
    }
    int r = reader_open(&scan->reader, directory_fd, name, &scan->status);
    if (r < 0)
        return scan->reader.fd < 0 ? skip_for(scan, r) : r;
    scan->readings_left = MOST_READINGS - 1;
    scan->records_before = scan->batch->records.size;
    scan->bytes_before = scan->batch->bytes.size;
    return add_entry(scan, RECORD_FILE, NULL, &scan->reader.status);
}

static int end_file(struct scan *scan)
{
    struct reader *reader = &scan->reader;
    bool has_changed = reader_saw_change(reader);
    if (has_changed && scan->readings_left-- > 0) {
        scan->batch->records.size = scan->records_before;
        scan->batch->bytes.size = scan->bytes_before;
        return reader_rewind(reader) ?: add_entry(scan, RECORD_FILE, NULL, &reader->status);
    }
    /* Setting one changes the ctime, so the remark can be kept with the pieces. */
    if (has_attributes(reader->fd)) {
        record_append(&scan->batch->records, &(struct record){RECORD_ATTRIBUTES});
        record_append(&reader->pieces, &(struct record){RECORD_ATTRIBUTES});
    }
    if (has_changed)
        record_append(&scan->batch->records, &(struct record){RECORD_CHANGED});
    else if (known_is_settled(reader->status.st_ctim, scan->started) &&
             known_trusts_stamps(reader->fd) &&
             !mapped_includes(&scan->mapped, reader->status.st_ino))
        known_add(&scan->known, buffer_text(&scan->path), &reader->status,
                  buffer_slice(&reader->pieces));
    close_fd(&reader->fd);
    return DISK_AGAIN;
}

static int visit_leaf(struct scan *scan, int directory_fd, const char *name)
{
    char target[PATH_MAX];
    int r;
    switch (scan->status.st_mode & S_IFMT) {
    case S_IFREG:
        return visit_file(scan, directory_fd, name);
    case S_IFLNK:
        r = path_read_link(directory_fd, name, target);
        return r < 0 ? skip_for(scan, r) : add_entry(scan, RECORD_SYMLINK, target, &scan->status);
    case S_IFIFO:
        return add_entry(scan, RECORD_FIFO, NULL, &scan->status);
    default:
        return skip(scan, S_ISSOCK(scan->status.st_mode) ? SKIP_SOCKET : SKIP_DEVICE);
    }
}

static int visit_linked(struct scan *scan, int directory_fd, const char *name)
{
    /* With the mtime, since an inode may be freed and used again during the walk. */
    const struct stat *status = &scan->status;
    cleanup_free char *key =
        xasprintf("%jx:%jx:%jx.%lx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
                  (uintmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    struct first_name *first = map_get(&scan->first_names, key);
    if (first) {
        add_entry(scan, RECORD_HARD_LINK, first->path, status);
        if (--first->others == 0) {
            scan->link_bytes -= strlen(first->path) + 1 + LINK_OVERHEAD;
            map_remove(&scan->first_names, key);
        }
        return DISK_AGAIN;
    }

    int r = visit_leaf(scan, directory_fd, name);
    size_t size = strlen(scan->tree.entry.path) + 1;
    if (scan->entry.type != RECORD_SKIPPED && size <= MANIFEST_LONGEST_TEXT &&
        scan->link_bytes < MOST_LINK_BYTES) {
        first = xmalloc(sizeof *first + size);
        first->others = status->st_nlink - 1;
        memcpy(first->path, scan->tree.entry.path, size);
        map_put(&scan->first_names, key, first);
        scan->link_bytes += size + LINK_OVERHEAD;
    }
    return r;
}

static int visit(struct scan *scan, int directory_fd, const char *name, size_t depth)
{
    scan->entry = (struct record){RECORD_SKIPPED, depth, .name = depth ? name : scan->root};
    if (fstatat(directory_fd, name, &scan->status, AT_SYMLINK_NOFOLLOW) < 0)
        return depth ? skip_for(scan, -errno) : -errno;
    bool is_directory = S_ISDIR(scan->status.st_mode);
    if (selection_excludes(scan->selection, buffer_text(&scan->path), is_directory))
        return DISK_AGAIN;
    if (is_directory)
        return visit_directory(scan, directory_fd, name);
    return (depth && scan->status.st_nlink > 1 ? visit_linked : visit_leaf)(scan, directory_fd,
                                                                            name);
}

static int visit_next_root(struct scan *scan)
{
    modes_settle(&scan->modes, 0);
    map_clear(&scan->first_names);
    scan->link_bytes = 0;
    scan->root = json_string_value(json_array_get(scan->selection->roots, scan->root_count++));
    if (!scan->root)
        return 0;
    scan->path.size = 0;
    buffer_append_text(&scan->path, scan->root);
    cleanup_place struct place place = {.directory_fd = -1};
    return path_resolve(scan->root, 0, &place) ?: visit(scan, place.directory_fd, place.name, 0);
}

static int walk(struct scan *scan)
{
    const struct tree_entry *entry = &scan->tree.entry;
    int event = tree_next(&scan->tree);
    if (event == TREE_END)
        return visit_next_root(scan);
    if (event == TREE_LEFT)
        modes_settle(&scan->modes, entry->depth);
    if (event != TREE_ENTRY)
        return event < 0 ? event : DISK_AGAIN;
    scan->path.size = strlen(scan->root);
    buffer_append_text(&scan->path, "/");
    buffer_append_text(&scan->path, entry->path);
    return visit(scan, entry->directory_fd, entry->name, entry->depth);
}

static int step(void *argument)
{
    struct scan *scan = argument;
    if (scan->reader.fd >= 0)
        return reader_step(&scan->reader, scan->batch) ?: end_file(scan);
    if (!batch_has_room(scan->batch))
        return DISK_PAUSE;
    struct record piece;
    if (record_read(&scan->known_pieces, &piece) <= 0)
        return walk(scan);
    record_append(&scan->batch->records, &piece);
    return DISK_AGAIN;
}

struct scan *scan_begin(const struct selection *selection, bool is_partial, bool rereads)
{
    struct scan *scan = xmalloc(sizeof *scan);
    *scan = (struct scan){selection, .started = known_now(), .tree.is_ordered = true,
                          .first_names.free_value = free, .reader.fd = -1};
    /* A mapping that is made later stamps its file at the first store. */
    if (mapped_list(&scan->mapped) < 0)
        scan->started = (struct timespec){0};
    known_begin(&scan->known, rereads, is_partial);
    return scan;
}

int scan_fill(struct scan *scan, struct batch *batch, struct error *err)
{
    scan->batch = batch;
    /* The start of a file that is in hand has been sent, and cannot be taken back. */
    scan->readings_left = 0;
    int r = disk_repeat(step, scan);
    return r < 0 ? file_explain(r, "save", buffer_text(&scan->path), err) : r == DISK_PAUSE;
}

static int settle_modes(void *modes)
{
    modes_settle(modes, 0);
    return 0;
}

void scan_end(struct scan *scan, bool is_complete)
{
    disk_call(settle_modes, &scan->modes);
    known_end(&scan->known, is_complete);
    tree_close(&scan->tree);
    close_fd(&scan->reader.fd);
    buffer_clear(&scan->reader.pieces);
    buffer_clear(&scan->path);
    map_clear(&scan->first_names);
    map_clear(&scan->mapped);
    free(scan);
}
