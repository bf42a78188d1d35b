#include "../command.h"

#define CHECKPOINT_OPERAND OPERAND("CHECKPOINT", TEXT, "checkpoint_id", "A checkpoint's id")
#define DESCRIPTION_OPTION FIELD("--description", "TEXT", TEXT, "description", "What it is")

const struct command checkpoint_commands[] = {
    {
        .name = "checkpoint create",
        .summary = "Save a sandbox's files, and print the checkpoint's id",
        .options = OPTIONS(
            SANDBOX_OPERAND, OPERAND("NAME", TEXT, "name", "What to call it"), DESCRIPTION_OPTION,
            FIELD("--include", "PATH", LIST, "include_paths", "Save only these; may be repeated"),
            FIELD("--exclude", "PATH", LIST, "exclude_paths", "Leave out; may be repeated"),
            FIELD("--no-env", NULL, OFF, "include_env", "Leave out the sandbox's variables")),
        .examples = "  checkpoint=$(emberpod checkpoint create $id before-upgrade)\n",
        .request = {"POST /sandbox/{sandbox_id}/checkpoints", .says = "{id}"},
    },
    {
        .name = "checkpoint list",
        .summary = "List checkpoints",
        .options = OPTIONS(FIELD("--sandbox", "ID", TEXT, "sandbox_id", "Only this sandbox's"),
                           LIMIT_OPTION),
        .examples = "  emberpod checkpoint list --sandbox $id\n",
        .request = {"GET /checkpoints", .list = "checkpoints", .is_paged = true,
                    .columns = "id created=created_at files=file_count size:bytes name"},
    },
    {
        .name = "checkpoint get",
        .summary = "Describe a checkpoint",
        .options = OPTIONS(CHECKPOINT_OPERAND),
        .examples = "  emberpod checkpoint get $checkpoint\n",
        .request = {"GET /checkpoints/{checkpoint_id}",
                    .columns = "id name description sandbox=sandbox_id created=created_at "
                               "files=file_count size:bytes stored=stored_bytes:bytes "
                               "skipped=skipped_count checksum"},
    },
    {
        .name = "checkpoint restore",
        .summary = "Put a checkpoint's files into a sandbox",
        .options = OPTIONS(
            SANDBOX_OPERAND, CHECKPOINT_OPERAND,
            FIELD("--exact", NULL, FLAG, "exact", "Also delete what the checkpoint lacks"),
            FIELD("--no-overwrite", NULL, OFF, "overwrite", "Keep the files that are there"),
            FIELD("--no-env", NULL, OFF, "restore_env", "Keep the sandbox's variables")),
        .examples = "  emberpod checkpoint restore $id $checkpoint --exact\n",
        .request = {"POST /sandbox/{sandbox_id}/checkpoints/restore",
                    .says = "Restored {checkpoint_id}."},
    },
    {
        .name = "checkpoint diff",
        .summary = "List what changed from one checkpoint to another",
        .options = OPTIONS(CHECKPOINT_OPERAND, OPERAND("OTHER", TEXT, "other", "The later one"),
                           LIMIT_OPTION),
        .examples = "  emberpod checkpoint diff $before $after\n",
        .request = {"GET /checkpoints/{checkpoint_id}/diff/{other}", .list = "changes",
                    .is_paged = true, .page_size = 1000, .columns = "change kind size:bytes path"},
    },
    {
        .name = "checkpoint clone",
        .summary = "Copy a checkpoint, and print the copy's id",
        .options = OPTIONS(CHECKPOINT_OPERAND, OPERAND("NAME", TEXT, "name", "The copy's"),
                           DESCRIPTION_OPTION),
        .examples = "  emberpod checkpoint clone $checkpoint baseline\n",
        .request = {"POST /checkpoints/{checkpoint_id}/clone", .says = "{id}"},
    },
    {
        .name = "checkpoint delete",
        .summary = "Delete checkpoints",
        .options = OPTIONS(OPERAND("CHECKPOINT...", LIST, "checkpoint_id", "Their ids")),
        .examples = "  emberpod checkpoint delete $checkpoint\n",
        .request = {"DELETE /checkpoints/{checkpoint_id}", .says = "Deleted {id}."},
    },
    {0},
};
