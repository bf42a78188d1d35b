#include "connection.h"

#include <inttypes.h>

#include "common/metrics.h"
#include "common/service.h"
#include "common/text.h"
#include "ops/account/access.h"
#include "ops/account/authenticate.h"
#include "protocol/errors.h"

#include "call.h"
#include "reply.h"

#define DRAIN_GRACE_MS 3000
/* A call that turns out to be a stream wakes nobody. */
#define DRAIN_CHECK_MS 500
#define LONGEST_ID 128

static struct metric open_connections = {"emberpod_ws_connections", METRIC_GAUGE,
                                         "Open connections to /ws."};

static int read_id(struct ws_message *message, struct error *err)
{
    const cJSON *id = json_get_given(message->json, "id");
    if (!id)
        message->id = WS_NO_ID;
    else if (json_is_int(id))
        message->id = arena_strdup(&message->arena, INT_TEXT((int64_t)id->valuedouble));
    else if (cJSON_IsString(id) && strlen(id->valuestring) <= LONGEST_ID)
        message->id = json_print(&message->arena, id).data;
    else
        return error_field(err, "id", "id must be a whole number, or a string of up to %d bytes",
                           LONGEST_ID);
    return 0;
}

static int parse(struct ws_message *message, struct error *err)
{
    struct buffer *text = &message->text->bytes;
    if (json_parse(&message->arena, buffer_slice(text), &message->json, err) < 0)
        return error_api(err, ERROR_VALIDATION, "a message is not valid JSON: %s", err->message);
    if (!cJSON_IsObject(message->json))
        return error_api(err, ERROR_VALIDATION, "a message must be a JSON object");

    /* The text's charge passes to the tree. */
    message->size = (int64_t)text->size;
    buffer_clear(text);
    return read_id(message, err);
}

/* False if the message is a request instead. Its call may just have ended, which is no fault. */
static bool pass_to_call(struct ws_connection *connection, const struct ws_message *message)
{
    const char *type = json_get_text(message->json, "type", "");
    if (!streq(type, "data") && !streq(type, "end") && !streq(type, "cancel"))
        return false;
    struct ws_call *call = map_get(&connection->calls, message->id);
    if (!call)
        return true;

    struct error err;
    int r = 0;
    if (streq(type, "data"))
        r = ws_body_append(&call->body, message->json, &err);
    else if (streq(type, "end"))
        ws_body_end(&call->body);
    else
        r = error_api(&err, ERROR_CANCELLED, "the call was cancelled");
    if (r < 0)
        ws_call_stop(call, &err);
    return true;
}

static int check_id_is_free(const struct ws_connection *connection, const char *id,
                            struct error *err)
{
    if (!map_get(&connection->calls, id))
        return 0;
    if (streq(id, WS_NO_ID))
        return error_field(err, "id", "a call without an id is under way; give each call an id");
    return error_field(err, "id", "the id %.200s belongs to a call that is not done; use another",
                       id);
}

static int check_room(const struct ws_connection *connection, struct error *err)
{
    if (connection->is_draining)
        return error_api(err, ERROR_UNAVAILABLE, "this gateway is stopping; connect again");
    if (!task_has_room_beside(connection->calls.entries.count))
        return error_api(err, ERROR_UNAVAILABLE, "this gateway has too many calls; try again");
    if ((int64_t)connection->calls.entries.count < connection->most_calls)
        return 0;
    int r = error_api(err, ERROR_CONCURRENT_LIMIT_EXCEEDED,
                      "this connection has %" PRId64
                      " calls under way (WS_MAX_CALLS); wait for one, or open another connection",
                      connection->most_calls);
    error_details(err, "{\"limit\":%" PRId64 "}", connection->most_calls);
    return r;
}

/* It may have been a piece of a body, or the start of another, so no open body can be trusted. */
static int refuse_message(struct ws_connection *connection, const struct error *err)
{
    struct error reason;
    error_describe(&reason, &ERROR_VALIDATION, 0, "this call's body may have lost a piece: %s",
                   err->message);
    map_for_each(entry, &connection->calls) {
        struct ws_call *call = entry->value;
        if (ws_body_is_open(&call->body))
            ws_call_stop(call, &reason);
    }
    return ws_send_error(connection->socket, WS_NULL_ID, NULL, err);
}

/* It waits for no call, so that one which takes no input cannot hold the others up. */
static int read_message(struct ws_connection *connection)
{
    CLEANUP(ws_message_clear) struct ws_message message = {0};
    message.text = budget_new_buffer(&message.arena, connection->org_id);
    int r = websocket_receive(connection->socket, message.text);
    if (r < 0)
        return r;

    struct error err;
    r = parse(&message, &err);
    if (r == 0 && pass_to_call(connection, &message))
        return 0;
    /* Under its own id, the refusal of a duplicate would look like the end of the first call. */
    if (r < 0 || check_id_is_free(connection, message.id, &err) < 0)
        return refuse_message(connection, &err);
    if (check_room(connection, &err) < 0)
        return ws_send_error(connection->socket, message.id, NULL, &err)
                   ?: ws_send_done(connection->socket, message.id);
    ws_call_start(connection, &message);
    return 0;
}

static void end_connection(struct ws_connection *connection, enum websocket_close_code code,
                           const char *reason)
{
    websocket_close(connection->socket, code, reason);
    task_cancel(connection->reader);
}

/* The dispatcher checks a call only as it starts, and some calls last for days. */
static bool check_key(struct ws_connection *connection)
{
    cleanup_arena struct arena arena = {0};
    struct api_key key;
    struct error err;
    struct claimant claimant = {connection->credential, connection->grant, .is_again = true};
    if (authenticate_claimant(&arena, claimant, &key, &err) != 0) {
        if (authenticate_has_refused(&err))
            end_connection(connection, WEBSOCKET_POLICY, err.message);
        else
            end_connection(connection, WEBSOCKET_TRY_LATER, "the API key cannot be checked now");
        return false;
    }
    map_for_each(entry, &connection->calls) {
        struct ws_call *call = entry->value;
        const struct operation *operation = call->call.operation;
        if (operation && access_check_scope(&key, operation->scope, &err) < 0)
            ws_call_stop(call, &err);
        if (call->call.caller.user_role && call_is_by_admin(&call->call) &&
            authenticate_refuse_if_demoted(&key, &err) < 0)
            ws_call_stop(call, &err);
    }
    return true;
}

/* A stream can be resumed and a body may never end, but a lost result is lost for good. */
static bool owes_result(const struct ws_connection *connection)
{
    map_for_each(entry, &connection->calls) {
        const struct ws_call *call = entry->value;
        if (!call->is_streaming && !ws_body_is_open(&call->body))
            return true;
    }
    return false;
}

static void drain(struct ws_connection *connection, deadline_t cut_off)
{
    struct task_group *tasks = &connection->call_tasks;
    connection->is_draining = true;
    deadline_t deadline = deadline_in(MIN(DRAIN_GRACE_MS, (cut_off - deadline_in(0)) / 2));
    task_group_wait(tasks, 0, deadline);
    while (owes_result(connection) && !deadline_passed(cut_off))
        task_group_wait(tasks, tasks->tasks.count - 1, MIN(deadline_in(DRAIN_CHECK_MS), cut_off));
    end_connection(connection, WEBSOCKET_RESTART, "this gateway is stopping; connect again");
}

static void watch(void *argument)
{
    struct ws_connection *connection = argument;
    deadline_t cut_off;
    int r;
    do
        r = service_await_drain(deadline_in(AUTHENTICATE_AGAIN_MS), &cut_off);
    while (r == -ETIMEDOUT && check_key(connection));
    if (r == 0)
        drain(connection, cut_off);
}

void ws_serve(struct ws_connection *connection)
{
    static int count;
    metric_record(&open_connections, ++count);
    connection->reader = task_current();
    struct task_group watcher = {0};
    task_group_spawn(&watcher, watch, connection);
    while (read_message(connection) == 0)
        ;

    struct error err;
    error_describe(&err, &ERROR_CANCELLED, 0, "the connection was closed");
    map_for_each(entry, &connection->calls)
        ws_call_stop(entry->value, &err);
    task_group_stop(&watcher);
    task_group_join(&connection->call_tasks);
    map_clear(&connection->calls);
    metric_record(&open_connections, --count);
}
