#include "download.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../client/interrupt.h"
#include "../client/standard_io.h"
#include "../files.h"
#include "extraction.h"

#define SILENCE_MS 60000

static int open_body(struct api_client *api, const char *path, struct http_exchange **ret,
                     struct error *err)
{
    int r = api_begin(api, "GET", path, ret, err);
    if (r < 0)
        return r;
    http_send(*ret, "application/json", slice_of(""));
    return api_await(api, *ret, err);
}

/* Gives 1 with a piece, and 0 at the end. */
static int read_piece(struct http_exchange *exchange, struct progress *progress, struct slice *ret,
                      struct error *err)
{
    /* A fast server never makes us wait, and so never lets Ctrl-C be seen. */
    if (task_sleep(0) < 0 || http_read(exchange, deadline_in(SILENCE_MS), ret) < 0)
        return error_text(err, -ECONNRESET,
                          "the download was cut short, as when a file changes meanwhile");
    progress_add(progress, (int64_t)ret->size);
    return ret->size > 0;
}

static int copy_body(struct http_exchange *exchange, int fd, bool may_stall, cJSON *result,
                     struct error *err)
{
    cleanup_progress struct progress progress = progress_begin("Downloading", exchange->in.length);
    progress.is_shown &= !isatty(fd);
    struct slice piece = {0};
    int r;
    while ((r = read_piece(exchange, &progress, &piece, err)) > 0) {
        cleanup_buffer struct buffer copy = {0};
        if (may_stall)
            buffer_append(&copy, piece.data, piece.size);
        r = may_stall ? standard_write(fd, buffer_slice(&copy)) : file_write_all(fd, piece);
        if (r == -EPIPE)
            interrupt_raise(SIGPIPE);
        if (r < 0)
            return error_set(err, r, "write the download");
    }
    json_add_int(result, "size", progress.done);
    return r;
}

static int replace_file(struct http_exchange *exchange, const char *destination, mode_t mode,
                        cJSON *result, struct error *err)
{
    struct arena *arena = &exchange->arena;
    /* A link that the user names is followed, as by cp(1). */
    cleanup_free char *resolved = realpath(destination, NULL);
    const char *path = resolved ?: destination;
    cleanup_fd int parent_fd =
        open(dirname(arena_strdup(arena, path)), O_PATH | O_DIRECTORY | O_CLOEXEC);
    cleanup_draft struct draft draft = {0};
    int r = parent_fd < 0 ? -errno : draft_open(&draft, parent_fd, mode, exchange->in.length);
    if (r < 0)
        return error_set(err, r, "write %s", destination);
    struct stat old;
    if (stat(path, &old) == 0)
        fchmod(draft.fd, old.st_mode & 0777);
    if ((r = copy_body(exchange, draft.fd, false, result, err)) < 0)
        return r;
    r = draft_commit(&draft, basename(arena_strdup(arena, path)));
    return r < 0 ? error_set(err, r, "write %s", destination) : 0;
}

int download_file(struct api_client *api, const char *path, const char *destination, mode_t mode,
                  cJSON *result, struct error *err)
{
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = open_body(api, path, &exchange, err);
    if (r < 0)
        return r;
    if (streq(destination, "-"))
        return copy_body(exchange, STDOUT_FILENO, true, result, err);
    struct stat status;
    if (stat(destination, &status) < 0 || S_ISREG(status.st_mode))
        return replace_file(exchange, destination, mode, result, err);

    /* Such as /dev/null, which must not be replaced. */
    cleanup_fd int fd = open(destination, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "write %s", destination);
    return copy_body(exchange, fd, true, result, err);
}

int download_directory(struct api_client *api, const char *path, const char *destination,
                       cJSON *result, struct error *err)
{
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = open_body(api, path, &exchange, err);
    if (r < 0 || (r = directory_make(destination, 0777, err)) < 0)
        return r;
    cleanup_fd int root_fd = open(destination, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0)
        return error_set(err, -errno, "open %s", destination);

    cleanup_progress struct progress progress = progress_begin("Downloading", exchange->in.length);
    cleanup_extraction struct extraction extraction = {root_fd, &progress};
    struct slice piece = {0};
    while ((r = read_piece(exchange, &progress, &piece, err)) > 0)
        if ((r = extraction_feed(&extraction, piece, err)) < 0)
            return r;
    json_add_int(result, "size", extraction.bytes);
    json_add_int(result, "entries", extraction.entries);
    json_add_int(result, "skipped", extraction.skipped);
    return r < 0 ? r : extraction_finish(&extraction, err);
}
