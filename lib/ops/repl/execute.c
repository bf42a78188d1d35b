/*
 * Runs a cell. The bridge owns it, keeps its events and starts an id at most once, so after a lost
 * connection the same request is sent again, with the number of events that have arrived.
 */
#include "ops/command/execute.h"
#include "common/crypto.h"
#include "common/log.h"
#include "common/task.h"
#include "common/text.h"
#include "ops/repl/bridge.h"
#include "ops/repl/operations.h"
#include "ops/rule/screen.h"
#include "ops/settings.h"

#define LONGEST_TIMEOUT_MS 86400000
#define LARGEST_CODE MiB
#define LONGEST_RECORDED_CODE 2048

struct cell_request {
    const char *language;
    const char *cwd;
    const char *code;
    int64_t timeout_ms;
    const cJSON *env;
    bool is_streamed;
    bool interrupts_on_disconnect;
};

#define AT(member) offsetof(struct cell_request, member)

/* A cell of a named session has all but the first two. */
static const struct field fields[] = {
    {"language", FIELD_NAME, AT(language), .min = 1, .max = BRIDGE_LONGEST_LANGUAGE},
    {"cwd", FIELD_TEXT, AT(cwd), .min = 1, .max = PATH_MAX - 1},
    {"code", FIELD_TEXT, AT(code), true, .max = LARGEST_CODE},
    {"timeout", FIELD_INT, AT(timeout_ms), .min = 1, .max = LONGEST_TIMEOUT_MS},
    ENVIRONMENT_FIELD(AT(env)),
    {"stream", FIELD_BOOL, AT(is_streamed)},
    {"interrupt_on_disconnect", FIELD_BOOL, AT(interrupts_on_disconnect)},
    {0},
};

struct cell {
    const char *id;
    const char *fingerprint;
    const char *session_id; /* for a default session, only a proposal until the cell has started */
    bool is_started;
    bool is_stream_open;
    bool is_truncated;
    int64_t event_count;
    cJSON *outputs;
    struct budgeted_buffer *charge; /* for `outputs` */
};

static int choose_ids(struct call *call, struct cell *cell, struct error *err)
{
    const struct cell_request *request = call->request;
    if (!request->language && !crypto_could_be_id(call->item_id))
        return bridge_refuse_unknown_session(call->item_id, err);
    if (call->resume_execution_id && !crypto_could_be_id(call->resume_execution_id))
        return error_api(err, ERROR_PROCESS_NOT_FOUND, "X-Execution-ID names no cell");
    if (call->resume_after && !call->resume_execution_id && !call->idempotency_key)
        return error_api(err, ERROR_VALIDATION,
                         "Last-Event-ID needs X-Execution-ID, to say which cell to resume");
    if (call->resume_after && request->is_streamed &&
        (!text_to_int(call->resume_after, &cell->event_count) || cell->event_count < 0 ||
         cell->event_count > INT32_MAX))
        return error_api(err, ERROR_VALIDATION,
                         "Last-Event-ID must be the id of an event, such as 12");

    cell->session_id = request->language
                           ? crypto_random_id("rpl", arena_alloc(call->arena, ID_SIZE), ID_SIZE)
                           : call->item_id;
    cell->is_started = call->resume_execution_id || call->resume_after;
    cell->id = call->resume_execution_id ?: launch_choose_id(call);
    cell->fingerprint = launch_fingerprint(call, &(struct launch){.env = request->env},
                                           request->code, request->language ?: call->item_id);
    return 0;
}

static void describe_for_event(struct call *call, const struct cell *cell)
{
    const struct cell_request *request = call->request;
    json_add_text(call->event_details, "execution_id", cell->id);
    json_add_text(call->event_details, "session_id", request->language ? NULL : call->item_id);
    json_add_text(call->event_details, "language", request->language);
    struct slice code = {request->code, strnlen(request->code, LONGEST_RECORDED_CODE)};
    code.size -= utf8_unfinished_tail(code);
    if (cell->is_started)
        json_add_bool(call->event_details, "resumed", true);
    else
        json_add_bytes(call->event_details, "code", code);
}

static int prepare(struct call *call, struct error *err)
{
    const struct cell_request *request = call->request;
    struct cell *cell = arena_alloc(call->arena, sizeof *cell);
    int r = environment_check(request->env, err) ?: choose_ids(call, cell, err);
    if (r < 0)
        return r;
    describe_for_event(call, cell);

    /* As they would see `python3 -c` with the same code. */
    cJSON *scratch = json_new_object(call->arena);
    json_add_text(scratch, "code", request->code);
    if (!cell->is_started && (r = screen_command(call, json_get(scratch, "code"), err)) < 0)
        return r;
    cell->outputs = json_add_array(scratch, "outputs");
    cell->charge = budget_new_buffer(call->arena, call->sandbox->org_id);
    call->progress = cell;
    return 0;
}

static int attach(struct call *call, struct bridge_call *bridge, struct arena *arena,
                  struct error *err)
{
    const struct cell_request *request = call->request;
    struct cell *cell = call->progress;
    cJSON *json = bridge_new_request(arena, "execute", cell->session_id);
    json_add_text(json, "execution_id", cell->id);
    json_add_text(json, "fingerprint", cell->fingerprint);
    json_add_bool(json, "stream", request->is_streamed);
    json_add_int(json, "after", cell->event_count);
    /* Without the code, a bridge that has forgotten the id cannot run it a second time. */
    if (!cell->is_started) {
        json_add_text(json, "language", request->language);
        json_add_text(json, "cwd", request->cwd);
        json_add_text(json, "code", request->code);
        json_add_reference(json, "env", request->env);
        json_add_int(json, "timeout_ms", request->timeout_ms);
        json_add_int(json, "max_bytes", ops_config.max_output_bytes);
    }

    /* It may wait for its turn as long as it may run. A repeat does not know how long that is. */
    bool may_be_repeat = call->resume_execution_id || call->idempotency_key;
    const struct bridge_request attachment = {
        call->sandbox,
        json,
        .starts_bridge = request->language && !cell->is_started,
        .extra_ms = 2 * (may_be_repeat ? LONGEST_TIMEOUT_MS : request->timeout_ms),
        .extra_bytes = ops_config.max_output_bytes,
    };
    const cJSON *start;
    call_record_now(call);
    int r = bridge_open(bridge, arena, &attachment, &start, err);
    if (r == -ENOENT && request->language)
        return error_api(err, ERROR_PROCESS_NOT_FOUND, "the sandbox knows no such cell");
    if (r < 0)
        return r == -ENOENT ? bridge_refuse_unknown_session(call->item_id, err) : r;

    const char *session_id = json_get_text(start, "session_id", "");
    if (!streq(json_get_text(start, "type", ""), "start") || !crypto_could_be_id(session_id))
        return bridge_misbehaved(err);
    cell->session_id = arena_strdup(call->arena, session_id);
    cell->is_started = true;
    return 0;
}

static int caller_left(struct error *err)
{
    return error_set(err, -ECANCELED, "deliver a cell's output");
}

static int emit(struct call *call, const cJSON *event, struct error *err)
{
    const struct cell *cell = call->progress;
    return call->stream->emit(call, INT_TEXT(cell->event_count), event) < 0 ? caller_left(err) : 0;
}

/* Only once the cell is known to exist, so that a refusal still gets its own status. */
static int open_stream(struct call *call, struct error *err)
{
    const struct cell_request *request = call->request;
    struct cell *cell = call->progress;
    if (!request->is_streamed || cell->is_stream_open)
        return 0;
    cell->is_stream_open = true;
    cJSON *event = json_new_object(call->arena);
    json_add_text(event, "type", "start");
    json_add_text(event, "session_id", cell->session_id);
    json_add_text(event, "execution_id", cell->id);
    return call->stream->open(call, cell->id) < 0 ? caller_left(err) : emit(call, event, err);
}

static int finish(struct call *call, const cJSON *outcome, struct error *err)
{
    struct cell *cell = call->progress;
    const char *status = json_get_text(outcome, "status", "");
    cJSON *result = call->result;
    json_add_text(result, "type", cell->is_stream_open ? "result" : NULL);
    json_add_text(result, "session_id", cell->session_id);
    json_add_text(result, "execution_id", cell->id);
    json_add_text(result, "status",
                  streq(status, "ok") || streq(status, "timed_out") ? status : "error");
    json_add_int(result, "execution_count", json_get_int(outcome, "execution_count", 0));
    json_add_reference(result, "outputs", cell->is_stream_open ? NULL : cell->outputs);
    json_add_bool(result, "truncated",
                  cell->is_truncated || cJSON_IsTrue(json_get(outcome, "truncated")));
    json_add_bool(result, "restarted", cJSON_IsTrue(json_get(outcome, "restarted")));
    json_add_int(result, "duration_ms", json_get_int(outcome, "duration_ms", 0));
    call_await_record(call);
    return cell->is_stream_open ? emit(call, result, err) : 0;
}

/* `event` is NULL for an output that is more than our JSON may hold. The cell has run, so a short
 * result that says so is better than an error. */
static int take_event(struct call *call, cJSON *event, size_t size, struct error *err)
{
    struct cell *cell = call->progress;
    const char *type = json_get_text(event, "type", "");
    bool has_output = cJSON_IsObject(json_get(event, "output"));
    bool is_output = streq(type, "output") && has_output;
    bool is_change = streq(type, "clear_output") || (streq(type, "update_output") && has_output);
    cell->event_count++;
    if (cell->is_stream_open && (is_output || is_change))
        return emit(call, event, err);
    if (is_output && budget_charge(cell->charge, size + json_node_bytes(event), err) == 0)
        cJSON_AddItemToArray(cell->outputs,
                             cJSON_DetachItemFromObjectCaseSensitive(event, "output"));
    else
        cell->is_truncated = true;
    return 0;
}

static int follow(struct call *call, struct bridge_call *bridge, struct error *err)
{
    const struct cell *cell = call->progress;
    struct slice line;
    int r;
    while ((r = bridge_read(bridge, &line, err)) == 0) {
        call->has_made_progress = true;
        if (line.size == 0) {
            if (cell->is_stream_open && call->stream->keep_alive(call) < 0)
                return caller_left(err);
            continue;
        }
        cleanup_arena struct arena arena = {0};
        cJSON *event;
        if (json_parse(&arena, line, &event, err) < 0)
            event = NULL;
        if (streq(json_get_text(event, "type", ""), "result"))
            return finish(call, event, err);
        if ((r = take_event(call, event, line.size, err)) < 0)
            break;
    }
    return r;
}

/* The bridge cannot tell a caller that has left from an exec proxy that restarts. */
static void cancel(struct call *call)
{
    TASK_SHIELD();
    const struct cell *cell = call->progress;
    cJSON *json = bridge_new_request(call->arena, "cancel", NULL);
    json_add_text(json, "execution_id", cell->id);
    const cJSON *reply;
    struct error err;
    if (bridge_ask(call->arena, &(struct bridge_request){call->sandbox, json}, &reply, &err) < 0)
        log_debug("a cell whose caller left runs on", LOG_ERROR(&err));
}

static int execute(struct call *call, struct error *err)
{
    int r = call->progress ? 0 : prepare(call, err);
    if (r < 0)
        return r;

    const struct cell_request *request = call->request;
    cleanup_arena struct arena arena = {0};
    cleanup_bridge_call struct bridge_call bridge = {0};
    r = attach(call, &bridge, &arena, err) ?: open_stream(call, err) ?: follow(call, &bridge, err);
    if (r == -ECANCELED && request->interrupts_on_disconnect)
        cancel(call);
    return r;
}

#define CELL_OPERATION                                                                             \
    .run = execute, .request_size = sizeof(struct cell_request), .scope = SCOPE_EXECUTE,           \
    .role = ROLE_OPERATOR, .audit = "repl.execute", .needs_agent = true, .is_cancellable = true

const struct operation op_repl_execute = {
    .name = "repl.execute",
    .fields = fields + 2,
    .defaults = &(const struct cell_request){.timeout_ms = EXECUTE_DEFAULT_TIMEOUT_MS},
    CELL_OPERATION,
};

const struct operation op_repl_run = {
    .name = "repl.run",
    .fields = fields,
    .defaults = &(const struct cell_request){"python", .timeout_ms = EXECUTE_DEFAULT_TIMEOUT_MS},
    CELL_OPERATION,
};
