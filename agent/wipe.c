#include "wipe.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/task.h"
#include "disk.h"
#include "file.h"
#include "files/remove.h"
#include "oom.h"
#include "protocol/pod_layout.h"
#include "usage/usage.h"

#define TERMINATION_LOG "/dev/termination-log"

static const struct pod_directory usual_directories[] = POD_DIRECTORIES;
/* Root owns most of these, and not every runtime has them all. */
static const struct pod_directory other_directories[] = {
    {"/dev/shm", .mode = 01777}, {"/dev/mqueue", .mode = 01777}, {POD_HANDOVER, .mode = 0777}};

struct emptying {
    const struct pod_directory *directory;
    DIR *entries;
    const char *name; /* NULL at the end */
};

/* The user's own, and access lists, which would shape the next sandbox's files. */
static int remove_attributes(const char *path)
{
    cleanup_free char *names = xmalloc(XATTR_LIST_MAX);
    ssize_t size = listxattr(path, names, XATTR_LIST_MAX);
    if (size < 0)
        return errno == EOPNOTSUPP ? 0 : -errno;
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        if ((after_prefix(name, "user.") || after_prefix(name, "system.posix_acl_")) &&
            removexattr(path, name) < 0)
            return -errno;
    return 0;
}

static int open_as_new(void *argument)
{
    struct emptying *emptying = argument;
    const struct pod_directory *directory = emptying->directory;
    struct stat status;
    if (stat(directory->path, &status) < 0 ||
        (status.st_uid == getuid() && chmod(directory->path, directory->mode) < 0))
        return -errno;
    int r = remove_attributes(directory->path);
    if (r < 0)
        return r;
    emptying->entries = opendir(directory->path);
    return emptying->entries ? 0 : -errno;
}

static int read_name(void *argument)
{
    struct emptying *emptying = argument;
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(emptying->entries);
    } while (entry && (streq(entry->d_name, ".") || streq(entry->d_name, "..")));
    emptying->name = entry ? entry->d_name : NULL;
    return -errno;
}

static int remove_entries(struct emptying *emptying, struct error *err)
{
    int r;
    while ((r = disk_call(read_name, emptying)) == 0 && emptying->name) {
        if (task_is_cancelled())
            return -ECANCELED;
        r = remove_all(dirfd(emptying->entries), emptying->name, emptying->directory->path, err);
        if (r < 0)
            return r;
    }
    if (r < 0)
        return r;
    rewinddir(emptying->entries);
    return disk_call(read_name, emptying) ?: emptying->name ? -ENOTEMPTY : 0;
}

static int empty(const struct pod_directory *directory, bool may_be_absent, struct error *err)
{
    struct emptying emptying = {directory};
    int r = disk_call(open_as_new, &emptying);
    if (r == -ENOENT && may_be_absent)
        return 0;
    if (r == 0) {
        r = remove_entries(&emptying, err);
        closedir(emptying.entries);
    }
    return r < 0 ? file_explain(r, "empty", directory->path, err) : 0;
}

/* Kubernetes mounts this one file, for anyone to write to. */
static int empty_termination_log(void *unused)
{
    if (truncate(TERMINATION_LOG, 0) < 0)
        return errno == ENOENT ? 0 : -errno;
    return remove_attributes(TERMINATION_LOG);
}

/* In these three, INFO gives the highest index in use, and STAT_ANY the id at an index. */
static int remove_shared_memory(void *unused)
{
    struct shm_info info;
    for (int index = shmctl(0, SHM_INFO, (struct shmid_ds *)&info); index >= 0; index--) {
        int id = shmctl(index, SHM_STAT_ANY, &(struct shmid_ds){0});
        if (id >= 0)
            shmctl(id, IPC_RMID, NULL);
    }
    return shmctl(0, SHM_INFO, (struct shmid_ds *)&info) < 0 ? -errno : info.used_ids ? -EBUSY : 0;
}

static int remove_semaphores(void *unused)
{
    struct seminfo info;
    for (int index = semctl(0, 0, SEM_INFO, &info); index >= 0; index--) {
        int id = semctl(index, 0, SEM_STAT_ANY, &(struct semid_ds){0});
        if (id >= 0)
            semctl(id, 0, IPC_RMID);
    }
    return semctl(0, 0, SEM_INFO, &info) < 0 ? -errno : info.semusz ? -EBUSY : 0;
}

static int remove_message_queues(void *unused)
{
    struct msginfo info;
    for (int index = msgctl(0, MSG_INFO, (struct msqid_ds *)&info); index >= 0; index--) {
        int id = msgctl(index, MSG_STAT_ANY, &(struct msqid_ds){0});
        if (id >= 0)
            msgctl(id, IPC_RMID, NULL);
    }
    return msgctl(0, MSG_INFO, (struct msqid_ds *)&info) < 0 ? -errno : info.msgpool ? -EBUSY : 0;
}

int wipe_pod(struct error *err)
{
    /* Anywhere else, /tmp and the rest would be others' too. */
    if (getpid() != 1)
        return error_api(err, ERROR_UNAVAILABLE, "the agent is not the first process of a pod");
    if (oom_read_kills().count > 0)
        return error_api(err, ERROR_UNAVAILABLE, "the pod has run out of memory before");

    int r = 0;
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(usual_directories); i++)
        r = empty(&usual_directories[i], false, err);
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(other_directories); i++)
        r = empty(&other_directories[i], true, err);
    if (r < 0)
        return r;
    if ((r = disk_call(empty_termination_log, NULL)) < 0)
        return file_explain(r, "empty", TERMINATION_LOG, err);

    r = disk_call(remove_shared_memory, NULL) ?: disk_call(remove_semaphores, NULL);
    if ((r = r ?: disk_call(remove_message_queues, NULL)) < 0)
        return error_api(err, ERROR_UNAVAILABLE, "cannot remove System V IPC objects: %s",
                         strerror(-r));
    return usage_start_afresh(err);
}
