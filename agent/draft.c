#include "draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/crypto.h"
#include "common/task.h"
#include "disk.h"

/* Smaller pieces cost less to copy than to hand to a thread one by one. */
#define SMALLEST_WRITE (48 * KiB)
#define GATHERED_WRITE (128 * KiB)

static int create_temporary(void *argument)
{
    struct draft *draft = argument;
    struct place *place = &draft->place;
    int r = path_resolve(draft->path, PATH_MAKES_PARENTS, place);
    if (r == 0 && place->exists)
        r = file_check_replaceable(place);
    if (r < 0)
        return r;

    if (draft->mode == DRAFT_USUAL_MODE && place->exists)
        draft->mode = place->status.st_mode;
    draft->fd =
        openat(place->directory_fd, draft->temporary_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
               draft->mode == DRAFT_USUAL_MODE ? 0666 : 0600);
    return draft->fd < 0 ? -errno : 0;
}

int draft_open(const char *path, int64_t mode, struct draft *draft, struct error *err)
{
    *draft = (struct draft){path, mode, .place.directory_fd = -1, .fd = -1};
    crypto_random_id(TEMPORARY_PREFIX, draft->temporary_name, sizeof draft->temporary_name);

    /* Refused first, or the directory that it names would be made as a parent. */
    const char *name = basename(path);
    bool names_directory = streq(name, "") || streq(name, ".") || streq(name, "..");
    int r = names_directory ? -EISDIR : disk_call(create_temporary, draft);
    if (r < 0) {
        draft->temporary_name[0] = '\0';
        return file_explain(r, "write", path, err);
    }
    return 0;
}

/* Blocks. */
static int write_unwritten(struct draft *draft)
{
    struct slice bytes = buffer_slice(&draft->unwritten);
    buffer_consume(&draft->unwritten, bytes.size);
    return disk_write_now(draft->fd, bytes, draft->size - (int64_t)bytes.size);
}

struct appending {
    struct draft *draft;
    struct slice bytes;
};

static int append_now(void *argument)
{
    const struct appending *appending = argument;
    struct draft *draft = appending->draft;
    return write_unwritten(draft) ?: disk_write_now(draft->fd, appending->bytes, draft->size);
}

int draft_append(struct draft *draft, struct slice bytes, struct error *err)
{
    int64_t size = draft->size + (int64_t)bytes.size;
    int r = 0;
    if (file_is_too_large(size))
        r = -EFBIG;
    else if (bytes.size < SMALLEST_WRITE && draft->unwritten.size + bytes.size < GATHERED_WRITE)
        buffer_append(&draft->unwritten, bytes.data, bytes.size);
    else
        r = disk_call(append_now, &(struct appending){draft, bytes});
    if (r < 0)
        return file_explain(r, "write", draft->path, err);
    draft->size = size;
    return 0;
}

static int rename_into_place(void *argument)
{
    struct draft *draft = argument;
    const struct place *place = &draft->place;
    int r = write_unwritten(draft);
    if (r < 0)
        return r;
    if (draft->mode != DRAFT_USUAL_MODE && fchmod(draft->fd, draft->mode & ALLPERMS) < 0)
        return -errno;
    /* Closed first: a program that is open for writing cannot be run. */
    if (close(take_fd(&draft->fd)) < 0 ||
        renameat(place->directory_fd, draft->temporary_name, place->directory_fd, place->name) < 0)
        return -errno;
    draft->temporary_name[0] = '\0';
    return 0;
}

int draft_commit(struct draft *draft, struct error *err)
{
    int r = disk_call(rename_into_place, draft);
    return r < 0 ? file_explain(r, "write", draft->path, err) : 0;
}

static void remove_temporary(void *argument)
{
    struct draft *draft = argument;
    close_fd(&draft->fd);
    unlinkat(draft->place.directory_fd, draft->temporary_name, 0);
}

void draft_close(struct draft *draft)
{
    if (draft->temporary_name[0])
        task_offload(remove_temporary, draft);
    close_fd(&draft->place.directory_fd);
    buffer_clear(&draft->unwritten);
}
