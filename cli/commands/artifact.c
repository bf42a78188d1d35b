#include "../client/interrupt.h"
#include "../client/request.h"
#include "../table.h"
#include "../transfer/download.h"

#define ARTIFACT_OPERAND OPERAND("ARTIFACT", TEXT, "artifact_id", "An artifact's id")

static int download(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    const char *file = json_get_text(invocation->fields, "file", "");
    if (invocation->wants_json && streq(file, "-"))
        return error_text(err, -EINVAL, "--json and - would both write to standard output");
    const char *path =
        arena_printf(arena, "/artifacts/%s/download", request_name(invocation, "artifact_id"));
    cJSON *result = json_new_object(arena);
    json_add_bytes(result, "path", slice_of(file));
    int r = interrupt_watch(err);
    if (r < 0 || (r = download_file(&invocation->api, path, file, 0666, result, err)) < 0)
        return r;
    if (invocation->wants_json)
        table_print_json(result);
    return 0;
}

const struct command artifact_commands[] = {
    {
        .name = "artifact create",
        .summary = "Store a file of a sandbox, and print the artifact's id",
        .options = OPTIONS(
            SANDBOX_OPERAND, OPERAND("PATH", TEXT, "path", "The file, in the sandbox"),
            FIELD("--content-type", "TYPE", TEXT, "content_type", "Such as application/pdf"),
            FIELD("--expires-in", "SECONDS", INT, "expires_in", "Delete it after this long"),
            FIELD("--metadata", "KEY=VALUE", PAIRS, "metadata", "May be repeated")),
        .examples = "  artifact=$(emberpod artifact create $id out/report.pdf)\n",
        .request = {"POST /sandbox/{sandbox_id}/artifacts/upload", .says = "{id}"},
    },
    {
        .name = "artifact list",
        .summary = "List artifacts",
        .options = OPTIONS(FIELD("--sandbox", "ID", TEXT, "sandbox_id", "Only this sandbox's"),
                           LIMIT_OPTION),
        .examples = "  emberpod artifact list --sandbox $id\n",
        .request = {"GET /artifacts", .list = "artifacts", .is_paged = true,
                    .columns = "id created=created_at size:bytes path"},
    },
    {
        .name = "artifact get",
        .summary = "Describe an artifact",
        .options = OPTIONS(ARTIFACT_OPERAND),
        .examples = "  emberpod artifact get $artifact\n",
        .request = {"GET /artifacts/{artifact_id}",
                    .columns = "id path sandbox=sandbox_id type=content_type size:bytes checksum "
                               "created=created_at expires=expires_at metadata"},
    },
    {
        .name = "artifact download",
        .summary = "Copy an artifact to this machine",
        .kind = COMMAND_CLIENT,
        .options = OPTIONS(ARTIFACT_OPERAND, OPERAND("FILE", TEXT, "file",
                                                     "Its name here, or - for standard output")),
        .examples = "  emberpod artifact download $artifact report.pdf\n",
        .run = download,
    },
    {
        .name = "artifact url",
        .summary = "Print a link to an artifact that needs no key",
        .options = OPTIONS(ARTIFACT_OPERAND, FIELD("--expires-in", "SECONDS", INT, "expires_in",
                                                   "How long it works")),
        .examples = "  emberpod artifact url $artifact --expires-in 600\n",
        .request = {"GET /artifacts/{artifact_id}/url", .says = "{url}"},
    },
    {
        .name = "artifact delete",
        .summary = "Delete artifacts",
        .options = OPTIONS(OPERAND("ARTIFACT...", LIST, "artifact_id", "Their ids")),
        .examples = "  emberpod artifact delete $artifact\n",
        .request = {"DELETE /artifacts/{artifact_id}", .says = "Deleted {id}."},
    },
    {0},
};
