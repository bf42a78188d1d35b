#include "machine.h"

#include <libgen.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "../client/view.h"
#include "../files.h"
#include "../image/tool.h"
#include "../resources.h"
#include "../stack/health.h"
#include "../stack/postgres.h"
#include "../stack/redis.h"
#include "runtime/local/probe.h"

/* The runtime's own floor is the first. */
#define LEAST_FREE_BYTES (512 * MiB)
#define LITTLE_FREE_BYTES (5 * GiB)
#define PROBE_FIRST_UID 1900000000

static void add_outcome(cJSON *findings, const char *check, int r, const struct error *err,
                        const char *success)
{
    finding_add(findings, check, r < 0 ? VERDICT_FAIL : VERDICT_PASS, "%s",
                r < 0 ? err->message : success);
}

static int find_services(const struct stack *stack, struct error *err)
{
    for (enum component_id id = 0; id <= SERVICE_COUNT; id++) {
        const char *name = id < SERVICE_COUNT ? component_name(id) : "agent";
        const char *path = stack_program(stack, arena_printf(stack->arena, "emberpod-%s", name));
        if (access(path, X_OK) < 0)
            return error_text(err, -ENOENT, "%s is missing. Run `make`, or install Emberpod again",
                              path);
    }
    return 0;
}

/* In a directory of its own, so that it leaves any stack's alone. */
static int try_isolation(struct error *err)
{
    char directory[] = "/tmp/emberpod-doctor-XXXXXX";
    if (!mkdtemp(directory))
        return error_set(err, -errno, "make a directory in /tmp");
    chmod(directory, stack_passage_mode());
    static struct host host = {.first_uid = PROBE_FIRST_UID};
    host.directory = directory;
    int r = host_open(&host, err);
    if (r == 0)
        r = probe_host(&host, err);
    host.directory = NULL;
    directory_remove(directory, &(struct error){0});
    return r;
}

static void check_directory(const struct stack *stack, cJSON *findings)
{
    char *nearest = arena_strdup(stack->arena, stack->dir);
    while (!file_exists(nearest) && !streq(nearest, "/"))
        nearest = dirname(nearest);
    struct error err;
    int r = file_exists(stack->dir) ? stack_check_owner(stack, &err) : 0;
    if (r == 0 && access(nearest, W_OK) < 0)
        r = error_set(&err, -errno, "choose another --dir, since you cannot write to %s", nearest);
    add_outcome(findings, "directory", r, &err, stack->dir);

    struct statvfs disk;
    if (statvfs(nearest, &disk) < 0)
        return;
    int64_t left = (int64_t)(disk.f_bavail * disk.f_frsize);
    finding_add(findings, "disk",
                left < LEAST_FREE_BYTES    ? VERDICT_FAIL
                : left < LITTLE_FREE_BYTES ? VERDICT_WARN
                                           : VERDICT_PASS,
                "%s free%s", view_bytes(stack->arena, (double)left),
                left < LITTLE_FREE_BYTES ? ". Below 512 MiB, sandboxes are evicted" : "");
}

static void check_extras(struct arena *arena, cJSON *findings)
{
    struct error err;
    const char *path;
    if (tool_find(arena, "skopeo", &path, &err) < 0 || tool_find(arena, "umoci", &path, &err) < 0)
        finding_add(findings, "images", VERDICT_WARN, "none can be imported: %s", err.message);
    else
        finding_add(findings, "images", VERDICT_PASS, "skopeo and umoci are installed");

    if (file_exists(arena_printf(arena, "%s/parts/kernels", resource_toolkit_dir(arena))))
        finding_add(findings, "toolkit", VERDICT_PASS, "its kernels are installed");
    else
        json_add_text(finding_add(findings, "toolkit", VERDICT_WARN, "no kernels, so no REPL"),
                      "fix", "emberpod toolkit install");
}

static void check_components(struct arena *arena, const char *dir, cJSON *findings)
{
    struct stack stack;
    struct manifest manifest;
    struct error err;
    if (manifest_find(arena, dir, &stack, &manifest, &err) < 0)
        return;
    postgres_ignore_environment();
    bool are_healthy = true;
    for (enum component_id id = 0; id < COMPONENT_COUNT; id++) {
        if (health_check(&stack, &manifest, id, &err) == 0)
            continue;
        are_healthy = false;
        finding_add(findings, "components", VERDICT_FAIL, "%s: %s\nSee %s/%s.log",
                    component_name(id), err.message, stack_path(&stack, "logs"),
                    component_name(id));
    }
    if (are_healthy)
        finding_add(findings, "components", VERDICT_PASS, "all %d are healthy", COMPONENT_COUNT);
}

void machine_check(struct arena *arena, const char *dir, cJSON *findings)
{
    struct stack stack;
    struct error err;
    const char *path = NULL;
    int r = stack_locate(arena, dir, &stack, &err);
    if (r < 0) {
        add_outcome(findings, "directory", r, &err, NULL);
        return;
    }
    add_outcome(findings, "programs", find_services(&stack, &err), &err, stack_program(&stack, ""));
    r = postgres_find(&stack, &path, &err);
    add_outcome(findings, "postgres", r, &err, path);
    r = redis_server_find(&path, &err);
    add_outcome(findings, "redis", r, &err, path);
    add_outcome(findings, "isolation", try_isolation(&err), &err, "bubblewrap can make a sandbox");
    check_directory(&stack, findings);
    check_extras(arena, findings);
    check_components(arena, dir, findings);
}
