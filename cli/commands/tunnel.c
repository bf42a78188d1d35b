#include "../command.h"

const struct command tunnel_commands[] = {
    {
        .name = "tunnel create",
        .summary = "Print a URL that leads to a sandbox's port",
        .options = OPTIONS(
            SANDBOX_OPERAND, OPERAND("PORT", INT, "port", "Where its server listens"),
            FIELD("--public", NULL, FLAG, "public", "Let anyone in who knows the host name"),
            FIELD("--expires-in", "SECONDS", INT, "expires_in", "Default 3600")),
        .examples = "  curl \"$(emberpod tunnel create $id 8000)\"\n",
        .request = {"POST /sandbox/{sandbox_id}/tunnels", .says = "{url}"},
    },
    {
        .name = "tunnel list",
        .summary = "List a sandbox's tunnels",
        .options = OPTIONS(SANDBOX_OPERAND),
        .examples = "  emberpod tunnel list $id\n",
        .request = {"GET /sandbox/{sandbox_id}/tunnels", .list = "tunnels",
                    .columns = "id port public expires=expires_at url"},
    },
    {
        .name = "tunnel delete",
        .summary = "Close a tunnel",
        .options = OPTIONS(SANDBOX_OPERAND, OPERAND("TUNNEL", TEXT, "tunnel_id", "Its id")),
        .examples = "  emberpod tunnel delete $id $tunnel\n",
        .request = {"DELETE /sandbox/{sandbox_id}/tunnels/{tunnel_id}", .says = "Closed {id}."},
    },
    {0},
};
