#include "ops/tunnel/port.h"

#include "ops/agent.h"
#include "ops/sandbox/lookup.h"
#include "ops/settings.h"

static int receive(struct http_wire *wire)
{
    struct port *port = container_of(wire, struct port, wire);
    struct agent_reply reply;
    buffer_trim(&wire->input);
    int r = agent_receive(&port->agent, &reply, &port->failure);
    if (r == 0 && reply.type == MESSAGE_DATA_END)
        return STREAM_EOF;
    if (r == 0 && (reply.type != MESSAGE_DATA || reply.raw.size == 0))
        r = agent_misbehaved("something other than the port's bytes", &port->failure);

    port->has_failed = r != 0;
    if (r == 0)
        buffer_append(&wire->input, reply.raw.data, reply.raw.size);
    return r;
}

static int send_output(struct http_wire *wire)
{
    struct port *port = container_of(wire, struct port, wire);
    struct slice bytes = buffer_slice(&wire->output);
    int r = bytes.size ? agent_call_send(&port->agent, bytes) : 0;
    buffer_consume(&wire->output, bytes.size);
    buffer_trim(&wire->output);
    return r;
}

static int call_agent(struct port *port, const char *sandbox_id, enum lookup_freshness freshness,
                      int64_t number, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct sandbox sandbox;
    int r = sandbox_lookup(&arena, sandbox_id, freshness, &sandbox, err);
    if (r < 0)
        return r;
    if (sandbox_refuse_if_ended(&sandbox, &(struct error){0}) < 0)
        return -ENOENT;
    if (sandbox.state != SANDBOX_RUNNING)
        return error_api(err, ERROR_SANDBOX_NOT_RUNNING, "the sandbox is not running");

    cJSON *request = json_new_object(&arena);
    json_add_int(request, "port", number);
    struct call call = {.operation = &op_port_connect, .sandbox = &sandbox};
    return agent_open(&call, &port->agent, MESSAGE_CONNECT, request, err)
               ?: agent_expect(&port->agent, MESSAGE_CONNECT_REPLY, &(struct agent_reply){0}, err);
}

int port_open(struct port *port, const char *sandbox_id, int64_t number, struct error *err)
{
    port->wire = (struct http_wire){.receive = receive, .send = send_output};
    deadline_t give_up_at = NO_DEADLINE;
    for (enum lookup_freshness freshness = LOOKUP_CACHED;; freshness = LOOKUP_FRESH) {
        err->kind = NULL;
        int r = call_agent(port, sandbox_id, freshness, number, err);
        bool is_unbound = r < 0 && err->kind == &ERROR_NOT_BOUND;
        bool may_have_ended = is_unbound || (r < 0 && err->kind == &ERROR_SANDBOX_UNREACHABLE);
        if (may_have_ended && freshness == LOOKUP_FRESH)
            return is_unbound ? -ENOENT : r;
        if (!may_have_ended && r != PEER_DOWN)
            return r;
        agent_call_close(&port->agent);
        if (r == PEER_DOWN && !peer_await_retry(&give_up_at, ops_config.agent_retry_ms))
            return task_is_cancelled() ? error_set(err, -ECANCELED, "wait for the exec proxy") : r;
    }
}

bool port_ended_with_sandbox(const struct port *port, const char *sandbox_id)
{
    if (port->failure.kind != &ERROR_SANDBOX_UNREACHABLE)
        return port->failure.kind == &ERROR_NOT_BOUND;
    cleanup_arena struct arena arena = {0};
    struct sandbox sandbox;
    struct error err;
    return sandbox_lookup(&arena, sandbox_id, LOOKUP_FRESH, &sandbox, &err) == 0 &&
           sandbox_refuse_if_ended(&sandbox, &err) < 0;
}

int port_shutdown(struct port *port)
{
    return agent_call_send(&port->agent, (struct slice){0});
}

void port_close(struct port *port)
{
    agent_call_close(&port->agent);
    buffer_clear(&port->wire.input);
    buffer_clear(&port->wire.output);
}
