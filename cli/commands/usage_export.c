/* Moves old usage from Postgres to storage. No row goes before the store has given it back. */
#include "store/usage_export.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../command.h"
#include "../files.h"
#include "../image/tool.h"
#include "../installation.h"
#include "../stack/process.h"
#include "blob/blob.h"
#include "common/crypto.h"
#include "common/digest.h"
#include "store/event.h"

#define CONVERTER "emberpod-parquet"
#define CONVERTER_TIMEOUT_MS (30 * 60 * 1000)
#define DROP_TRIES 10
#define DROP_RETRY_MS 500

static const char *dir;
static int64_t retention_days;
static int64_t rows_per_file;

static const struct setting settings[] = {
    {"USAGE_RETENTION_DAYS", SETTING_INT, &retention_days, "90",
     "How long after its end a month's usage stays in Postgres.", .min = 1, .max = 36500},
    {"USAGE_EXPORT_FILE_ROWS", SETTING_INT, &rows_per_file, "250000",
     "The most rows in a file, which is what bounds the export's memory.", .min = 1},
    {0},
};

struct exporter {
    const char *converter;
    struct blob_store *store;
};

/* The converter needs none of our settings, and so gets none of our credentials. */
static int convert(const struct exporter *exporter, const char *direction, struct slice input,
                   struct buffer *out, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cleanup_fd int source = memfd_create("source", MFD_CLOEXEC);
    cleanup_fd int target = memfd_create("target", MFD_CLOEXEC);
    int r = source < 0 || target < 0 ? -errno : file_write_all(source, input);
    if (r < 0)
        return error_set(err, r, "hand rows to " CONVERTER);
    const struct launch launch = {
        .path = exporter->converter,
        .argv =
            (const char *const[]){CONVERTER, direction, arena_printf(&arena, "/dev/fd/%d", source),
                                  arena_printf(&arena, "/dev/fd/%d", target), NULL},
        .environment =
            (const char *const[]){arena_printf(&arena, "PATH=%s", getenv("PATH") ?: ""), NULL},
        .listeners = {source, target},
    };
    if ((r = process_run(&launch, CONVERTER_TIMEOUT_MS, err)) < 0)
        return r;
    r = file_read_all(target, INT32_MAX, out);
    return r < 0 ? error_set(err, r, "read the output of " CONVERTER) : 0;
}

static bool holds(const struct buffer *buffer, struct slice bytes)
{
    return buffer->size == bytes.size &&
           memcmp(buffer_slice(buffer).data, bytes.data, bytes.size) == 0;
}

static int store_verified(const struct exporter *exporter, const char *key, struct slice rows,
                          cJSON *file, struct error *err)
{
    cleanup_buffer struct buffer parquet = {0};
    cleanup_buffer struct buffer stored = {0};
    cleanup_buffer struct buffer decoded = {0};
    int r = convert(exporter, "encode", rows, &parquet, err);
    r = r ?: blob_put(exporter->store, key, buffer_slice(&parquet), err);
    r = r ?: blob_get(exporter->store, key, 0, (int64_t)parquet.size, &stored, err);
    r = r ?: convert(exporter, "decode", buffer_slice(&stored), &decoded, err);
    if (r < 0)
        return error_wrap(err, r, "%s", key);
    if (!holds(&decoded, rows))
        return error_text(err, -EIO, "%s does not hold the rows that went into it", key);

    cleanup_digest struct digest digest = {0};
    char hex[SHA256_HEX_SIZE];
    digest_add(&digest, buffer_slice(&stored));
    json_add_text(file, "key", key);
    json_add_int(file, "size", (int64_t)stored.size);
    json_add_text(file, "sha256", digest_finish_hex(&digest, hex));
    return 0;
}

/* A run that was cut short left files of the same names, so each row is in the folder once. */
static int store_files(const struct exporter *exporter, struct usage_export *export, cJSON *files,
                       int64_t *ret_count, struct error *err)
{
    int r = 0;
    while (r == 0 && !export->is_read) {
        cleanup_buffer struct buffer rows = {0};
        int64_t count;
        if ((r = usage_export_read(export, rows_per_file, &rows, &count, err)) < 0 || count == 0)
            break;
        cleanup_free char *key =
            xasprintf("usage/%s/part-%05" PRId64 ".parquet", export->month, export->next_file++);
        cJSON *file = json_append_object(files);
        json_add_int(file, "row_count", count);
        *ret_count += count;
        r = store_verified(exporter, key, buffer_slice(&rows), file, err);
    }
    return r;
}

static int export_oldest_month(const struct exporter *exporter, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct usage_export export;
    int r = usage_export_begin(&arena, retention_days, &export, err);
    if (r < 0)
        return r;

    cJSON *details = json_new_object(&arena);
    cJSON *files = json_add_array(details, "files");
    int64_t count = 0;
    if ((r = store_files(exporter, &export, files, &count, err)) == 0) {
        const char *list = json_print(&arena, files).data;
        for (int tries = 1;
             (r = usage_export_commit(&export, list, err)) == -EBUSY && tries < DROP_TRIES; tries++)
            task_sleep(DROP_RETRY_MS);
    }
    if (r < 0)
        return error_wrap(err, -EIO, "%s stays in Postgres", export.month);

    json_add_text(details, "month", export.month);
    event_submit(&(struct event){.action = "admin.usage_export", .details = details});
    printf("%s: moved %" PRId64 " rows to %d files in usage/%s/\n", export.month, count,
           cJSON_GetArraySize(files), export.month);
    return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    struct exporter exporter;
    if (tool_find(arena, CONVERTER, &exporter.converter, err) < 0)
        return error_text(err, -ENOENT,
                          CONVERTER " is not on PATH. Run `make usage-export` in a checkout, use "
                                    "the image usage-export, or see docs/retention.md");

    /* A local stack's environment replaces ours, but the converter is found through our PATH. */
    const char *path = arena_strdup(arena, getenv("PATH") ?: "");
    int r = installation_open(arena, dir, err) ?: config_load(settings, err);
    setenv("PATH", path, true);
    r = r ?: config_load(blob_settings, err) ?: blob_configure(err);
    if ((r = r ?: blob_configured_store(&exporter.store, err)) < 0)
        return r;

    while ((r = export_oldest_month(&exporter, err)) == 0)
        ;
    if (r == -ENOENT)
        printf("Postgres holds no month that ended over %" PRId64 " days ago.\n", retention_days);
    return r == -ENOENT ? 0 : r;
}

const struct command command_usage_export = {
    .name = "usage export",
    .summary = "Move the usage of old months from Postgres to storage, as Parquet",
    .options = (const struct option[]){DIR_OPTION(&dir), {0}},
    .examples = "  make usage-export\n"
                "  kubectl -n emberpod create job now --from=cronjob/emberpod-usage-export\n",
    .run = run,
};
