#include "request.h"

#include "../routes.h"

#define CALL_FIELD(name, type, member)                                                             \
    {                                                                                              \
        name, type, offsetof(struct call, member)                                                  \
    }

static const struct field header_fields[] = {
    CALL_FIELD("idempotency_key", FIELD_NAME, idempotency_key),
    CALL_FIELD("execution_id", FIELD_NAME, resume_execution_id),
    CALL_FIELD("last_event_id", FIELD_NAME, resume_after),
    CALL_FIELD("range", FIELD_NAME, range),
    CALL_FIELD("if_range", FIELD_NAME, if_range),
    {0},
};

/* Raw TCP runs both ways at once, which REST cannot carry. */
static const struct route port_route = {"/sandbox/{id}", &op_port_connect};

/* So that they are no part of what an idempotency key compares. */
static int take_fields(struct ws_call *call, const struct field *fields, void *out,
                       struct error *err)
{
    cJSON *taken = json_new_object(call->call.arena);
    for (const struct field *field = fields; field->name; field++) {
        cJSON *value = cJSON_DetachItemFromObjectCaseSensitive(call->request.json, field->name);
        if (value)
            json_add(taken, field->name, value);
    }
    return fields_read(fields, (struct field_source){taken}, call->call.arena, out, err);
}

static int take_name(struct ws_call *call, const char *name, bool is_required, const char **ret,
                     struct error *err)
{
    const struct field fields[] = {{name, FIELD_NAME, .is_required = is_required, .min = 1}, {0}};
    return take_fields(call, fields, ret, err);
}

static const struct route *find_route(const char *type, cJSON *fields)
{
    if (streq(type, port_route.operation->name))
        return &port_route;
    if (!streq(type, "execute"))
        return routes_find_operation(type);

    if (cJSON_IsNull(json_get(fields, "stream")))
        cJSON_DeleteItemFromObjectCaseSensitive(fields, "stream");
    if (!json_get(fields, "stream"))
        json_add_bool(fields, "stream", true);
    return routes_find_operation(op_command_execute.name);
}

/* Each parameter of the path is a field of its name, but for the sandbox's. */
static int take_ids(struct ws_call *call, const struct route *route, struct error *err)
{
    struct call *base = &call->call;
    int r = 0;
    for (struct route_parameter each = {0}; r == 0 && routes_next_parameter(route, base, &each);) {
        bool is_sandbox = each.value == &base->sandbox_id;
        if (is_sandbox && base->grant)
            base->sandbox_id = base->grant->sandbox_id;
        r = take_name(call, is_sandbox ? "sandbox_id" : arena_copy(base->arena, each.name),
                      !*each.value, each.value, err);
    }
    return r;
}

static int take_headers(struct ws_call *call, struct error *err)
{
    struct call *base = &call->call;
    int r = take_fields(call, header_fields, base, err);
    if (base->resume_after && !*base->resume_after)
        base->resume_after = NULL;
    if (base->if_range && *base->if_range != '"')
        base->if_range = arena_printf(base->arena, "\"%s\"", base->if_range);
    return r;
}

static int take_body(struct ws_call *call, struct error *err)
{
    cJSON *json = call->request.json;
    struct ws_body *body = &call->body;
    if (!call->call.operation->takes_body)
        return 0;
    ws_body_init(body, call->call.arena, call->connection->org_id);

    static const char *const names[] = {"data", "text"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        body->is_inline |= json_get_given(json, names[i]) != NULL;
    if (!body->is_inline)
        return 0;
    int r = ws_body_append(body, json, err);
    ws_body_end(body);
    call->call.body_size = body->received_bytes;
    return r;
}

int ws_request_read(struct ws_call *call, struct error *err)
{
    cJSON_DeleteItemFromObjectCaseSensitive(call->request.json, "id");
    const char *type = "";
    int r = take_name(call, "type", true, &type, err);
    if (r < 0)
        return r;
    const struct route *route = find_route(type, call->request.json);
    if (!route)
        return error_api(err, ERROR_ROUTE_NOT_FOUND,
                         "type must be an operation such as sandbox.list, or execute, data, end or "
                         "cancel, but is \"%.60s\"",
                         type);
    call->call.operation = route->operation;
    return take_ids(call, route, err) ?: take_headers(call, err) ?: take_body(call, err);
}
