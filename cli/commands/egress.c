#include "../command.h"

#define OWNER_OPERAND OPERAND("[SANDBOX]", TEXT, "sandbox_id", "Without it, the organization's")
#define POLICY_COLUMNS "default allow deny"

const struct command egress_commands[] = {
    {
        .name = "egress get",
        .summary = "Show which hosts a sandbox, or any of yours, may reach",
        .options = OPTIONS(OWNER_OPERAND),
        .examples = "  emberpod egress get\n"
                    "  emberpod egress get $id\n",
        .request = {"GET /sandbox/{sandbox_id}/egress", "GET /organization/egress",
                    .columns = POLICY_COLUMNS},
    },
    {
        .name = "egress set",
        .summary = "Replace the whole policy of a sandbox or the organization",
        .options = OPTIONS(
            OWNER_OPERAND,
            FIELD("--allow", "RULE", LIST, "allow", "A host, *.domain or range; may be repeated"),
            FIELD("--deny", "RULE", LIST, "deny", "The same, and it wins"),
            FIELD("--default", "ACTION", TEXT, "default",
                  "allow or deny the rest (default: deny if there is an --allow)")),
        .examples = "  emberpod egress set $id --allow example.com --allow '*.example.com'\n"
                    "  emberpod egress set $id --default deny\n",
        .request = {"PUT /sandbox/{sandbox_id}/egress", "PUT /organization/egress",
                    .columns = POLICY_COLUMNS},
    },
    {
        .name = "egress reset",
        .summary = "Remove the organization's policy",
        .examples = "  emberpod egress reset\n",
        .request = {"DELETE /organization/egress", .columns = POLICY_COLUMNS},
    },
    {0},
};
