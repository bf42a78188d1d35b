#include "../client/request.h"

#define POLICY_COLUMNS "default allow deny"

static bool is_for_organization;

/* Neither an unset $id nor forgotten rules must open the network. */
static int set(struct invocation *invocation, struct error *err)
{
    const cJSON *fields = invocation->fields;
    if (is_for_organization == (json_get(fields, "sandbox_id") != NULL))
        return error_text(err, -EINVAL, "give either a SANDBOX or --organization");
    if (!json_get(fields, "allow") && !json_get(fields, "deny") && !json_get(fields, "default"))
        return error_text(err, -EINVAL, "give --allow, --deny or --default");
    return request_run(invocation, err);
}

const struct command egress_commands[] = {
    {
        .name = "egress get",
        .summary = "Show which hosts a sandbox, or any of yours, may reach",
        .options =
            OPTIONS(OPERAND("[SANDBOX]", TEXT, "sandbox_id", "Without it, the organization's")),
        .examples = "  emberpod egress get\n"
                    "  emberpod egress get $id\n",
        .request = {"GET /sandbox/{sandbox_id}/egress", "GET /organization/egress",
                    .columns = POLICY_COLUMNS},
    },
    {
        .name = "egress set",
        .summary = "Replace the whole policy of a sandbox or the organization",
        .options = OPTIONS(
            OPERAND("[SANDBOX]", TEXT, "sandbox_id", "A sandbox's id"),
            {"--organization", NULL, OPTION_FLAG, &is_for_organization,
             "In place of SANDBOX: the policy that binds every sandbox"},
            FIELD("--allow", "RULE", LIST, "allow", "A host, *.domain or range; may be repeated"),
            FIELD("--deny", "RULE", LIST, "deny", "The same, and it wins"),
            FIELD("--default", "ACTION", TEXT, "default",
                  "allow or deny the rest (default: deny if there is an --allow)")),
        .examples = "  emberpod egress set $id --allow example.com --allow '*.example.com'\n"
                    "  emberpod egress set --organization --default deny\n",
        .request = {"PUT /sandbox/{sandbox_id}/egress", "PUT /organization/egress",
                    .columns = POLICY_COLUMNS},
        .run = set,
    },
    {
        .name = "egress reset",
        .summary = "Remove the organization's policy",
        .examples = "  emberpod egress reset\n",
        .request = {"DELETE /organization/egress", .columns = POLICY_COLUMNS},
    },
    {0},
};
