/* Receiving a file. */
#include <inttypes.h>

#include "draft.h"
#include "file.h"
#include "files/handlers.h"
#include "files/room.h"

#define ANY_SIZE (-1)
#define REMEMBERED_WRITES 4096

struct commit {
    struct list_node node;
    int64_t id;
};

static int64_t committed_ids[REMEMBERED_WRITES];
static size_t commit_count;
static struct list commits_under_way;
static struct waiters commit_waiters;

static bool was_committed(int64_t id)
{
    for (size_t i = 0; i < MIN(commit_count, REMEMBERED_WRITES); i++)
        if (committed_ids[i] == id)
            return true;
    return false;
}

static bool is_being_committed(int64_t id)
{
    list_for_each(commit, &commits_under_way, struct commit, node)
        if (commit->id == id)
            return true;
    return false;
}

/* A write that was held up on its way, and has since been repeated, must not undo a later one. */
static int commit_once(struct draft *draft, int64_t id, struct error *err)
{
    if (!id)
        return draft_commit(draft, err);
    while (is_being_committed(id))
        if (task_wait(&commit_waiters, NO_DEADLINE) < 0)
            return error_set(err, -ECANCELED, "wait for the same write");
    if (was_committed(id))
        return 0;

    struct commit commit = {.id = id};
    list_append(&commits_under_way, &commit.node);
    int r = draft_commit(draft, err);
    list_remove(&commit.node);
    if (r == 0)
        committed_ids[commit_count++ % REMEMBERED_WRITES] = id;
    task_wake_all(&commit_waiters);
    return r;
}

static int claim_piece(struct room *room, const struct draft *draft, size_t size, struct error *err)
{
    int r = room_claim(room, draft->size, (int64_t)size);
    if (r == -EDQUOT && room_is_nearly_all(draft->size + (int64_t)size))
        r = -EFBIG;
    return r < 0 ? file_explain(r, "write", draft->path, err) : 0;
}

static int receive_contents(struct call *call, struct draft *draft, struct room *room, int64_t size,
                            struct error *err)
{
    int r;
    struct slice bytes;
    while ((r = call_receive_data(call, &bytes, err)) == 0 && bytes.size > 0) {
        if (size != ANY_SIZE && draft->size + (int64_t)bytes.size > size)
            return error_api(err, ERROR_VALIDATION,
                             "cannot write %.400s: more than its %" PRId64 " bytes arrived",
                             draft->path, size);
        r = claim_piece(room, draft, bytes.size, err) ?: draft_append(draft, bytes, err);
        if (r < 0)
            return r;
    }
    if (r == 0 && draft->size < size)
        return error_api(err, ERROR_VALIDATION,
                         "cannot write %.400s: only %" PRId64 " of its %" PRId64 " bytes arrived",
                         draft->path, draft->size, size);
    return r;
}

static int fill_draft(struct call *call, struct draft *draft, int64_t size, bool announces,
                      struct error *err)
{
    struct room room = room_in(draft->place.directory_fd);
    int r = room_claim(&room, 0, MAX(size, 0));
    if (r < 0)
        return file_explain(r, "write", draft->path, err);
    r = announces ? call_reply(call, MESSAGE_FILE_REPLY, err, "{}") : 0;
    return r ?: receive_contents(call, draft, &room, size, err);
}

static int receive_file(struct call *call, const char *path, bool announces, struct error *err)
{
    int64_t size = ANY_SIZE;
    int64_t mode = DRAFT_USUAL_MODE;
    int64_t id = 0;
    const struct field fields[] = {
        {"size", .count = &size}, {"mode", .count = &mode}, {"write_id", .count = &id}, {0}};
    int r = call_read_fields(call, fields, err);
    if (r < 0)
        return r;
    if (file_is_too_large(size))
        return file_explain(-EFBIG, "write", path, err);

    struct draft draft;
    r = draft_open(path, mode, &draft, err);
    r = r ?: fill_draft(call, &draft, size, announces, err) ?: commit_once(&draft, id, err);
    draft_close(&draft);
    return r
               ?: call_reply(call, MESSAGE_FILE_REPLY, err, "{\"path\":%s,\"size\":%" PRId64 "}",
                             call_quote(call, path), draft.size);
}

int handle_write(struct call *call, const char *path, struct error *err)
{
    return receive_file(call, path, false, err);
}

int handle_upload(struct call *call, const char *path, struct error *err)
{
    return receive_file(call, path, true, err);
}
