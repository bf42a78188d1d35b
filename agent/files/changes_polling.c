/* Watching by walking the tree again and again, in order, beside the records of the last walk. */
#include <fcntl.h>

#include "disk.h"
#include "files/batch.h"
#include "files/changes.h"
#include "files/tree.h"

#define SHORTEST_REST_MS 250
/* A large tree takes at most a tenth of a core. */
#define REST_PER_WORK 9
#define MOST_RECORD_BYTES (32 * MiB)

/* Its name follows it, with a terminator. */
struct record {
    ino_t inode;
    off_t size;
    struct timespec modified;
    mode_t mode;
};

struct survey {
    struct changes *changes;
    struct tree tree;
    bool is_ready;
    struct buffer old_records; /* those that this walk has yet to pass */
    struct buffer records;
    size_t count;
    bool holds_entry; /* the tree's entry has not been dealt with */
};

static const char *oldest_name(const struct survey *survey)
{
    return survey->old_records.size ? survey->old_records.data + sizeof(struct record) : NULL;
}

static struct record take_oldest(struct survey *survey)
{
    struct record record;
    memcpy(&record, survey->old_records.data, sizeof record);
    buffer_consume(&survey->old_records, sizeof record + strlen(oldest_name(survey)) + 1);
    return record;
}

/* NULL if they are alike. A directory's own time and size only repeat what its entries say. */
static const char *difference(const struct record *old, const struct record *new)
{
    if (old->inode != new->inode || (old->mode & S_IFMT) != (new->mode &S_IFMT))
        return "create";
    if (!S_ISDIR(new->mode) &&
        (old->size != new->size || old->modified.tv_sec != new->modified.tv_sec ||
         old->modified.tv_nsec != new->modified.tv_nsec))
        return "modify";
    return old->mode != new->mode ? "attributes" : NULL;
}

static int compare_entry(struct survey *survey, bool is_known)
{
    const struct tree_entry *entry = &survey->tree.entry;
    struct stat status;
    if (changes_is_hidden(entry->name) ||
        fstatat(entry->directory_fd, entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;

    struct record record = {status.st_ino, status.st_size, status.st_mtim, status.st_mode};
    struct record old = is_known ? take_oldest(survey) : (struct record){0};
    const char *type = difference(&old, &record);
    if (type && survey->is_ready)
        changes_add(survey->changes, type, entry->path, NULL, S_ISDIR(record.mode));

    buffer_append(&survey->records, &record, sizeof record);
    buffer_append(&survey->records, entry->path, strlen(entry->path) + 1);
    if (++survey->count > CHANGES_MOST_WATCHED || survey->records.size > MOST_RECORD_BYTES)
        return -E2BIG;
    if (!S_ISDIR(record.mode) || !survey->changes->is_recursive)
        return 0;
    int r = tree_enter_if_nameable(&survey->tree);
    return tree_is_gone(r) || tree_is_barred(r) ? 0 : r;
}

static int step(void *argument)
{
    struct survey *survey = argument;
    if (batch_is_full(&survey->changes->batch))
        return DISK_PAUSE;
    if (survey->tree.level && !survey->holds_entry) {
        int event = tree_next(&survey->tree);
        survey->holds_entry = event == TREE_ENTRY;
        return event < 0 ? event : DISK_AGAIN;
    }

    const char *old_name = oldest_name(survey);
    if (!old_name && !survey->holds_entry)
        return 0;
    int order = !old_name              ? 1
                : !survey->holds_entry ? -1
                                       : path_compare(old_name, survey->tree.entry.path);
    if (order < 0) {
        changes_add(survey->changes, "delete", old_name, NULL, S_ISDIR(take_oldest(survey).mode));
        return DISK_AGAIN;
    }
    survey->holds_entry = false;
    return compare_entry(survey, order == 0) ?: DISK_AGAIN;
}

static int begin_walk(void *argument)
{
    struct survey *survey = argument;
    buffer_clear(&survey->old_records);
    survey->old_records = survey->records;
    survey->records = (struct buffer){0};
    survey->count = 0;
    int r =
        changes_check_top(survey->changes) ?: tree_open_path(&survey->tree, survey->changes->top);
    return r == -ENOENT && survey->is_ready ? CHANGES_TOP_GONE : r;
}

static int walk(struct survey *survey, int64_t *work_us, struct error *err)
{
    int r = disk_call(begin_walk, survey) ?: DISK_PAUSE;
    while (r == DISK_PAUSE) {
        int64_t start_us = clock_monotonic_us();
        r = disk_repeat(step, survey);
        *work_us += clock_monotonic_us() - start_us;
        r = batch_send(survey->changes->call, &survey->changes->batch, err) ?: r;
    }
    return r;
}

int changes_by_polling(struct changes *changes, struct error *err)
{
    struct survey survey = {changes, {.is_ordered = true}};
    int64_t work_us = 0;
    int r = walk(&survey, &work_us, err) ?: changes_announce(changes, "polling", err);
    survey.is_ready = true;
    while (r == 0) {
        int64_t rest_ms = MAX(REST_PER_WORK * work_us / 1000, SHORTEST_REST_MS);
        work_us = 0;
        r = task_sleep(rest_ms) ?: walk(&survey, &work_us, err);
    }
    tree_close(&survey.tree);
    buffer_clear(&survey.old_records);
    buffer_clear(&survey.records);
    return r;
}
