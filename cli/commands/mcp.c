#include "../command.h"
#include "../safe_text.h"

#define SERVER_OPERANDS SANDBOX_OPERAND, OPERAND("SERVER", TEXT, "server", "An MCP server's name")
#define SERVER_ROUTE "/sandbox/{sandbox_id}/mcp/servers/{server}"
#define STATE "{name} is {status}."

static int show_log(const struct invocation *invocation, const cJSON *log)
{
    cleanup_arena struct arena arena = {0};
    if (!invocation->wants_json)
        fputs(safe_lines(&arena, json_get_text(log, "logs", "")), stdout);
    return 0;
}

static int show_result(const struct invocation *invocation, const cJSON *result)
{
    cleanup_arena struct arena arena = {0};
    const cJSON *content = invocation->wants_json ? NULL : json_get(result, "content"), *part;
    cJSON_ArrayForEach(part, content)
        puts(safe_lines(&arena, json_get_text(part, "text", "[not text; --json shows it]")));
    return cJSON_IsTrue(json_get(result, "isError")) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command mcp_commands[] = {
    {
        .name = "mcp presets",
        .summary = "List the MCP servers that can be started by name",
        .examples = "  emberpod mcp presets\n",
        .request = {"GET /mcp/presets", .list = "presets", .columns = "name description:short"},
    },
    {
        .name = "mcp start",
        .summary = "Start an MCP server in a sandbox",
        .options = OPTIONS(
            SANDBOX_OPERAND,
            OPERAND("[COMMAND]...", REST, "command", "A program that speaks MCP on stdio"),
            FIELD("--preset", "NAME", TEXT, "preset", "In place of a command"),
            FIELD("--name", "NAME", TEXT, "name", "Default: the preset's"),
            FIELD("--arg", "WORD", LIST, "args", "For the preset; may be repeated"),
            FIELD("--env", "NAME=VALUE", PAIRS, "env", "Set a variable; may be repeated"),
            FIELD("--secret", "NAME", LIST, "secrets", "Give it a secret; may be repeated")),
        .examples = "  emberpod mcp start $id --preset filesystem\n"
                    "  emberpod mcp start $id --name mine -- python3 server.py\n",
        .request = {"POST /sandbox/{sandbox_id}/mcp/servers", .says = STATE},
    },
    {
        .name = "mcp list",
        .summary = "List a sandbox's MCP servers",
        .options = OPTIONS(SANDBOX_OPERAND),
        .examples = "  emberpod mcp list $id\n",
        .request = {"GET /sandbox/{sandbox_id}/mcp/servers", .list = "servers",
                    .columns = "name status preset error:short"},
    },
    {
        .name = "mcp tools",
        .summary = "List an MCP server's tools",
        .options = OPTIONS(SERVER_OPERANDS),
        .examples = "  emberpod mcp tools $id filesystem\n",
        .request = {"GET " SERVER_ROUTE "/tools", .list = "tools",
                    .columns = "name:short description:short"},
    },
    {
        .name = "mcp call",
        .summary = "Call a tool of an MCP server, and fail if it does",
        .options = OPTIONS(SERVER_OPERANDS, OPERAND("TOOL", TEXT, "name", "Its name"),
                           OPERAND("[ARGUMENTS]", JSON, "arguments", "A JSON object")),
        .examples = "  emberpod mcp call $id filesystem list_directory '{\"path\": \".\"}'\n",
        .request = {"POST " SERVER_ROUTE "/tools/call", .show = show_result},
    },
    {
        .name = "mcp logs",
        .summary = "Print an MCP server's log",
        .options = OPTIONS(SERVER_OPERANDS),
        .examples = "  emberpod mcp logs $id filesystem\n",
        .request = {"GET " SERVER_ROUTE "/logs", .show = show_log},
    },
    {
        .name = "mcp restart",
        .summary = "Restart an MCP server",
        .options = OPTIONS(SERVER_OPERANDS),
        .examples = "  emberpod mcp restart $id filesystem\n",
        .request = {"POST " SERVER_ROUTE "/restart", .says = STATE},
    },
    {
        .name = "mcp stop",
        .summary = "Stop an MCP server, and forget it",
        .options = OPTIONS(SERVER_OPERANDS),
        .examples = "  emberpod mcp stop $id filesystem\n",
        .request = {"DELETE " SERVER_ROUTE, .says = "Stopped {server}."},
    },
    {0},
};
