#include "../command.h"

#define SANDBOXES_OPERAND OPERAND("SANDBOX...", LIST, "sandbox_id", "The ids of sandboxes")
#define LIFETIME_OPTION FIELD("--timeout", "SECONDS", INT, "timeout_seconds", "How long it lives")

const struct command sandbox_commands[] = {
    {
        .name = "sandbox create",
        .summary = "Start a sandbox, and print its id",
        .options = OPTIONS(
            SHAPE_OPTIONS(""), FIELD("--template", "NAME", TEXT, "template", "Start from this"),
            FIELD("--checkpoint", "ID", TEXT, "checkpoint_id", "Start with its files"),
            FIELD("--timeout", "SECONDS", INT, "timeout_seconds",
                  "How long it lives (default 600)"),
            FIELD("--idle-timeout", "SECONDS", INT, "idle_timeout_seconds",
                  "End it after this long without use"),
            FIELD("--on-expiry", "ACTION", TEXT, "on_expiry", "stop or pause"),
            FIELD("--metadata", "KEY=VALUE", PAIRS, "metadata", "To list it by; may be repeated"),
            FIELD("--writable", "PATH", LIST, "writable_paths",
                  "A directory of the image; may be repeated"),
            FIELD("--gpus", "N", INT, "gpu.count", "On Kubernetes"),
            FIELD("--allow", "HOST", LIST, "egress.allow", "Reach only these; may be repeated"),
            FIELD("--private", NULL, FLAG, "private", "Hide it from other members")),
        .examples = "  id=$(emberpod sandbox create)\n"
                    "  emberpod sandbox create --memory 512Mi --timeout 3600 --metadata job=42\n",
        .request = {"POST /sandbox/create", .says = "{sandbox_id}"},
    },
    {
        .name = "sandbox list",
        .summary = "List sandboxes",
        .options = OPTIONS(
            FIELD("--status", "STATUS", TEXT, "status", "creating, running or paused"),
            FIELD("--metadata", "KEY=VALUE", PAIRS, "metadata", "Only those that have this"),
            LIMIT_OPTION),
        .examples = "  emberpod sandbox list\n"
                    "  emberpod sandbox list --json | jq -r '.sandboxes[].sandbox_id'\n",
        .request = {"GET /sandboxes", .list = "sandboxes", .is_paged = true,
                    .columns = "id=sandbox_id status cpus memory expires=expires_at image"},
    },
    {
        .name = "sandbox get",
        .summary = "Describe a sandbox",
        .options = OPTIONS(SANDBOX_OPERAND),
        .examples = "  emberpod sandbox get $id\n",
        .request = {"GET /sandbox/{sandbox_id}",
                    .columns = "id=sandbox_id status image template isolation cpus memory "
                               "disk=ephemeral_storage private created=created_at "
                               "expires=expires_at paused=paused_at metadata"},
    },
    {
        .name = "sandbox stop",
        .summary = "Stop sandboxes, and delete their files",
        .options = OPTIONS(SANDBOXES_OPERAND),
        .examples = "  emberpod sandbox stop $id\n",
        .request = {"DELETE /sandbox/{sandbox_id}", .says = "Stopped {sandbox_id}."},
    },
    {
        .name = "sandbox extend",
        .summary = "Let a sandbox live longer",
        .options = OPTIONS(SANDBOX_OPERAND,
                           OPERAND("SECONDS", INT, "additional_seconds", "How much longer")),
        .examples = "  emberpod sandbox extend $id 3600\n",
        .request = {"POST /sandbox/{sandbox_id}/extend",
                    .says = "{sandbox_id} expires at {expires_at}."},
    },
    {
        .name = "sandbox pause",
        .summary = "Save the files of sandboxes, and end their processes",
        .options = OPTIONS(SANDBOXES_OPERAND),
        .examples = "  emberpod sandbox pause $id\n",
        .request = {"POST /sandbox/{sandbox_id}/pause", .says = "Paused {sandbox_id}."},
    },
    {
        .name = "sandbox resume",
        .summary = "Start paused sandboxes again",
        .options = OPTIONS(SANDBOXES_OPERAND, LIFETIME_OPTION),
        .examples = "  emberpod sandbox resume $id\n",
        .request = {"POST /sandbox/{sandbox_id}/resume", .says = "Resumed {sandbox_id}."},
    },
    {
        .name = "sandbox fork",
        .summary = "Start sandboxes with a copy of another's files",
        .options =
            OPTIONS(SANDBOX_OPERAND, FIELD("--count", "N", INT, "count", "How many (default 1)"),
                    LIFETIME_OPTION),
        .examples = "  emberpod sandbox fork $id --count 3\n",
        .request = {"POST /sandbox/{sandbox_id}/fork", .list = "sandboxes",
                    .columns = "id=sandbox_id status expires=expires_at"},
    },
    {
        .name = "sandbox files",
        .summary = "List a directory of a sandbox",
        .options = OPTIONS(SANDBOX_OPERAND, OPERAND("[PATH]", TEXT, "path", "Default /workspace"),
                           FIELD("--recursive", NULL, FLAG, "recursive", "And all below it"),
                           LIMIT_OPTION),
        .examples = "  emberpod sandbox files $id src --recursive\n",
        .request = {"GET /sandbox/{sandbox_id}/files/list", .list = "files", .is_paged = true,
                    .page_size = 2000, .columns = "kind mode size:bytes modified=modified_at path"},
    },
    {
        .name = "sandbox processes",
        .summary = "List the commands that a sandbox has run, newest first",
        .options =
            OPTIONS(SANDBOX_OPERAND, FIELD("--status", "STATUS", TEXT, "status", "Such as running"),
                    LIMIT_OPTION),
        .examples = "  emberpod sandbox processes $id --status running\n",
        .request = {"GET /sandbox/{sandbox_id}/processes", .list = "processes", .is_paged = true,
                    .columns = "id=process_id status exit=exit_code command:short"},
    },
    {
        .name = "sandbox usage",
        .summary = "Show how much CPU, memory and disk a sandbox uses",
        .options = OPTIONS(SANDBOX_OPERAND),
        .examples = "  emberpod sandbox usage $id\n",
        .request = {"GET /sandbox/{sandbox_id}/usage",
                    .columns = "cores=cpu.recent_cores cpu_seconds=cpu.used_seconds "
                               "memory=memory.used_bytes:bytes memory_peak=memory.peak_bytes:bytes "
                               "memory_limit=memory.limit_bytes:bytes disk=disk.used_bytes:bytes "
                               "disk_limit=disk.limit_bytes:bytes processes"},
    },
    {0},
};
