#include "runtime/local/police.h"

#include <ctype.h>
#include <stdatomic.h>
#include <sys/statvfs.h>

#include "common/clock.h"
#include "common/text.h"
#include "runtime/local/files.h"
#include "runtime/local/tree.h"

/* After a scan of the disk comes a rest this many times as long. */
#define REST_FACTOR 10
#define MOST_REST_MS 30000
/* Evicting a pod with less would not help a disk that something else has filled. */
#define LEAST_BYTES_TO_BLAME (16 * MiB)

struct round {
    const struct host *host;
    bool scans_disk;
    int64_t scan_us;
    const char *largest_id;
    int64_t largest_bytes;
};

/* `directory`, below `proc`, has a link for each file that a process holds. */
static void add_deleted_in(int proc, const char *directory, dev_t device, struct usage *usage)
{
    cleanup_arena struct arena arena = {0};
    for (const char **link = files_list(&arena, proc, directory); link && *link; link++) {
        struct stat status;
        if (fstatat(proc, arena_printf(&arena, "%s/%s", directory, *link), &status, 0) == 0 &&
            status.st_nlink == 0 && status.st_dev == device)
            usage_add(usage, &status);
    }
}

static void add_deleted_files(struct pod *pod, struct usage *usage)
{
    struct stat home;
    cleanup_fd int proc = pod_open_proc(pod);
    if (proc < 0 || fstat(pod->fd, &home) < 0)
        return;

    for (const char **pid = files_list(&pod->arena, proc, "."); pid && *pid; pid++) {
        /* The agent's own are the logs of commands, which have their own limit. */
        if (!isdigit((uint8_t) * *pid) || streq(*pid, "1"))
            continue;
        add_deleted_in(proc, arena_printf(&pod->arena, "%s/fd", *pid), home.st_dev, usage);
        /* Only root may follow these. */
        if (pod->host->is_root)
            add_deleted_in(proc, arena_printf(&pod->arena, "%s/map_files", *pid), home.st_dev,
                           usage);
    }
}

static int police_disk(struct round *round, struct pod *pod, int64_t limit, struct error *err)
{
    CLEANUP(usage_done) struct usage usage = {0};
    int64_t began = clock_monotonic_us();
    /* A scan that was cut short still gives a lower bound. */
    tree_measure(pod->fd, "files", limit, &usage);
    add_deleted_files(pod, &usage);
    round->scan_us += clock_monotonic_us() - began;

    if (usage.bytes > limit) {
        char size[QUANTITY_TEXT_SIZE];
        return pod_evict(pod, POD_EVICTED,
                         arena_printf(&pod->arena, "the sandbox used more than its %s of disk",
                                      text_from_bytes(limit, size)),
                         err);
    }
    if (usage.bytes > round->largest_bytes) {
        round->largest_id = pod->id;
        round->largest_bytes = usage.bytes;
    }
    return 0;
}

static int police_pod(struct round *round, const char *id, struct error *err)
{
    cleanup_pod struct pod pod = pod_open(round->host, id);
    struct pod_record record = pod_read_record(&pod);
    if (!record.memory_bytes)
        return 0;

    int r = 0;
    if (!record.cgroups.of[CGROUP_MEMORY].path)
        r = police_memory(&pod, record.memory_bytes, err);
    return r == 0 && round->scans_disk ? police_disk(round, &pod, record.disk_bytes, err) : r;
}

static bool is_below_floor(const struct host *host)
{
    struct statvfs disk;
    return fstatvfs(host->pods_fd, &disk) == 0 &&
           (int64_t)(disk.f_bavail * disk.f_frsize) < host->min_free_bytes;
}

static int evict_largest(const struct round *round, struct error *err)
{
    cleanup_pod struct pod pod = pod_open(round->host, round->largest_id);
    if (pod.fd < 0)
        return 0;
    return pod_evict(&pod, POD_EVICTED,
                     "the host's disk was nearly full, and this sandbox used the most of it", err);
}

int police_pods(const struct host *host, struct error *err)
{
    static _Atomic deadline_t next_scan;

    cleanup_arena struct arena arena = {0};
    struct pod_report *pods;
    size_t count;
    int r = pod_list(host, &arena, &pods, &count, err);
    if (r < 0)
        return r;

    struct round round = {host, deadline_passed(next_scan) || is_below_floor(host)};
    for (size_t i = 0; i < count; i++)
        if (pods[i].condition == POD_ALIVE)
            r = police_pod(&round, pods[i].id, err) ?: r;
    if (round.scans_disk)
        next_scan = deadline_in(MIN(round.scan_us * REST_FACTOR / 1000, MOST_REST_MS));

    if (round.largest_bytes >= LEAST_BYTES_TO_BLAME && is_below_floor(host))
        r = evict_largest(&round, err) ?: r;
    return r;
}
