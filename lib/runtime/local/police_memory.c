/* A soft memory limit, from the sandbox's own /proc, which lists its processes and no others. */
#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/statvfs.h>

#include "common/text.h"
#include "runtime/local/files.h"
#include "runtime/local/police.h"

struct process {
    const char *pid;
    int64_t bytes;
};

struct census {
    struct buffer processes; /* of struct process */
    int64_t bytes;
};

static int64_t shared_memory_files(int proc)
{
    cleanup_fd int fd = openat(proc, "../dev/shm", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statvfs shm;
    if (fd < 0 || fstatvfs(fd, &shm) < 0)
        return 0;
    return (int64_t)((shm.f_blocks - shm.f_bfree) * shm.f_frsize);
}

/* Proportional sizes, so that a page which forked processes share counts once. */
static struct census take_census(struct arena *arena, int proc)
{
    struct census census = {0};
    int64_t mapped = 0;

    for (const char **pid = files_list(arena, proc, "."); pid && *pid; pid++) {
        if (!isdigit((uint8_t) * *pid))
            continue;
        const char *sizes = files_read(arena, proc, arena_printf(arena, "%s/smaps_rollup", *pid));
        int64_t shared = files_number_after(sizes, "Pss_Shmem:", 0) * KiB;
        int64_t own =
            (files_number_after(sizes, "Pss_Anon:", 0) + files_number_after(sizes, "SwapPss:", 0)) *
            KiB;
        buffer_append(&census.processes, &(struct process){*pid, own + shared},
                      sizeof(struct process));
        census.bytes += own;
        mapped += shared;
    }
    /* What is mapped may be those same files. */
    int64_t in_files = shared_memory_files(proc);
    census.bytes += MAX(mapped, in_files);
    return census;
}

static int largest_first(const void *a, const void *b)
{
    int64_t difference = ((const struct process *)b)->bytes - ((const struct process *)a)->bytes;
    return (difference > 0) - (difference < 0);
}

static void kill_for_memory(struct pod *pod, int proc, const char *pid)
{
    /* The agent reads this count when a command dies, to tell the client why. */
    int64_t kills = files_number_after(files_read(&pod->arena, pod->fd, "oom"), "oom_kill ", 0);
    files_write(pod->fd, "oom",
                arena_printf(&pod->arena, "oom_kill_disable 0\noom_kill %" PRId64 "\n", kills + 1));

    cleanup_fd int process = openat(proc, pid, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (process >= 0)
        pidfd_send_signal(process, SIGKILL, NULL, 0);
}

int police_memory(struct pod *pod, int64_t limit, struct error *err)
{
    cleanup_fd int proc = pod_open_proc(pod);
    if (proc < 0)
        return 0;
    struct census census = take_census(&pod->arena, proc);
    cleanup_buffer struct buffer storage = census.processes;
    struct process *processes = (struct process *)storage.data;
    size_t count = storage.size / sizeof *processes;
    if (census.bytes <= limit || !count)
        return 0;

    qsort(processes, count, sizeof *processes, largest_first);
    for (size_t i = 0; i < count && census.bytes > limit; i++) {
        if (streq(processes[i].pid, "1"))
            continue;
        kill_for_memory(pod, proc, processes[i].pid);
        census.bytes -= processes[i].bytes;
    }
    if (census.bytes <= limit)
        return 0;

    char size[QUANTITY_TEXT_SIZE];
    return pod_evict(pod, POD_OUT_OF_MEMORY,
                     arena_printf(&pod->arena, "the sandbox used more than its %s of memory",
                                  text_from_bytes(limit, size)),
                     err);
}
