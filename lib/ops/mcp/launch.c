#include "ops/mcp/launch.h"

#include "common/crypto.h"
#include "common/text.h"
#include "ops/account/access.h"
#include "ops/mcp/request.h"
#include "ops/rule/screen.h"
#include "ops/sandbox/lookup.h"
#include "ops/secret/vault.h"
#include "protocol/errors.h"

#define LARGEST_HANDSHAKE (64 * KiB)
#define POLL_MS 50

void mcp_launch_prepare(struct arena *arena, struct mcp_server *server,
                        const struct sandbox *sandbox)
{
    server->sandbox_id = sandbox->id;
    server->process_id = crypto_random_id("cmd", arena_alloc(arena, ID_SIZE), ID_SIZE);
    server->placement = mcp_placement_of(arena, sandbox);
    server->started_at = clock_unix_ms();
    server->handshake = server->failure = NULL;
}

static const char *label_of(struct arena *arena, const struct mcp_server *server)
{
    return arena_printf(arena, "mcp-env:%s/%s", server->sandbox_id, server->name);
}

int mcp_launch_seal_env(struct arena *arena, const char *org_id, struct mcp_server *server,
                        const cJSON *env, struct error *err)
{
    server->sealed_env = NULL;
    if (!env || !env->child)
        return 0;
    return vault_seal(arena, org_id, label_of(arena, server), json_print(arena, env),
                      &server->sealed_env, err);
}

int mcp_launch_open_env(struct arena *arena, const char *org_id, const struct mcp_server *server,
                        cJSON **ret, struct error *err)
{
    if (!server->sealed_env)
        return json_parse(arena, slice_of("{}"), ret, err);
    return vault_open_json(arena, org_id, label_of(arena, server), server->sealed_env, ret, err);
}

static int start_process(const struct mcp_process *process, const struct mcp_server *server,
                         const cJSON *definition, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *env = NULL;
    int r = mcp_launch_open_env(&arena, process->sandbox->org_id, server, &env, err);
    if (r < 0)
        return r;
    const cJSON *variable;
    cJSON_ArrayForEach(variable, json_get(definition, "preset_env"))
        if (!json_get(env, variable->string))
            json_add_text(env, variable->string, variable->valuestring);
    return mcp_process_start(process, json_get(definition, "command"),
                             json_get_text(definition, "working_dir", NULL), env, err);
}

static int check_handshake(struct arena *arena, const struct mcp_process *process,
                           const struct mcp_message *answer, struct error *err)
{
    const char *version = mcp_text(arena, mcp_member(answer->result, "protocolVersion"));
    const char *fault = NULL;
    if (answer->error.data)
        fault = arena_printf(arena, "refused to initialize: %.200s",
                             mcp_text(arena, mcp_member(answer->error, "message")) ?: "");
    else if (answer->result.size > LARGEST_HANDSHAKE)
        fault = "answered initialize with more than 64 KiB";
    else if (!version || !mcp_version_is_known(version))
        fault = arena_printf(arena, "speaks the protocol \"%.40s\", and not %s or an earlier one",
                             version ?: "", mcp_versions[0]);
    return fault ? mcp_process_refuse(process, fault, err) : 0;
}

static int shake_hands(struct arena *arena, const struct mcp_process *process, int64_t timeout_ms,
                       const char **ret, struct error *err)
{
    cleanup_mcp_request struct mcp_request request = {
        .method = slice_of("\"initialize\""),
        .params =
            slice_of(arena_printf(arena,
                                  "{\"protocolVersion\":\"%s\",\"capabilities\":{},"
                                  "\"clientInfo\":{\"name\":\"emberpod\",\"version\":\"%s\"}}",
                                  mcp_versions[0], EMBERPOD_VERSION)),
        .timeout_ms = timeout_ms,
    };
    struct mcp_message answer = {0};
    int r = mcp_request_ask(&request, process, &answer, err);
    if (r == -ETIME) {
        const char *what = arena_printf(
            arena, "did not answer initialize on its stdout within the timeout of %s ms",
            INT_TEXT(timeout_ms));
        r = mcp_process_refuse(process, what, err);
        err->kind = &ERROR_MCP_SERVER_TIMEOUT;
    }
    if (r < 0 || (r = check_handshake(arena, process, &answer, err)) < 0)
        return r;
    struct mcp_message done = {.method = slice_of("\"notifications/initialized\"")};
    if ((r = mcp_notify(process, &done, err)) == 0)
        *ret = arena_copy(arena, answer.result);
    return r;
}

static int store_failure(struct arena *arena, struct mcp_server *server, const struct error *cause,
                         struct error *err)
{
    char *failure = arena_strdup(arena, cause->kind ? cause->message : "its start was cut off");
    utf8_mend(failure);
    server->handshake = NULL;
    server->failure = failure;
    return mcp_server_settle(server, err);
}

int mcp_launch(struct arena *arena, const struct sandbox *sandbox, struct mcp_server *server,
               struct error *err)
{
    /* Others may be waiting for the outcome. */
    TASK_SHIELD();
    struct mcp_process process = mcp_process_of(server, sandbox);
    cJSON *definition = NULL;
    int r = mcp_server_definition(arena, server, &definition, err)
                ?: start_process(&process, server, definition, err);
    r = r
            ?: shake_hands(arena, &process, json_get_int(definition, "timeout", 0),
                           &server->handshake, err);
    if (r == 0 && (r = mcp_server_settle(server, err)) == 0)
        return 0;

    struct error other;
    int unused __attribute__((unused)) = mcp_process_end(&process, &other);
    if (store_failure(arena, server, err, &other) == -ESTALE)
        return error_api(err, ERROR_MCP_SERVER_NOT_RUNNING,
                         "MCP server %s was stopped or restarted while it was starting",
                         server->name);
    return r;
}

/* A cached sandbox may be from before a resume that the server's row knows of. */
static int check_placement_is_current(struct call *call, struct error *err)
{
    struct sandbox fresh;
    int r = sandbox_lookup(call->arena, call->sandbox->id, LOOKUP_FRESH, &fresh, err);
    struct mcp_server here = {.placement = mcp_placement_of(call->arena, call->sandbox)};
    if (r == 0 && !mcp_server_is_placed_in(&here, &fresh))
        return error_text(err, -ESTALE, "sandbox %s has moved", fresh.id);
    return r;
}

int mcp_launch_again(struct call *call, struct mcp_server *server, const struct journal *journal,
                     struct error *err)
{
    TASK_SHIELD();
    struct mcp_server former = *server;
    cJSON *definition = NULL;
    int r = mcp_server_definition(call->arena, server, &definition, err)
                ?: check_placement_is_current(call, err);
    if (r < 0 || (r = screen_command(call, json_get(definition, "command"), err)) < 0)
        return r;

    /* First, since no row will name it afterwards. */
    struct mcp_process process = mcp_process_of(&former, call->sandbox);
    r = mcp_server_is_placed_in(&former, call->sandbox) ? mcp_process_end(&process, err) : 0;
    mcp_launch_prepare(call->arena, server, call->sandbox);
    return r ?: mcp_server_relaunch(&former, server, journal, err)
                    ?: mcp_launch(call->arena, call->sandbox, server, err);
}

/* A launch runs a command, which one who only lists tools may not. */
static int check_may_wake(struct call *call, const struct mcp_server *server, struct error *err)
{
    if (access_check_scope(&call->caller, SCOPE_EXECUTE, &(struct error){0}) == 0 &&
        access_role(&call->caller, call->sandbox) >= ROLE_OPERATOR)
        return 0;
    return check_placement_is_current(call, err)
               ?: error_api(err, ERROR_MCP_SERVER_NOT_RUNNING,
                            "MCP server %s is suspended; it starts again when a caller with the "
                            "scope " SCOPE_EXECUTE " and the role operator uses it",
                            server->name);
}

static int wake(struct call *call, struct mcp_server *server, struct error *err)
{
    cJSON *details = json_new_object(call->arena);
    json_add_text(details, "server", server->name);
    json_add_text(details, "reason", "resume");
    struct journal journal = {
        .event = {call->caller.actor, call->sandbox->id, .action = "mcp.restart",
                  .details = details},
        .fence = call->fence,
    };
    return mcp_launch_again(call, server, &journal, err);
}

/* Fails with -EAGAIN while it is starting. */
static int check_launch(const struct mcp_server *server, struct error *err)
{
    if (server->handshake)
        return 0;
    cleanup_arena struct arena arena = {0};
    cJSON *definition = NULL;
    int r = mcp_server_definition(&arena, server, &definition, err);
    const char *failure = mcp_server_failure(server, definition);
    if (r < 0 || !failure)
        return r ?: -EAGAIN;
    return error_api(err, ERROR_MCP_SERVER_NOT_RUNNING,
                     "MCP server %s did not start; restart it. The cause: %s", server->name,
                     failure);
}

/* Until the launch of `server` is no longer the one under way. It holds no memory meanwhile. */
static int await_launch(const struct mcp_server *server, struct error *err)
{
    for (;;) {
        cleanup_arena struct arena arena = {0};
        struct mcp_server now;
        if (task_sleep(POLL_MS) < 0)
            return error_set(err, -ECANCELED, "wait for MCP server %s", server->name);
        int r = mcp_server_load(&arena, server->sandbox_id, server->name, &now, err);
        if (r < 0)
            return r == -ENOENT ? 0 : r;
        if (!streq(now.process_id, server->process_id) || check_launch(&now, err) != -EAGAIN)
            return 0;
    }
}

int mcp_server_find_ready(struct call *call, struct mcp_server *ret, struct error *err)
{
    int r;
    while ((r = mcp_server_find(call, ret, err)) == 0) {
        if (!mcp_server_is_placed_in(ret, call->sandbox))
            return check_may_wake(call, ret, err) ?: wake(call, ret, err);
        if ((r = check_launch(ret, err)) != -EAGAIN || (r = await_launch(ret, err)) < 0)
            break;
    }
    return r;
}
