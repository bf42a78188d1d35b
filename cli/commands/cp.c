#include <libgen.h>
#include <sys/stat.h>

#include "../client/interrupt.h"
#include "../client/request.h"
#include "../table.h"
#include "../transfer/download.h"
#include "../transfer/upload.h"
#include "common/text.h"

struct place {
    const char *sandbox; /* NULL: this machine */
    const char *path;
};

/* As for scp, a colon before any slash ends a sandbox's id. */
static struct place read_place(struct arena *arena, const char *text)
{
    size_t size = strcspn(text, ":/");
    if (text[size] != ':')
        return (struct place){NULL, text};
    return (struct place){arena_copy(arena, text_trim((struct slice){text, size})),
                          text[size + 1] ? text + size + 1 : "."};
}

static const char *files_route(struct arena *arena, struct place place, const char *action)
{
    return arena_printf(arena, "/sandbox/%s/files/%s?path=%s",
                        text_percent_encode(arena, place.sandbox), action,
                        text_percent_encode(arena, place.path));
}

/* Where the source goes, as with `cp -r`. The name is the user's, and never the sandbox's. */
static const char *final_path(struct arena *arena, const char *source, const char *destination,
                              bool is_directory)
{
    const char *name = basename(arena_strdup(arena, source));
    bool has_slash = destination[strlen(destination) - 1] == '/';
    if (!(is_directory || has_slash) || streq(name, ".") || streq(name, "..") || streq(name, "/"))
        return destination;
    return arena_printf(arena, "%s%s%s", destination, has_slash ? "" : "/", name);
}

static bool is_directory_entry(const cJSON *entry)
{
    return streq(json_get_text(entry, "type", ""), "directory");
}

static int copy_in(struct api_client *api, const char *source, struct place to, cJSON **ret,
                   struct error *err)
{
    struct arena *arena = api->arena;
    if (streq(source, "-"))
        return upload_file(api, files_route(arena, to, "upload"), source, ret, err);
    struct stat status;
    if (stat(source, &status) < 0)
        return error_set(err, -errno, "read %s", source);
    cJSON *entry = NULL;
    int r = api_call(api, "GET", files_route(arena, to, "stat"), NULL, &entry, err);
    if (r < 0 && r != -ENOENT)
        return r;

    to.path = final_path(arena, source, to.path, is_directory_entry(entry));
    if (S_ISDIR(status.st_mode))
        return upload_directory(api, files_route(arena, to, "archive"), source, ret, err);
    const char *route = files_route(arena, to, "upload");
    if (S_ISREG(status.st_mode))
        route = arena_printf(arena, "%s&mode=%03o", route, status.st_mode & 0777);
    return upload_file(api, route, source, ret, err);
}

static int copy_out(struct api_client *api, struct place from, const char *destination, cJSON **ret,
                    struct error *err)
{
    struct arena *arena = api->arena;
    cJSON *entry = NULL;
    int r = api_call(api, "GET", files_route(arena, from, "stat"), NULL, &entry, err);
    if (r < 0)
        return r;
    struct stat status;
    bool is_output = streq(destination, "-");
    if (is_output && is_directory_entry(entry))
        return error_text(err, -EINVAL, "%s is a directory, and - stands for one file", from.path);
    if (!is_output)
        destination = final_path(arena, from.path, destination,
                                 stat(destination, &status) == 0 && S_ISDIR(status.st_mode));

    cJSON *result = *ret = json_new_object(arena);
    json_add_bytes(result, "path", slice_of(destination));
    if (is_directory_entry(entry))
        return download_directory(api, files_route(arena, from, "archive"), destination, result,
                                  err);
    mode_t mode = (mode_t)strtoul(json_get_text(entry, "mode", "644"), NULL, 8);
    return download_file(api, files_route(arena, from, "download"), destination, mode, result, err);
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    struct place from = read_place(arena, json_get_text(invocation->fields, "source", ""));
    struct place to = read_place(arena, json_get_text(invocation->fields, "destination", ""));
    if (!from.sandbox == !to.sandbox)
        return error_text(err, -EINVAL,
                          "one side must be SANDBOX:PATH and the other a local path, which starts "
                          "with ./ if it has a colon");
    if (!*(from.sandbox ?: to.sandbox))
        return error_text(err, -EINVAL, "there is no sandbox's id before the colon");
    if (invocation->wants_json && !to.sandbox && streq(to.path, "-"))
        return error_text(err, -EINVAL, "--json and - would both write to standard output");

    cJSON *result = NULL;
    int r = interrupt_watch(err);
    if (r == 0)
        r = to.sandbox ? copy_in(&invocation->api, from.path, to, &result, err)
                       : copy_out(&invocation->api, from, to.path, &result, err);
    if (r < 0 || !invocation->wants_json)
        return r;
    cJSON_DeleteItemFromObjectCaseSensitive(result, "success");
    table_print_json(result);
    return 0;
}

const struct command command_cp = {
    .name = "cp",
    .summary = "Copy a file or a directory to or from a sandbox",
    .kind = COMMAND_CLIENT,
    .options = OPTIONS(
        OPERAND("SOURCE", TEXT, "source", "SANDBOX:PATH, a local path, or - for standard input"),
        OPERAND("DESTINATION", TEXT, "destination",
                "The same. If it is a directory, the source goes inside")),
    .examples = "  emberpod cp project $id:            # makes /workspace/project\n"
                "  emberpod cp project/. $id:          # only what is in it\n"
                "  emberpod cp $id:out/report.pdf .\n"
                "  emberpod cp $id:log.txt - | less\n",
    .run = run,
};
