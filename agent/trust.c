#include "trust.h"

#include <unistd.h>

#include "common/task.h"
#include "disk.h"
#include "draft.h"
#include "environment.h"
#include "file.h"

/* The one writable place that is in no checkpoint. */
#define DIRECTORY "/dev/shm/.emberpod"
#define LARGEST_BUNDLE (4 * MiB)

/* Where distributions keep their roots. */
static const char *const system_roots[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    NULL,
};

static const struct bundle {
    const char *path;
    bool replaces_roots;
    const char *variables[9];
} bundles[] = {
    {DIRECTORY "/ca-bundle.pem",
     true,
     {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT",
      "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"}},
    {DIRECTORY "/ca.pem", false, {"NODE_EXTRA_CA_CERTS", "DENO_CERT"}},
};

/* False if it cannot be read: a program could not have used it either. */
static bool append_file(struct buffer *out, const char *path)
{
    cleanup_fd int fd = -1;
    struct stat status;
    if (*path != '/' || file_open(path, &fd, &status, &(struct error){0}) < 0 ||
        status.st_size > LARGEST_BUNDLE)
        return false;
    ssize_t size = disk_read(fd, buffer_reserve(out, status.st_size), status.st_size, 0);
    if (size <= 0)
        return false;
    out->size += size;
    buffer_append_text(out, "\n");
    return true;
}

static void append_image_roots(struct buffer *out, const struct bundle *bundle)
{
    json_auto_t *seen = json_object();
    const char *const *roots = system_roots;
    while (bundle->replaces_roots && *roots && !append_file(out, *roots))
        roots++;
    if (bundle->replaces_roots && *roots)
        json_object_set_new(seen, *roots, json_true());

    for (const char *const *name = bundle->variables; *name; name++) {
        const char *path = json_string_value(json_object_get(environment_get(LAYER_IMAGE), *name));
        if (path && !json_object_get(seen, path) && append_file(out, path))
            json_object_set_new_nocheck(seen, path, json_true());
    }
}

static int write_bundle(const struct bundle *bundle, const char *authority, struct error *err)
{
    cleanup_buffer struct buffer text = {0};
    buffer_append_text(&text, authority);
    append_image_roots(&text, bundle);

    struct draft draft;
    int r = draft_open(bundle->path, 0644, &draft, err);
    r = r ?: draft_append(&draft, buffer_slice(&text), err);
    r = r ?: draft_commit(&draft, err);
    draft_close(&draft);
    return r;
}

int trust_add(const char *authority, struct error *err)
{
    json_auto_t *variables = json_object();
    for (const struct bundle *bundle = bundles; bundle < bundles + ARRAY_SIZE(bundles); bundle++) {
        int r = write_bundle(bundle, authority, err);
        if (r < 0)
            return r;
        for (const char *const *name = bundle->variables; *name; name++)
            json_object_set_new(variables, *name, json_string(bundle->path));
    }
    if (task_is_cancelled())
        return error_set(err, -ECANCELED, "add a certificate authority");
    environment_merge(LAYER_PLATFORM, variables);
    return 0;
}
