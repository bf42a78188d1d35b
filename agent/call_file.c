#include <inttypes.h>

#include "calls.h"
#include "disk.h"
#include "file.h"
#include "protocol/errors.h"

#define ANY_SIZE (-1)

static int reply_with_size(struct call *call, const char *path, int64_t size, struct error *err)
{
    return call_reply(call, MESSAGE_FILE_REPLY, err, "{\"path\":%s,\"size\":%" PRId64 "}",
                      call_quote(call, path), size);
}

static int send_contents(struct call *call, const char *path, int fd, int64_t size,
                         struct error *err)
{
    size_t chunk_size = MIN(size, MESSAGE_LARGEST_RAW);
    char *chunk = arena_alloc(&call->arena, chunk_size);
    ssize_t count = disk_read(fd, chunk, chunk_size, 0);
    if (count < 0)
        return file_explain((int)count, "read", path, err);
    /* The files under /sys claim a page, whatever they hold. */
    if ((size_t)count < chunk_size)
        size = count;

    int r = reply_with_size(call, path, size, err);
    for (int64_t sent = 0; r == 0 && sent < size; sent += count) {
        if (sent > 0)
            count = disk_read(fd, chunk, MIN(size - sent, MESSAGE_LARGEST_RAW), sent);
        if (count < 0)
            return file_explain((int)count, "read", path, err);
        if (count == 0)
            return error_api(err, ERROR_UNAVAILABLE, "%.400s shrank while it was being read", path);
        r = call_send(call, MESSAGE_DATA, NULL, (struct slice){chunk, count}, err);
    }
    return r ?: call_send(call, MESSAGE_DATA_END, NULL, (struct slice){0}, err);
}

static int read_file(struct call *call, const char *path, struct error *err)
{
    int64_t max_bytes = INT64_MAX;
    int r = call_read_fields(call, (struct field[]){{"max_bytes", .count = &max_bytes}, {0}}, err);
    if (r < 0)
        return r;

    cleanup_fd int fd = -1;
    int64_t size;
    r = file_open(path, &fd, &size, err);
    if (r < 0)
        return r;
    if (size > max_bytes)
        return error_api(err, ERROR_FILE_TOO_LARGE,
                         "%.400s has %" PRId64 " bytes, and this call reads at most %" PRId64, path,
                         size, max_bytes);
    return send_contents(call, path, fd, size, err);
}

static int receive_contents(struct call *call, struct draft *draft, int64_t size, struct error *err)
{
    int r;
    struct slice bytes;
    while ((r = call_receive_data(call, &bytes, err)) == 0 && bytes.size > 0) {
        if (size != ANY_SIZE && draft->size + (int64_t)bytes.size > size)
            return error_api(err, ERROR_VALIDATION,
                             "cannot write %.400s: more than its %" PRId64 " bytes arrived",
                             draft->path, size);
        r = file_append_to_draft(draft, bytes, err);
        if (r < 0)
            return r;
    }
    if (r == 0 && draft->size < size)
        return error_api(err, ERROR_VALIDATION,
                         "cannot write %.400s: only %" PRId64 " of its %" PRId64 " bytes arrived",
                         draft->path, draft->size, size);
    return r;
}

static int write_file(struct call *call, const char *path, struct error *err)
{
    int64_t size = ANY_SIZE;
    int r = call_read_fields(call, (struct field[]){{"size", .count = &size}, {0}}, err);
    if (r < 0)
        return r;

    struct draft draft;
    r = file_open_draft(path, &draft, err);
    if (r == 0)
        r = receive_contents(call, &draft, size, err);
    if (r == 0)
        r = file_commit_draft(&draft, err);
    file_close_draft(&draft);
    return r ?: reply_with_size(call, path, draft.size, err);
}

static const struct {
    const char *name;
    int (*run)(struct call *call, const char *path, struct error *err);
} operations[] = {
    {"read", read_file},
    {"write", write_file},
};

int call_file(struct call *call, struct error *err)
{
    const char *name;
    const char *path;
    const struct field fields[] = {
        {"op", .text = &name, .is_required = true},
        {"path", .text = &path, .is_required = true},
        {0},
    };
    int r = call_read_fields(call, fields, err);
    if (r < 0)
        return r;
    if (!*path)
        return error_api(err, ERROR_VALIDATION, "path is empty");

    for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
        if (streq(name, operations[i].name))
            return operations[i].run(call, file_absolute_path(&call->arena, path), err);
    return error_api(err, ERROR_VALIDATION, "this sandbox's agent has no file operation %.64s",
                     name);
}
