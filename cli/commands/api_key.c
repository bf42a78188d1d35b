#include "../command.h"

const struct command api_key_commands[] = {
    {
        .name = "api-key create",
        .summary = "Make a key, and print it",
        .options = OPTIONS(
            OPERAND("NAME", TEXT, "name", "What it is for"),
            FIELD("--scope", "SCOPE", LIST, "scopes",
                  "Such as sandbox:read; may be repeated (default: yours)"),
            FIELD("--expires-in-days", "N", INT, "expires_in_days", "Default: when yours does")),
        .examples = "  emberpod api-key create ci --scope sandbox:create --scope sandbox:execute\n",
        .request = {"POST /api-keys", .says = "{key}",
                    .note = "It is not shown again. Its id is {api_key.id}."},
    },
    {
        .name = "api-key list",
        .summary = "List keys",
        .examples = "  emberpod api-key list\n",
        .request = {"GET /api-keys", .list = "api_keys", .is_paged = true,
                    .columns = "id name prefix=key_prefix expires=expires_at scopes"},
    },
    {
        .name = "api-key revoke",
        .summary = "Revoke keys",
        .options = OPTIONS(OPERAND("KEY...", LIST, "key_id", "Their ids")),
        .examples = "  emberpod api-key revoke $key_id\n",
        .request = {"DELETE /api-keys/{key_id}", .says = "Revoked {id}."},
    },
    {0},
};
