#include "unpack.h"

#include <fcntl.h>
#include <unistd.h>

#include "../files.h"
#include "common/task.h"
#include "common/text.h"
#include "runtime/local/tree.h"
#include "seal.h"
#include "tool.h"

#if defined(__x86_64__)
#define ARCHITECTURE "amd64"
#elif defined(__aarch64__)
#define ARCHITECTURE "arm64"
#else
#error "name this architecture as images do"
#endif

/* They become arguments of bubblewrap. */
#define MOST_VARIABLES 1000
#define MOST_ENVIRONMENT_BYTES (100 * KiB)

int unpack_check_tools(struct arena *arena, struct error *err)
{
    const char *path;
    if (tool_find(arena, "skopeo", &path, err) < 0 || tool_find(arena, "umoci", &path, err) < 0)
        return error_text(err, -ENOENT,
                          "importing needs skopeo and umoci on PATH. Install them with: sudo "
                          "apt-get install skopeo umoci");
    return 0;
}

/* skopeo would cut a path at its first colon, and Debian 12's misreads a gzipped archive. */
static int stage(struct arena *arena, const char *from, const char *to, struct error *err)
{
    char magic[2];
    cleanup_fd int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0 || read(in, magic, sizeof magic) != sizeof magic ||
        memcmp(magic, "\x1f\x8b", 2) != 0)
        return symlink(from, to) < 0 ? error_set(err, -errno, "create %s", to) : 0;

    cleanup_fd int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0)
        return error_set(err, -errno, "create %s", to);
    int r = tool_run_into(arena, (const char *[]){"gzip", "-dc", from, NULL}, out, err);
    return r < 0 ? error_wrap(err, r, "decompress %s, which is damaged or finds no room", from) : 0;
}

static int fetch(struct arena *arena, const struct source *source, const char *work,
                 struct error *err)
{
    const char *place = source->reference;
    if (source->path) {
        const char *path = arena_printf(arena, "%s/source", work);
        int r = stage(arena, source->path, path, err);
        if (r < 0)
            return r;
        place = place ? arena_printf(arena, "%s:%s", path, place) : path;
    }
    const char *argv[] = {
        "skopeo",
        "--tmpdir",
        work,
        "copy",
        "--quiet",
        "--remove-signatures",
        /* umoci 0.4 reads no zstd, and skopeo 1.9 mislabels a layer that is not compressed. */
        "--dest-compress-format=gzip",
        "--dest-compress-level=1",
        arena_printf(arena, "%s%s", source->transport, place),
        arena_printf(arena, "oci:%s/layout:image", work),
        NULL,
    };
    return tool_run(arena, argv, err);
}

static int read_blob(struct arena *arena, const char *work, const cJSON *descriptor, cJSON **ret,
                     struct error *err)
{
    char *hash = arena_strdup(arena, json_get_text(descriptor, "digest", ""));
    const char *algorithm = strsep(&hash, ":");
    const char *path = arena_printf(arena, "%s/layout/blobs/%s/%s", work, algorithm, hash ?: "");
    return file_read_json(path, arena, ret, err);
}

static int read_config(struct arena *arena, const char *work, cJSON **ret, struct error *err)
{
    cJSON *index = NULL, *manifest = NULL;
    int r = file_read_json(arena_printf(arena, "%s/layout/index.json", work), arena, &index, err);
    if (r < 0)
        return r;
    r = read_blob(arena, work, cJSON_GetArrayItem(json_get(index, "manifests"), 0), &manifest, err);
    return r ?: read_blob(arena, work, json_get(manifest, "config"), ret, err);
}

static int check_platform(const cJSON *config, struct error *err)
{
    const char *os = json_get_text(config, "os", "");
    const char *architecture = json_get_text(config, "architecture", "");
    if ((*os && !streq(os, "linux")) || (*architecture && !streq(architecture, ARCHITECTURE)))
        return error_text(err, -ENOEXEC,
                          "the image is for %.40s/%.40s, and this machine is linux/" ARCHITECTURE,
                          os, architecture);
    return 0;
}

static int write_file(const char *draft, const char *name, struct slice bytes, struct error *err)
{
    cleanup_free char *path = xasprintf("%s/%s", draft, name);
    cleanup_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int r = fd < 0 ? -errno : file_write_all(fd, bytes);
    return r < 0 ? error_set(err, r, "write %s", path) : 0;
}

static int write_environment(const char *draft, const cJSON *config, struct error *err)
{
    const cJSON *variables = json_get(json_get(config, "config"), "Env");
    cleanup_buffer struct buffer text = {0};
    const cJSON *variable;
    cJSON_ArrayForEach(variable, variables) {
        const char *entry = cJSON_GetStringValue(variable) ?: "";
        if (*entry != '=' && strchr(entry, '='))
            buffer_append(&text, entry, strlen(entry) + 1);
    }
    if (cJSON_GetArraySize(variables) > MOST_VARIABLES || text.size > MOST_ENVIRONMENT_BYTES)
        return error_text(err, -E2BIG,
                          "the image's ENV is over the limit of %d variables or %d KiB",
                          MOST_VARIABLES, (int)(MOST_ENVIRONMENT_BYTES / KiB));
    return write_file(draft, "environment", buffer_slice(&text), err);
}

struct finishing {
    const char *draft;
    const char *root;
    struct error *err;
    int result;
};

static void finish(void *argument)
{
    struct finishing *job = argument;
    CLEANUP(usage_done) struct usage usage = {0};
    if ((job->result = seal_root(job->root, job->err)) < 0)
        return;
    tree_measure(AT_FDCWD, job->root, INT64_MAX, &usage);
    job->result = write_file(job->draft, "size", slice_of(INT_TEXT(usage.bytes)), job->err);
}

int unpack_image(struct arena *arena, const struct source *source, const char *name,
                 const char *draft, struct error *err)
{
    const char *work = arena_printf(arena, "%s/work", draft);
    struct finishing job = {draft, arena_printf(arena, "%s/root", draft), err};
    /* Even for root: then the image makes no device, and no file of another uid. */
    const char *umoci[] = {"umoci",      "raw",     "unpack",
                           "--rootless", "--image", arena_printf(arena, "%s/layout:image", work),
                           job.root,     NULL};
    cJSON *config = NULL;
    int r = directory_make(work, 0700, err) ?: fetch(arena, source, work, err);
    r = r ?: read_config(arena, work, &config, err) ?: check_platform(config, err);
    r = r ?: write_environment(draft, config, err) ?: write_file(draft, "name", slice_of(name), err);
    if (r < 0 || (r = tool_run(arena, umoci, err)) < 0 || (r = directory_remove(work, err)) < 0)
        return r;
    /* Off the loop, which meanwhile hears of Ctrl-C. */
    task_offload(finish, &job);
    return job.result;
}
