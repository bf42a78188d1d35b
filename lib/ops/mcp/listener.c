#include "ops/mcp/listener.h"

#include <inttypes.h>

#include "common/map.h"
#include "ops/settings.h"
#include "protocol/agent_call.h"

/* A listener that is this far behind misses notifications, though never its answer. */
#define LARGEST_BACKLOG (4 * MiB)
/* Of a line that is too long, this much of each end is searched for a request's id. */
#define EDGE_BYTES 256
#define MOST_PENDING_ANSWERS 8

struct mcp_reader {
    struct arena arena;
    const char *key;
    struct sandbox sandbox;
    struct mcp_process process;
    bool is_passive;
    struct task *task;
    struct list listeners;
    struct task_group answers; /* to the server's own requests */

    bool is_attached;
    int64_t offsets[2];
    struct budgeted_buffer *line;
    bool is_overlong; /* `line` then has only the latest bytes, and `overflow` says why */
    char head[EDGE_BYTES];
    struct error overflow;
};

static struct map readers;

static void end_listener(struct mcp_listener *listener, int r, const struct error *err)
{
    if (listener->result == 0) {
        listener->result = r;
        listener->error = *err;
    }
    task_wake_all(&listener->waiter);
}

static void deliver(struct mcp_listener *listener, struct slice line, bool is_answer)
{
    struct error err;
    if (listener->result || (!is_answer && listener->arrived->bytes.size > LARGEST_BACKLOG))
        return;
    int r = budget_charge(listener->arrived, line.size + 1, &err);
    if (r == 0) {
        buffer_append(&listener->arrived->bytes, line.data, line.size);
        buffer_append_text(&listener->arrived->bytes, "\n");
        task_wake_all(&listener->waiter);
    } else if (is_answer) {
        end_listener(listener, r, &err);
    }
}

struct answer {
    struct arena arena;
    const struct mcp_process *process;
    struct mcp_message message;
};

static void send_answer(void *argument)
{
    cleanup_free struct answer *answer = argument;
    /* If the server cannot be told, those who call it find out by themselves. */
    int unused __attribute__((unused)) =
        mcp_process_send(answer->process, &answer->message, &(struct error){0});
    arena_clear(&answer->arena);
}

/* Over stdio, nothing says which client such a request is meant for. */
static void answer_request(struct mcp_reader *reader, const struct mcp_message *request)
{
    if (reader->answers.tasks.count >= MOST_PENDING_ANSWERS)
        return;
    struct answer *answer = xzalloc(sizeof *answer);
    answer->process = &reader->process;
    answer->message.id = slice_of(arena_copy(&answer->arena, request->id));
    if (mcp_message_has_method(request, "ping"))
        answer->message.result = slice_of("{}");
    else
        answer->message.error = mcp_error(&answer->arena, RPC_METHOD_NOT_FOUND,
                                          "this client takes no request but ping", NULL);
    task_group_spawn(&reader->answers, send_answer, answer);
}

static bool is_for(const struct mcp_listener *listener, struct slice request_id)
{
    if (!listener->request_id || !request_id.data)
        return !listener->request_id && !request_id.data;
    return strlen(listener->request_id) == request_id.size &&
           memcmp(listener->request_id, request_id.data, request_id.size) == 0;
}

/* Whatever is not a message is passed over, and so is what precedes one on its line. */
static void route_line(struct mcp_reader *reader, struct slice line)
{
    const char *brace = memchr(line.data, '{', line.size);
    if (!brace)
        return;
    line = (struct slice){brace, line.size - (brace - line.data)};
    struct mcp_message message;
    if (mcp_message_read(line, &message, &(struct error){0}) < 0)
        return;
    if (mcp_message_is_request(&message)) {
        answer_request(reader, &message);
        return;
    }

    struct slice request_id = message.id;
    if (mcp_message_has_method(&message, "notifications/progress"))
        request_id = mcp_member(message.params, "progressToken");
    list_for_each(listener, &reader->listeners, struct mcp_listener, node)
        if (is_for(listener, request_id))
            deliver(listener, line, !message.method.data);
}

static void refuse_overlong_line(struct mcp_reader *reader)
{
    struct slice tail = buffer_slice(&reader->line->bytes);
    list_for_each(listener, &reader->listeners, struct mcp_listener, node) {
        const char *id = listener->request_id;
        if (id && (memmem(reader->head, sizeof reader->head, id, strlen(id)) ||
                   memmem(tail.data, tail.size, id, strlen(id))))
            end_listener(listener, ERROR_REFUSED, &reader->overflow);
    }
}

static int make_room(struct mcp_reader *reader, size_t size)
{
    if (reader->line->bytes.size + size <= MCP_LARGEST_MESSAGE)
        return budget_charge(reader->line, size, &reader->overflow);
    return error_api(&reader->overflow, ERROR_UPSTREAM_FAILED,
                     "the answer of MCP server %s is over the limit of %" PRId64
                     " bytes; ask for less",
                     reader->process.name, MCP_LARGEST_MESSAGE);
}

static void extend_line(struct mcp_reader *reader, struct slice bytes)
{
    struct buffer *line = &reader->line->bytes;
    bool overflows = !reader->is_overlong && make_room(reader, bytes.size) < 0;
    buffer_append(line, bytes.data, bytes.size);
    if (overflows) {
        reader->is_overlong = true;
        memset(reader->head, 0, sizeof reader->head);
        memcpy(reader->head, line->data, MIN(line->size, sizeof reader->head));
    }
    if (reader->is_overlong && line->size > EDGE_BYTES)
        buffer_consume(line, line->size - EDGE_BYTES);
}

static void take_output(struct mcp_reader *reader, struct slice bytes)
{
    while (bytes.size > 0) {
        const char *end = memchr(bytes.data, '\n', bytes.size);
        size_t size = end ? (size_t)(end - bytes.data) : bytes.size;
        extend_line(reader, (struct slice){bytes.data, size});
        if (!end)
            return;
        if (reader->is_overlong)
            refuse_overlong_line(reader);
        else
            route_line(reader, buffer_slice(&reader->line->bytes));
        reader->is_overlong = false;
        budget_release(reader->line);
        bytes = (struct slice){end + 1, bytes.size - size - 1};
    }
}

static void take_reply(struct mcp_reader *reader, const struct agent_reply *reply)
{
    if (reply->type == MESSAGE_DATA) {
        bool is_stderr = streq(json_get_text(reply->json, "stream", ""), "stderr");
        reader->offsets[is_stderr] =
            json_get_int(reply->json, "offset", 0) + (int64_t)reply->raw.size;
        if (!is_stderr)
            take_output(reader, reply->raw);
    } else if (!reader->is_attached) {
        reader->is_attached = true;
        reader->offsets[0] = json_get_int(reply->json, "stdout_offset", 0);
        reader->offsets[1] = json_get_int(reply->json, "stderr_offset", 0);
        list_for_each(listener, &reader->listeners, struct mcp_listener, node)
            task_wake_all(&listener->waiter);
    }
}

/* Ends only by failing. Clears `give_up_at` whenever the agent is heard from. */
static int follow(struct mcp_reader *reader, deadline_t *give_up_at, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "sandbox_id", reader->sandbox.id);
    json_add_text(json, "process_id", reader->process.id);
    json_add_int(json, "heartbeat_ms", ops_config.heartbeat_ms);
    json_add_int(json, "stdout_offset", reader->offsets[0]);
    json_add_int(json, "stderr_offset", reader->offsets[1]);
    json_add_bool(json, reader->is_attached ? "skip_dropped" : "skip_earlier", true);
    json_add_bool(json, "announce", true);
    json_add_bool(json, "passive", reader->is_passive);

    cleanup_agent_call struct agent_call agent = {0};
    struct agent_request request = {&reader->sandbox.pod, MESSAGE_EXEC, json,
                                    .patience_ms = 3 * ops_config.heartbeat_ms, .is_endless = true};
    struct agent_reply reply;
    int r = agent_call_open(&agent, &request, err);
    while (r == 0 && (r = agent_call_receive(&agent, &reply, err)) == 0) {
        if (reply.type == MESSAGE_EXEC_RESULT)
            return -ESRCH;
        take_reply(reader, &reply);
        *give_up_at = NO_DEADLINE;
    }
    return err->kind == &ERROR_PROCESS_NOT_FOUND ? -ESRCH : r;
}

/* From here on, a new listener gets a new reader. */
static void retire(struct mcp_reader *reader)
{
    if (map_get(&readers, reader->key) == reader)
        map_remove(&readers, reader->key);
}

static void run_reader(void *argument)
{
    cleanup_free struct mcp_reader *reader = argument;
    deadline_t give_up_at = NO_DEADLINE;
    struct error err = {0};
    int r;
    do
        r = follow(reader, &give_up_at, &err);
    while (r == PEER_DOWN && peer_await_retry(&give_up_at, ops_config.agent_retry_ms));

    retire(reader);
    list_for_each(listener, &reader->listeners, struct mcp_listener, node) {
        list_remove(&listener->node);
        listener->reader = NULL;
        end_listener(listener, r, &err);
    }
    task_group_stop(&reader->answers);
    arena_clear(&reader->arena);
}

static struct mcp_reader *find_or_start_reader(const struct mcp_process *process, bool is_passive)
{
    cleanup_free char *key = xasprintf("%s %d", process->id, is_passive);
    struct mcp_reader *reader = map_get(&readers, key);
    if (reader)
        return reader;

    reader = xzalloc(sizeof *reader);
    struct arena *arena = &reader->arena;
    reader->key = arena_strdup(arena, key);
    reader->sandbox = sandbox_copy(arena, process->sandbox);
    reader->process = (struct mcp_process){&reader->sandbox, arena_strdup(arena, process->id),
                                           arena_strdup(arena, process->name)};
    reader->is_passive = is_passive;
    reader->line = budget_new_buffer(arena, reader->sandbox.org_id);
    reader->task = task_spawn(run_reader, reader);
    map_put(&readers, key, reader);
    return reader;
}

static int report_end(const struct mcp_listener *listener, struct error *err)
{
    if (listener->result != -ESRCH)
        *err = listener->error;
    return listener->result;
}

int mcp_listener_open(struct mcp_listener *listener, const struct mcp_process *process,
                      const char *request_id, struct error *err)
{
    listener->request_id = request_id;
    listener->arrived = budget_new_buffer(&listener->arena, process->sandbox->org_id);
    listener->taken = budget_new_buffer(&listener->arena, process->sandbox->org_id);
    listener->reader = find_or_start_reader(process, !request_id);
    list_append(&listener->reader->listeners, &listener->node);

    while (listener->reader && !listener->reader->is_attached)
        if (task_wait(&listener->waiter, NO_DEADLINE) < 0)
            return error_set(err, -ECANCELED, "wait for MCP server %s", process->name);
    int r = report_end(listener, err);
    return r == -ESRCH ? mcp_process_refuse_ended(process, err) : r;
}

int mcp_listener_next(struct mcp_listener *listener, deadline_t deadline, struct mcp_message *ret,
                      struct error *err)
{
    while (listener->taken->bytes.size == 0) {
        struct budgeted_buffer *spent = listener->taken;
        budget_release(spent);
        if (listener->arrived->bytes.size > 0) {
            listener->taken = listener->arrived;
            listener->arrived = spent;
            break;
        }
        if (listener->result)
            return report_end(listener, err);
        int r = task_wait(&listener->waiter, deadline);
        if (r < 0)
            return r == -ETIMEDOUT ? r : error_set(err, r, "wait for an MCP server");
    }
    struct slice line = buffer_slice(&listener->taken->bytes);
    line.size = (const char *)memchr(line.data, '\n', line.size) - line.data;
    buffer_consume(&listener->taken->bytes, line.size + 1);
    return mcp_message_read(line, ret, err);
}

void mcp_listener_close(struct mcp_listener *listener)
{
    struct mcp_reader *reader = listener->reader;
    list_remove(&listener->node);
    arena_clear(&listener->arena);
    *listener = (struct mcp_listener){0};
    if (reader && reader->listeners.count == 0) {
        retire(reader);
        task_cancel(reader->task);
    }
}
