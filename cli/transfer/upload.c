#include "upload.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../client/standard_io.h"
#include "../files.h"
#include "common/tar.h"
#include "progress.h"

#define PIECE_SIZE (256 * KiB)
/* The server has stopped reading, and its reply says why. */
#define REFUSED 1

struct upload {
    struct http_exchange *exchange;
    struct progress progress;
    struct buffer unsent;
    int64_t skipped;
};

static void upload_clear(struct upload *upload)
{
    progress_end(&upload->progress);
    http_close(upload->exchange);
    buffer_clear(&upload->unsent);
}

static int begin(struct upload *upload, struct api_client *api, const char *path, int64_t length,
                 struct error *err)
{
    int r = api_begin(api, "PUT", path, &upload->exchange, err);
    if (r < 0)
        return r;
    http_add_header(upload->exchange, "content-type", "application/octet-stream");
    http_start(upload->exchange, length);
    return 0;
}

static int flush(struct upload *upload)
{
    /* A fast server never makes us wait, and so never lets Ctrl-C be seen. */
    bool is_sent =
        http_write(upload->exchange, buffer_slice(&upload->unsent)) == 0 && task_sleep(0) == 0;
    buffer_consume(&upload->unsent, upload->unsent.size);
    return is_sent ? 0 : REFUSED;
}

/* `outcome` is that of sending the body. */
static int finish(struct upload *upload, struct api_client *api, int outcome, cJSON **ret,
                  struct error *err)
{
    if (outcome < 0)
        return outcome;
    if (outcome == 0 && flush(upload) == 0)
        http_finish(upload->exchange);
    int r = api_await(api, upload->exchange, err);
    return r < 0 ? r : api_read_reply(api, upload->exchange, ret, err);
}

/* Exactly `size` bytes or, with -1, all that there are. */
static int send_content(struct upload *upload, int fd, int64_t size, const char *name,
                        struct error *err)
{
    struct buffer *unsent = &upload->unsent;
    for (int64_t left = size < 0 ? INT64_MAX : size; left > 0;) {
        int count =
            fd == STDIN_FILENO ? standard_read(unsent, NO_DEADLINE) : file_read_some(fd, unsent);
        if (count < 0)
            return error_set(err, count, "read %s", name);
        if (count == 0)
            return size < 0 ? 0 : error_text(err, -EIO, "%s shrank while it was read", name);
        int64_t taken = MIN(count, left);
        unsent->size -= count - taken;
        left -= taken;
        progress_add(&upload->progress, taken);
        if ((size < 0 || unsent->size >= PIECE_SIZE) && flush(upload) == REFUSED)
            return REFUSED;
    }
    return 0;
}

int upload_file(struct api_client *api, const char *path, const char *source, cJSON **ret,
                struct error *err)
{
    bool is_input = streq(source, "-");
    cleanup_fd int fd = is_input ? -1 : open(source, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    struct stat status = {0};
    if (!is_input && (fd < 0 || fstat(fd, &status) < 0))
        return error_set(err, -errno, "read %s", source);
    /* The files of /proc claim to be empty. */
    int64_t size = S_ISREG(status.st_mode) && status.st_size > 0 ? status.st_size : -1;

    CLEANUP(upload_clear) struct upload upload = {.progress = progress_begin("Uploading", size)};
    upload.progress.is_shown &= !is_input || !isatty(STDIN_FILENO);
    int r = begin(&upload, api, path, size, err);
    if (r == 0)
        r = send_content(&upload, is_input ? STDIN_FILENO : fd, size, source, err);
    return finish(&upload, api, r, ret, err);
}

static void close_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

typedef int entry_visitor(struct upload *upload, const FTSENT *entry, const char *name,
                          struct error *err);

static int walk_tree(struct upload *upload, const char *source, entry_visitor *visit,
                     struct error *err)
{
    cleanup_free char *root = xasprintf("%s/.", source);
    CLEANUP(close_walk)
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_set(err, -errno, "read %s", source);
    int r = 0;
    for (const FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            return error_set(err, -entry->fts_errno, "read %s", entry->fts_path);
        if (entry->fts_level > 0 && entry->fts_info != FTS_DP)
            r = visit(upload, entry, entry->fts_path + strlen(root) + 1, err);
    }
    return r;
}

static int measure_entry(struct upload *upload, const FTSENT *entry, const char *name,
                         struct error *err)
{
    if (entry->fts_info == FTS_F)
        upload->progress.total += entry->fts_statp->st_size;
    return 0;
}

static int send_file_member(struct upload *upload, const char *path, struct tar_member *member,
                            struct error *err)
{
    cleanup_fd int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "read %s", path);
    tar_append_header(&upload->unsent, member);
    int r = send_content(upload, fd, member->size, path, err);
    tar_append_padding(&upload->unsent, member->size);
    return r;
}

static int send_entry(struct upload *upload, const FTSENT *entry, const char *name,
                      struct error *err)
{
    if (upload->unsent.size >= PIECE_SIZE && flush(upload) == REFUSED)
        return REFUSED;
    const struct stat *status = entry->fts_statp;
    char target[PATH_MAX] = "";
    struct tar_member member = {TAR_DIRECTORY, name, target, .mode = status->st_mode & 0777,
                                .modified = status->st_mtim};
    if (S_ISREG(status->st_mode)) {
        member.type = TAR_FILE;
        member.size = status->st_size;
        return send_file_member(upload, entry->fts_path, &member, err);
    }
    if (S_ISLNK(status->st_mode)) {
        member.type = TAR_SYMBOLIC_LINK;
        if (readlink(entry->fts_path, target, sizeof target - 1) < 0)
            return error_set(err, -errno, "read %s", entry->fts_path);
    } else if (!S_ISDIR(status->st_mode)) {
        progress_warn(&upload->progress, "Left out %s: it is a socket, a device or a FIFO", name);
        upload->skipped++;
        return 0;
    }
    tar_append_header(&upload->unsent, &member);
    return 0;
}

int upload_directory(struct api_client *api, const char *path, const char *source, cJSON **ret,
                     struct error *err)
{
    CLEANUP(upload_clear) struct upload upload = {.progress = progress_begin("Uploading", 0)};
    int r = walk_tree(&upload, source, measure_entry, err);
    if (r < 0 || (r = begin(&upload, api, path, -1, err)) < 0)
        return r;
    r = walk_tree(&upload, source, send_entry, err);
    tar_append_end(&upload.unsent);
    if ((r = finish(&upload, api, r, ret, err)) < 0)
        return r;
    cJSON_DeleteItemFromObjectCaseSensitive(*ret, "skipped");
    json_add_int(*ret, "skipped", upload.skipped);
    return 0;
}
