#include "runtime/local/launch.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/net.h"
#include "common/text.h"
#include "protocol/agent_limits.h"
#include "protocol/egress_wire.h"
#include "protocol/link.h"
#include "protocol/pod_layout.h"
#include "runtime/local/files.h"
#include "runtime/local/image_store.h"
#include "runtime/local/mounts.h"
#include "runtime/local/tree.h"

#define METRICS_PORT "9998"

static int prepare(struct pod *pod, const struct pod_spec *spec, const struct cgroups *groups,
                   uid_t uid, struct error *err)
{
    int r =
        pod_write_record(pod, &(struct pod_record){spec->memory_bytes, spec->disk_bytes, *groups});
    if (r == 0 && !groups->of[CGROUP_MEMORY].path)
        r = files_replace(pod->fd, "oom", "oom_kill_disable 0\noom_kill 0\n", 0600);
    if (r == 0)
        r = mounts_make_directories(pod, uid);
    if (r < 0)
        return error_set(err, r, "fill its directory");

    if ((r = cgroup_create(groups, err)) < 0)
        return r;
    return cgroup_limit(groups, spec, pod->host->max_processes + AGENT_SPARE_PROCESSES, err);
}

static const char *number(struct pod *pod, int64_t value)
{
    return arena_printf(&pod->arena, "%" PRId64, value);
}

/* Single files, for reading. A directory's descriptor would lead to every other cgroup. */
static void add_meter(struct bwrap *command, const char *option, const char *path)
{
    if (!path)
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT)
        bwrap_add(command, option, bwrap_pass_fd(command, fd));
}

static void add_meters(struct bwrap *command, struct pod *pod, const struct cgroups *groups)
{
    struct cgroup_meters meters = cgroup_meters(&pod->arena, groups);
    add_meter(command, "--cpu-fd", meters.cpu);
    add_meter(command, "--memory-fd", meters.memory);
    add_meter(command, "--memory-stat-fd", meters.memory_stat);
    add_meter(command, "--memory-peak-fd", meters.memory_peak);
}

static void add_agent_program(struct bwrap *command, struct pod *pod)
{
    const char *program = bwrap_pass_fd(command, fcntl(pod->host->agent_fd, F_DUPFD_CLOEXEC, 0));
    bwrap_add(command, arena_printf(&pod->arena, "/proc/self/fd/%s", program));
}

static void add_agent(struct bwrap *command, struct pod *pod, const struct pod_launch *launch,
                      const struct cgroups *groups, int listener)
{
    const char *oom_file = cgroup_oom_file(&pod->arena, groups) ?: "oom";
    struct slice key = {(const char *)launch->key, POD_KEY_SIZE};

    add_agent_program(command, pod);
    bwrap_add(command, "--listen-fd", bwrap_pass_fd(command, listener));
    bwrap_add(command, "--key-fd", bwrap_pass_bytes(command, key));
    bwrap_add(command, "--oom-fd",
              bwrap_pass_fd(command, openat(pod->fd, oom_file, O_RDONLY | O_CLOEXEC)));
    add_meters(command, pod, groups);
    bwrap_add(command, "--metrics-port", METRICS_PORT);
    bwrap_add(command, "--max-processes", number(pod, pod->host->max_processes));
    bwrap_add(command, "--max-file-bytes", number(pod, launch->spec.disk_bytes));
    if (pod_spec_is_wasm(&launch->spec))
        bwrap_add(command, "--commands", "wasm");
}

static struct cgroups groups_of(struct pod *pod)
{
    return cgroup_below(&pod->arena, &pod->host->cgroups,
                        arena_printf(&pod->arena, "pod-%s", pod->id));
}

static int begin_command(struct bwrap *command, struct pod *pod, const struct image *image,
                         struct error *err)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_TRUNC | O_CLOEXEC;
    cleanup_fd int stderr_fd = openat(pod->fd, "stderr", flags, 0600);
    cleanup_fd int status_fd = stderr_fd < 0 ? -1 : openat(pod->fd, "status", flags, 0600);
    if (status_fd < 0 || flock(status_fd, LOCK_EX) < 0)
        return error_set(err, -errno, "create its status files");
    bwrap_begin(command, pod->host, image, take_fd(&stderr_fd), take_fd(&status_fd));
    return 0;
}

/* As under Kubernetes, the agent copies from inside the image, with the user's rights and limits.
 */
static int run_copier(struct local_launch *launch, struct pod *pod, const struct mounts *mounts,
                      struct error *err)
{
    cleanup_bwrap struct bwrap command = {0};
    int r = begin_command(&command, pod, &launch->image, err);
    if (r < 0)
        return r;
    bwrap_add(&command, "--bind",
              arena_printf(&pod->arena, "%s/pods/%s/files", pod->host->directory, pod->id),
              POD_DISK);
    bwrap_end_options(&command);
    add_agent_program(&command, pod);
    bwrap_add(&command, POD_STEP_COPY);
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->items[i].is_copy)
            bwrap_add(&command, mounts->items[i].point, mounts->items[i].name);

    struct cgroups groups = groups_of(pod);
    return bwrap_run(&command, &groups, launch->uid, err);
}

static int run_agent(struct local_launch *launch, struct pod *pod, const struct mounts *mounts,
                     struct error *err)
{
    struct arena *arena = &pod->arena;
    cleanup_bwrap struct bwrap command = {0};
    int r = begin_command(&command, pod, &launch->image, err);
    if (r < 0 || (r = mounts_add(&command, pod, &launch->image, mounts, err)) < 0)
        return r;
    /* Any larger, and filling it would get the agent killed instead of failing the write. */
    bwrap_add(&command, "--perms", "1777", "--size",
              number(pod, launch->order->spec.memory_bytes / 2), "--tmpfs", "/dev/shm");
    if (pod->host->egress_directory)
        bwrap_add(&command, "--ro-bind", pod->host->egress_directory, EGRESS_SOCKET_DIRECTORY);
    bwrap_add(&command, "--chdir", POD_WORKSPACE);
    bwrap_add_environment(&command, &launch->image);
    bwrap_end_options(&command);

    int listener;
    const char *path = pod_socket_path(pod->host, arena, pod->id);
    if ((r = net_listen(arena_printf(arena, "unix:%s", path), &listener, err)) < 0)
        return r;
    struct cgroups groups = groups_of(pod);
    add_agent(&command, pod, launch->order, &groups, listener);
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->items[i].is_extra)
            bwrap_add(&command, "--writable-path", mounts->items[i].point);
    return bwrap_run(&command, &groups, launch->uid, err);
}

static int choose_image(struct local_launch *launch, struct pod *pod, struct error *err)
{
    const struct host *host = pod->host;
    const char *name = launch->order->spec.image;
    int r;
    do {
        r = image_find(&launch->arena, host_image_places(host), name, &launch->image, err);
        if (r < 0 || !launch->image.version)
            return r;
        r = image_store_pin(host->directory, pod->fd,
                            (struct image_pin){launch->image.version, name});
    } while (r == -ESTALE);
    return r < 0 ? error_set(err, r, "note its image") : 0;
}

int local_launch_begin(struct local_launch *launch, struct error *err)
{
    const struct host *host = launch->host;
    if (mkdirat(host->pods_fd, launch->order->id, 0700) < 0)
        return error_set(err, -errno, "make its directory in %s/pods", host->directory);
    cleanup_pod struct pod pod = pod_open(host, launch->order->id);
    int r = pod.fd < 0 ? -errno : pod_lock(&pod);
    if (r < 0)
        return error_set(err, r, "lock its directory");

    struct mounts mounts;
    struct cgroups groups = groups_of(&pod);
    if ((r = choose_image(launch, &pod, err)) < 0 ||
        (r = mounts_plan(&pod.arena, &launch->image, launch->writable_paths, &mounts, err)) < 0 ||
        (host->is_root && (r = pod_take_uid(&pod, &launch->uid, err)) < 0) ||
        (r = prepare(&pod, &launch->order->spec, &groups, launch->uid, err)) < 0)
        return r;
    launch->is_copying = mounts.has_copies;
    return (mounts.has_copies ? run_copier : run_agent)(launch, &pod, &mounts, err);
}

/* Otherwise the sandbox would start, only to be evicted. */
static int check_room(struct pod *pod, int64_t limit, struct error *err)
{
    CLEANUP(usage_done) struct usage usage = {0};
    char size[QUANTITY_TEXT_SIZE];
    tree_measure(pod->fd, "files", limit, &usage);
    if (usage.bytes > limit)
        return error_text(err, -EDQUOT,
                          "writable_paths: the copies take more than the sandbox's %s of disk",
                          text_from_bytes(limit, size));
    return 0;
}

int local_launch_finish(struct local_launch *launch, struct error *err)
{
    cleanup_pod struct pod pod = pod_open(launch->host, launch->order->id);
    int r = pod.fd < 0 ? -errno : pod_lock(&pod);
    if (r < 0)
        return error_set(err, r, "lock its directory");

    struct mounts mounts;
    if ((r = pod_check_success(&pod, err)) < 0 ||
        (r = check_room(&pod, launch->order->spec.disk_bytes, err)) < 0 ||
        (r = mounts_plan(&pod.arena, &launch->image, launch->writable_paths, &mounts, err)) < 0)
        return r;
    return run_agent(launch, &pod, &mounts, err);
}
