/* Making a session, and giving it its first sandbox: one of its own, or one that runs already. */
#include "common/log.h"
#include "ops/agent_session/context.h"
#include "ops/agent_session/rotation.h"
#include "ops/mcp/operations.h"
#include "ops/mcp/server.h"
#include "ops/nested.h"
#include "ops/sandbox/end.h"
#include "ops/sandbox/operations.h"
#include "ops/secret/vault.h"
#include "protocol/errors.h"
#include "store/job_lease.h"

#define MOST_SESSIONS 1000
#define LARGEST_SETUP MiB

struct rotation_request {
    int64_t interval_seconds;
    bool preserves_files;
};

struct create_request {
    const char *name;
    const char *description;
    const struct session_budget *budget;
    const struct rotation_request *rotation;
    const char *on_end;
    int64_t grace_seconds;
    struct context_request context;
    const cJSON *servers;
    const cJSON *sandbox;
};

#define LIMIT_FIELD(name)                                                                          \
    {                                                                                              \
#name, FIELD_INT, offsetof(struct session_budget, name), .min = 1, .max = INT32_MAX        \
    }

static const struct field budget_fields[] = {
    LIMIT_FIELD(cost_cap_cents),
    LIMIT_FIELD(iteration_limit),
    LIMIT_FIELD(duration_limit_seconds),
    {0},
};

static const struct field rotation_fields[] = {
    {"interval_seconds", FIELD_INT, offsetof(struct rotation_request, interval_seconds), .min = 1,
     .max = INT32_MAX},
    {"preserve_files", FIELD_BOOL, offsetof(struct rotation_request, preserves_files)},
    {0},
};

/* So that a mistake shows now, and not when the session starts. */
static int check_fields_of(const struct operation *operation, const char *field, const cJSON *value,
                           struct arena *arena, struct error *err)
{
    void *unused = arena_alloc(arena, operation->request_size);
    if (fields_read(operation->fields, (struct field_source){value}, arena, unused, err) == 0)
        return 0;
    return error_field(err, field, "in %s, %s", field, arena_strdup(arena, err->message));
}

static int read_sandbox(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    return session_read_object("sandbox", value, LARGEST_SETUP, arena, member, err)
               ?: check_fields_of(&op_sandbox_create, "sandbox", value, arena, err);
}

static int read_servers(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    bool fits = cJSON_IsArray(value) && cJSON_GetArraySize(value) <= MCP_MOST_SERVERS;
    for (const cJSON *server = value->child; fits && server; server = server->next)
        fits = cJSON_IsObject(server);
    if (!fits || json_print(arena, value).size > LARGEST_SETUP)
        return error_field(err, "mcp_servers",
                           "mcp_servers must be a list of at most %d objects, and of at most 1 MiB",
                           MCP_MOST_SERVERS);
    int r = 0;
    for (const cJSON *server = value->child; r == 0 && server; server = server->next)
        r = check_fields_of(&op_mcp_start, "mcp_servers", server, arena, err);
    *(const cJSON **)member = value;
    return r;
}

#define AT(member) offsetof(struct create_request, member)

static const struct field create_fields[] = {
    /* A session on a sandbox that runs already takes all but the first. */
    {"sandbox", FIELD_CUSTOM, AT(sandbox), .read = read_sandbox, .schema = OBJECT_SCHEMA},
    {"name", FIELD_NAME, AT(name), .max = 200},
    {"description", FIELD_TEXT, AT(description), .max = 4000},
    {"budget", FIELD_OBJECT, AT(budget), .item_fields = budget_fields,
     .item_size = sizeof(struct session_budget)},
    {"rotation", FIELD_OBJECT, AT(rotation), .item_fields = rotation_fields,
     .item_size = sizeof(struct rotation_request)},
    {"on_end", FIELD_CHOICE, AT(on_end),
     .choices = (const char *const[]){"stop", "pause", "keep", NULL}},
    {"grace_seconds", FIELD_INT, AT(grace_seconds), .max = 300},
    CONTEXT_FIELDS(AT(context)),
    {"mcp_servers", FIELD_CUSTOM, AT(servers), .read = read_servers,
     .schema = "{\"type\":\"array\",\"items\":" OBJECT_SCHEMA "}"},
    {0},
};

/* A misspelt limit would otherwise be no limit. */
static int check_budget(const struct call *call, struct error *err)
{
    const cJSON *limit;
    cJSON_ArrayForEach(limit, json_get(call->input, "budget"))
        if (!fields_include(budget_fields, limit->string))
            return error_field(err, "budget",
                               "budget takes cost_cap_cents, iteration_limit and "
                               "duration_limit_seconds, and not \"%.60s\"",
                               limit->string);
    return 0;
}

/* A sandbox that was to be kept is paused when time or money runs out. */
static bool may_end_in_pause(const struct new_agent_session *session)
{
    bool can_overspend = session->budget.cost_cap_cents || session->budget.duration_limit_seconds;
    return streq(session->on_end, "pause") || (streq(session->on_end, "keep") && can_overspend);
}

static int define(struct call *call, struct new_agent_session *ret, struct error *err)
{
    const struct create_request *request = call->request;
    const cJSON *state = request->context.custom_state;
    *ret = (struct new_agent_session){
        .id = crypto_random_id("ags", arena_alloc(call->arena, ID_SIZE), ID_SIZE),
        .name = request->name && *request->name ? request->name : NULL,
        .description = request->description,
        .on_end = request->on_end,
        .grace_seconds = request->grace_seconds,
        .working_dir = request->context.working_dir,
        .custom_state = state ? json_print(call->arena, state).data : "{}",
        .budget = request->budget ? *request->budget : (struct session_budget){0},
        .rotation_interval_seconds = request->rotation ? request->rotation->interval_seconds : 0,
        .preserves_files =
            !cJSON_IsFalse(json_get(json_get(call->input, "rotation"), "preserve_files")),
    };
    json_add_text(call->event_details, "session_id", ret->id);

    int r = check_budget(call, err);
    if (r == 0 && may_end_in_pause(ret))
        r = pause_check_allowed(call, err);
    return r == 0 && ret->rotation_interval_seconds ? rotation_check_allowed(call, err) : r;
}

static int insert(struct call *call, const struct new_agent_session *session, struct error *err)
{
    const char *json = NULL;
    struct journal journal = call_journal(call);
    int r = agent_session_insert(call->arena, session, MOST_SESSIONS, &journal, &json, err);
    if (r == -EDQUOT)
        return error_api(
            err, ERROR_LIMIT_EXCEEDED,
            "an organization may have %d agent sessions that have not ended; cancel one",
            MOST_SESSIONS);
    if (r == -EEXIST && session->sandbox_id)
        return error_api(err, ERROR_AGENT_SESSION_INVALID_STATE,
                         "sandbox %s already has an agent session; stop that one first",
                         session->sandbox_id);
    if (r == 0)
        json_add_raw(call->result, "session", json);
    return r;
}

static const char *seal_label(struct arena *arena, const char *id)
{
    return arena_printf(arena, "agent-session-setup:%s", id);
}

static int create(struct call *call, struct error *err)
{
    const struct create_request *request = call->request;
    struct arena *arena = call->arena;
    cJSON *setup = json_new_object(arena);
    json_add_reference(setup, "sandbox", request->sandbox);
    json_add_reference(setup, "mcp_servers", request->servers);

    struct new_agent_session session;
    return define(call, &session, err)
               ?: vault_seal(arena, call->caller.actor.org_id, seal_label(arena, session.id),
                             json_print(arena, setup), &session.sealed_setup, err)
               ?: insert(call, &session, err);
}

const struct operation op_agent_session_create = {
    .name = "agent_session.create",
    .run = create,
    .fields = create_fields,
    .request_size = sizeof(struct create_request),
    .defaults = &(const struct create_request){.on_end = "stop", .grace_seconds = 30},
    .scope = SCOPE_CREATE,
    .audit = "agent_session.create",
    .is_replayable = true,
};

/* Adds the name of each that has started to `started`, a list. */
static int start_servers(struct call *call, const char *sandbox_id, const cJSON *servers,
                         cJSON *started, struct error *err)
{
    const cJSON *server;
    cJSON_ArrayForEach(server, servers) {
        struct call inner = {&op_mcp_start, .input = server, .sandbox_id = sandbox_id};
        int r = nested_call(call, &inner, err);
        if (r < 0)
            return r;
        cJSON_AddItemToArray(started, cJSON_CreateString(json_get_text(inner.result, "name", "")));
    }
    return 0;
}

static int start_on_sandbox(struct call *call, struct error *err)
{
    const struct create_request *request = call->request;
    call->cannot_repeat = true;
    struct new_agent_session session;
    int r = define(call, &session, err);
    session.sandbox_id = call->sandbox->id;
    cJSON *started = json_add_array(json_new_object(call->arena), "names");
    r = r ?: start_servers(call, session.sandbox_id, request->servers, started, err);
    if ((r = r ?: insert(call, &session, err)) == 0) {
        session_nudge_watch();
        return 0;
    }

    /* So that the same request, once corrected, can be sent again. */
    for (const cJSON *name = started->child; name; name = name->next) {
        struct call inner = {&op_mcp_stop, .sandbox_id = session.sandbox_id,
                             .item_id = name->valuestring};
        struct error other;
        if (nested_call(call, &inner, &other) < 0)
            log_warn("an MCP server is left from a session that did not start", LOG_ERROR(&other));
    }
    return r;
}

const struct operation op_sandbox_agent_session_start = {
    .name = "sandbox_agent_session.start",
    .run = start_on_sandbox,
    .fields = create_fields + 1,
    .request_size = sizeof(struct create_request),
    .defaults = &(const struct create_request){.on_end = "keep", .grace_seconds = 30},
    .scope = SCOPE_WRITE,
    .role = ROLE_OWNER,
    .audit = "agent_session.start",
    .needs_agent = true,
    .is_replayable = true,
};

static int open_setup(struct arena *arena, const struct agent_session *session, cJSON **ret,
                      struct error *err)
{
    return vault_open_json(arena, session->creator.org_id, seal_label(arena, session->id),
                           session->sealed_setup, ret, err);
}

/*
 * An admin may start another's session. Its sandbox is still the creator's, and is made with the
 * creator's rights, since the creator chose its checkpoint and will read its secrets.
 */
static int create_sandbox(struct call *call, const struct agent_session *session,
                          struct call *inner, struct error *err)
{
    const struct actor *creator = &session->creator;
    if (streq(creator->user_id, call->caller.actor.user_id))
        return nested_call(call, inner, err);
    struct call *as_creator = arena_alloc(call->arena, sizeof *as_creator);
    as_creator->arena = call->arena;
    int r = job_load_caller(call->arena, &(struct actor){creator->org_id, creator->user_id},
                            &as_creator->caller, err);
    if (r == -ENOENT)
        return error_api(err, ERROR_AGENT_SESSION_INVALID_STATE,
                         "the creator of agent session %s is no longer a member; make a new one",
                         session->id);
    return r ?: nested_call(as_creator, inner, err);
}

static int provide_sandbox(struct call *call, const struct agent_session *session,
                           struct error *err)
{
    cJSON *setup = NULL;
    int r = open_setup(call->arena, session, &setup, err);
    if (r < 0)
        return r;
    cJSON *input = json_copy(call->arena, json_get(setup, "sandbox"));
    cJSON_DeleteItemFromObjectCaseSensitive(input, "wait");
    cJSON_DeleteItemFromObjectCaseSensitive(input, "queue");
    struct call inner = {&op_sandbox_create, .input = input};
    if ((r = create_sandbox(call, session, &inner, err)) != 0)
        return r;

    const char *sandbox_id = inner.sandbox->id;
    call_attribute(call, sandbox_id);
    r = start_servers(call, sandbox_id, json_get(setup, "mcp_servers"),
                      json_add_array(setup, "started"), err);
    struct journal journal = call_journal(call);
    if ((r = r ?: agent_session_start(session->id, sandbox_id, &journal, err)) == 0) {
        session_nudge_watch();
        return 0;
    }
    /* After a broken connection, the session may have it. */
    struct error other;
    if (r != -ECONNRESET &&
        sandbox_end_by_id(sandbox_id, "its agent session did not start with it", &other) < 0)
        log_warn("a sandbox is left to expire", LOG_TEXT("sandbox", sandbox_id), LOG_ERROR(&other));
    return r;
}

static int start(struct call *call, struct error *err)
{
    struct agent_session session;
    int r = session_find(call, ROLE_OWNER, &session, err);
    if (r == 0 && session.status == SESSION_PENDING) {
        r = provide_sandbox(call, &session, err);
        /* A start that came at the same time may have won. */
        if (r == 0 || r == -ESTALE)
            r = session_find(call, ROLE_OWNER, &session, err);
    }
    if (r != 0)
        return r;
    if (session.status != SESSION_RUNNING && session.status != SESSION_ROTATING)
        return session_refuse(&session, err);
    json_add_raw(call->result, "session", session.json);
    return 0;
}

const struct operation op_agent_session_start = {
    .name = "agent_session.start",
    .run = start,
    .scope = SCOPE_CREATE,
    .audit = "agent_session.start",
};
