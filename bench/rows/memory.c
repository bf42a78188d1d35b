/* Proportional set sizes, against the figures that the paper gives. */
#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../cli/files.h"
#include "../interrupt.h"
#include "../row.h"
#include "../sandbox.h"

#define PAPER_AGENT_MIB 12
#define PAPER_IDLE_SERVICES_MIB 280
#define PAPER_BUSY_SERVICES_MIB 620

#define MANY_SANDBOXES 100
/* An agent starts its spare supervisor some milliseconds after it is ready. */
#define REST_MS 500
#define READINGS 5
#define READING_INTERVAL_MS 200

struct usage {
    double pss_mib;
    double private_mib;
};

static int read_text(struct arena *arena, const char *path, const char **ret, struct error *err)
{
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    cleanup_buffer struct buffer text = {0};
    int r = fd < 0 ? -errno : file_read_all(fd, MiB, &text);
    if ((r == -EACCES || r == -EPERM) && geteuid() != 0)
        return error_text(err, ROW_NEEDS_ROOT, "this user may not read %s", path);
    if (r < 0)
        return error_set(err, r, "read %s", path);
    *ret = arena_copy(arena, buffer_slice(&text));
    return 0;
}

/* -1 if `label` is not there. */
static int64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

static int unmap_constant_pages(struct dl_phdr_info *object, size_t size, void *unused)
{
    uintptr_t page = getpagesize();
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = roundup(object->dlpi_addr + segment->p_vaddr, page);
        uintptr_t end = (object->dlpi_addr + segment->p_vaddr + segment->p_filesz) / page * page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
            madvise((void *)start, end - start, MADV_DONTNEED);
    }
    return 0;
}

static int add_usage(pid_t pid, struct usage *usage, struct error *err)
{
    /* We use the services' libraries, and would otherwise take a share of their pages off them. */
    dl_iterate_phdr(unmap_constant_pages, NULL);

    cleanup_arena struct arena arena = {0};
    const char *text;
    int r = read_text(&arena, arena_printf(&arena, "/proc/%d/smaps_rollup", pid), &text, err);
    if (r < 0)
        return r;
    int64_t pss = number_after(text, "\nPss:");
    int64_t clean = number_after(text, "\nPrivate_Clean:");
    int64_t dirty = number_after(text, "\nPrivate_Dirty:");
    if (pss < 0 || clean < 0 || dirty < 0)
        return error_text(err, -ENODATA, "/proc gives no memory figures for process %d", pid);
    usage->pss_mib += (double)pss / KiB;
    usage->private_mib += (double)(clean + dirty) / KiB;
    return 0;
}

/* 0 if it has none. Not every kernel has /proc/PID/task/TID/children. */
static pid_t find_child(pid_t parent)
{
    DIR *processes = opendir("/proc");
    pid_t child = 0;
    for (const struct dirent *entry; !child && processes && (entry = readdir(processes));) {
        cleanup_arena struct arena arena = {0};
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        const char *status;
        struct error gone;
        if (pid &&
            read_text(&arena, arena_printf(&arena, "/proc/%d/status", pid), &status, &gone) == 0 &&
            number_after(status, "\nPPid:") == parent)
            child = pid;
    }
    if (processes)
        closedir(processes);
    return child;
}

static int add_pod_usage(const struct bench *bench, const char *pod, struct usage *usage,
                         struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char *path = arena_printf(&arena, "%s/sandboxes/pods/%s/status", bench->stack.dir, pod);
    const char *bwrap_status;
    int r = read_text(&arena, path, &bwrap_status, err);
    if (r < 0)
        return r;
    pid_t agent = (pid_t)number_after(bwrap_status, "\"child-pid\":");
    if ((r = add_usage(agent, usage, err)) < 0)
        return r;
    pid_t supervisor = find_child(agent);
    if (!supervisor)
        return error_text(err, -ESRCH, "the agent of %s has no spare supervisor", pod);
    return add_usage(supervisor, usage, err);
}

static void conclude(struct samples *pss, double private_sum, struct arena *arena,
                     struct figures *figures)
{
    figures->ours = samples_summarize(pss);
    figures->value = figures->ours.mean;
    figures->note =
        arena_printf(arena, "%.2f MiB of it is private", private_sum / (double)figures->ours.count);
}

static int measure_agents(struct bench *bench, struct arena *arena, struct figures *ret,
                          struct error *err)
{
    static const char sql[] = "SELECT id FROM pods WHERE state = 'ready'";
    PGresult *pods = NULL;
    int r = pause_ms(REST_MS, err);
    r = r ?: sql_check(bench->observer, PQexec(bench->observer, sql), arena, &pods, err);
    if (r < 0)
        return r;
    if (PQntuples(pods) == 0)
        return error_text(err, -ENOENT, "the stack has no warm pool");

    cleanup_samples struct samples pss = {0};
    double private_sum = 0;
    for (int i = 0; i < PQntuples(pods); i++) {
        struct usage usage = {0};
        if ((r = add_pod_usage(bench, PQgetvalue(pods, i, 0), &usage, err)) < 0)
            return r;
        samples_add(&pss, usage.pss_mib);
        private_sum += usage.private_mib;
    }
    ret->baseline = PAPER_AGENT_MIB;
    conclude(&pss, private_sum, arena, ret);
    return 0;
}

static int measure_services(struct bench *bench, struct arena *arena, struct figures *ret,
                            struct error *err)
{
    cleanup_samples struct samples pss = {0};
    double private_sum = 0;
    for (int i = 0; i < READINGS; i++) {
        struct usage usage = {0};
        int r = pause_ms(READING_INTERVAL_MS, err);
        for (enum component_id id = 0; r == 0 && id < SERVICE_COUNT; id++)
            r = add_usage(bench->manifest.components[id].pid, &usage, err);
        if (r < 0)
            return r;
        samples_add(&pss, usage.pss_mib);
        private_sum += usage.private_mib;
    }
    conclude(&pss, private_sum, arena, ret);
    return 0;
}

static int measure_idle_services(struct bench *bench, struct arena *arena, struct figures *ret,
                                 struct error *err)
{
    ret->baseline = PAPER_IDLE_SERVICES_MIB;
    return measure_services(bench, arena, ret, err);
}

static int measure_busy_services(struct bench *bench, struct arena *arena, struct figures *ret,
                                 struct error *err)
{
    int r = 0;
    for (int i = 0; r == 0 && i < MANY_SANDBOXES; i++) {
        const char *id = NULL;
        r = pause_ms(0, err) ?: sandbox_create(bench, arena, &id, err);
        r = r ?: sandbox_run_command(bench, id, err);
    }
    ret->baseline = PAPER_BUSY_SERVICES_MIB;
    return r ?: bench_settle(bench, err) ?: measure_services(bench, arena, ret, err);
}

const struct row memory_rows[] = {
    {"agent_memory", ROW_MEMORY, 1, measure_agents},
    {"service_memory", ROW_MEMORY, 28, measure_idle_services},
    {"service_memory_100", ROW_MEMORY, 62, measure_busy_services, "service_memory"},
    {0},
};
