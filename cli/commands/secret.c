#include "../client/request.h"
#include "../client/terminal.h"

/* The value is no argument, which the shell's history and every local user would see. */
static int set(struct invocation *invocation, struct error *err)
{
    cleanup_buffer struct buffer value = {0};
    int r = terminal_read_secret("Value", &value, err);
    if (r < 0)
        return r;
    if (value.size == 0)
        return error_text(err, -EINVAL, "the value, which is read from standard input, is empty");
    json_add_text(invocation->fields, "value", buffer_text(&value));
    cJSON *secret = NULL;
    r = request_send(invocation, &secret, err);
    if (r == -EEXIST)
        r = request_call(&invocation->api, "PUT /secrets/{name}", invocation->fields, &secret, err);
    return r < 0 ? r : request_show(invocation, secret);
}

const struct command secret_commands[] = {
    {
        .name = "secret set",
        .summary = "Store a secret or replace its value, from standard input",
        .options = OPTIONS(
            OPERAND("NAME", TEXT, "name", "The variable that sandboxes find it in"),
            FIELD("--host", "HOST", LIST, "hosts",
                  "Hide it from sandboxes, and send it only there; may be repeated"),
            FIELD("--scope", "SCOPE", TEXT, "scope", "sandbox (every new one) or manual"),
            FIELD("--expires-at", "TIME", TEXT, "expires_at", "Such as 2030-01-01T00:00:00Z")),
        .examples = "  emberpod secret set MODEL_KEY --host api.example.com\n"
                    "  emberpod secret set DEPLOY_KEY --scope manual < key.pem\n",
        .request = {"POST /secrets", .says = "Stored {name}."},
        .run = set,
    },
    {
        .name = "secret list",
        .summary = "List secrets, without their values",
        .examples = "  emberpod secret list\n",
        .request = {"GET /secrets", .list = "secrets", .is_paged = true,
                    .columns = "name scope updated=updated_at expires=expires_at hosts"},
    },
    {
        .name = "secret inject",
        .summary = "Give secrets to a sandbox that is running",
        .options = OPTIONS(SANDBOX_OPERAND, OPERAND("NAME...", LIST, "secrets", "Their names")),
        .examples = "  emberpod secret inject $id DEPLOY_KEY\n",
        .request = {"POST /sandbox/{sandbox_id}/secrets/inject", .says = "Injected {injected}."},
    },
    {
        .name = "secret log",
        .summary = "Show when secrets were used, newest first",
        .options = OPTIONS(OPERAND("[NAME]", TEXT, "name", "Only this secret"), LIMIT_OPTION),
        .examples = "  emberpod secret log MODEL_KEY\n",
        .request = {"GET /secret-access-log", .defaults = "{\"limit\": 50}", .list = "accesses",
                    .is_paged = true,
                    .columns = "time=accessed_at name reason sandbox=sandbox_id host"},
    },
    {
        .name = "secret delete",
        .summary = "Delete secrets",
        .options = OPTIONS(OPERAND("NAME...", LIST, "name", "Their names")),
        .examples = "  emberpod secret delete MODEL_KEY\n",
        .request = {"DELETE /secrets/{name}", .says = "Deleted {name}."},
    },
    {0},
};
