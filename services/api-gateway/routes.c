#include "routes.h"

#include "common/http_server.h"
#include "common/metrics.h"
#include <stdio.h>

#include "routes/tables.h"
#include "vnc.h"

#define ID_KINDS 3 /* a sandbox, an item and a part of it */

static const struct route *const tables[] = {
    sandbox_routes,    account_routes,   access_routes,        secret_routes,   egress_routes,
    checkpoint_routes, lifecycle_routes, template_routes,      artifact_routes, repl_routes,
    desktop_routes,    mcp_routes,       agent_session_routes, git_routes,      event_routes,
    webhook_routes,    queue_routes,     metering_routes,      billing_routes};

#define FOR_EACH_ROUTE(each)                                                                       \
    for (size_t subject = 0; subject < ARRAY_SIZE(tables); subject++)                              \
        for (const struct route *each = tables[subject]; (each)->name; (each)++)

static struct slice method_of(const struct route *route)
{
    return (struct slice){route->name, strcspn(route->name, " ")};
}

static const char *pattern_of(const struct route *route)
{
    return strchr(route->name, '/');
}

bool routes_match_path(const char *pattern, const char *path, struct slice *ret_ids)
{
    while (*pattern) {
        if (*pattern == '{') {
            struct slice id = {path, strcspn(path, "/")};
            if (id.size == 0)
                return false;
            *ret_ids++ = id;
            path += id.size;
            pattern = strchr(pattern, '}') + 1;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return *path == '\0' || streq(path, "/");
}

bool routes_next_parameter(const struct route *route, struct call *call,
                           struct route_parameter *parameter)
{
    const char *brace = strchr(parameter->name.data ?: route->name, '{');
    if (!brace)
        return false;
    parameter->name = (struct slice){brace + 1, strcspn(brace + 1, "}")};
    if (after_prefix(brace, "{id}"))
        parameter->value = &call->sandbox_id;
    else
        parameter->value = parameter->value == &call->item_id ? &call->part_id : &call->item_id;
    return true;
}

const char *routes_path_within_api(const char *path)
{
    path = http_skip_extra_slashes(path);
    path = after_prefix(path, "/api/v1") ?: after_prefix(path, "/api");
    return path ? http_skip_extra_slashes(path) : NULL;
}

/* These are answered before the table is consulted, but only for GET. */
static bool is_at_root(const struct http_exchange *exchange)
{
    return http_has_path(exchange, "/health") || http_has_path(exchange, "/ready") ||
           http_has_path(exchange, "/openapi.json");
}

static void set_ids(struct arena *arena, const struct route *route, const struct slice *ids,
                    struct call *call)
{
    for (struct route_parameter parameter = {0}; routes_next_parameter(route, call, &parameter);)
        *parameter.value = arena_copy(arena, *ids++);
}

bool routes_match(struct http_exchange *exchange, const struct route *route, struct call *call)
{
    const char *path = routes_path_within_api(exchange->path);
    struct slice ids[ID_KINDS] = {0};
    if (!path || !routes_match_path(pattern_of(route), path, ids))
        return false;
    set_ids(&exchange->arena, route, ids, call);
    return true;
}

int routes_find(struct http_exchange *exchange, const struct route **ret, struct call *call,
                struct error *err)
{
    const char *path = routes_path_within_api(exchange->path);
    const char *method = streq(exchange->method, "HEAD") ? "GET" : exchange->method;
    const char *matched_pattern = NULL;
    const char *allowed = is_at_root(exchange) ? "GET" : NULL;

    FOR_EACH_ROUTE(route) {
        struct slice ids[ID_KINDS] = {0};

        /* The first pattern that fits decides, so that "create" is never taken for an id. */
        if (!path || !routes_match_path(pattern_of(route), path, ids) ||
            (matched_pattern && !streq(matched_pattern, pattern_of(route))))
            continue;
        matched_pattern = pattern_of(route);

        struct slice its_method = method_of(route);
        if (strlen(method) == its_method.size &&
            memcmp(method, its_method.data, its_method.size) == 0) {
            *ret = route;
            call->operation = route->operation;
            set_ids(&exchange->arena, route, ids, call);
            return 0;
        }
        allowed = arena_printf(&exchange->arena, "%s%s%.*s", allowed ?: "", allowed ? ", " : "",
                               (int)its_method.size, its_method.data);
    }

    if (!allowed)
        return error_api(err, ERROR_ROUTE_NOT_FOUND,
                         "there is no route %.200s; /openapi.json lists them, under /api/v1",
                         exchange->path);
    http_add_header(exchange, "allow", allowed);
    return error_api(err, ERROR_METHOD_NOT_ALLOWED, "%.200s takes %s, not %.20s", exchange->path,
                     allowed, exchange->method);
}

const struct route *routes_find_operation(const char *name)
{
    FOR_EACH_ROUTE(route)
        if (streq(route->operation->name, name))
            return route;
    return NULL;
}

METRICS_AT_START(declare_routes)
{
    FOR_EACH_ROUTE(route)
        http_server_declare_route(route->name);
    /* Served outside the table. */
    http_server_declare_route("GET /ws");
    http_server_declare_route(VNC_ROUTE);
    http_server_declare_route("tunnel");
    http_server_declare_route("preflight");
}

void routes_print(void)
{
    cleanup_arena struct arena arena = {0};
    cJSON *table = json_new_object(&arena);
    FOR_EACH_ROUTE(route) {
        const struct operation *operation = route->operation;

        cJSON *row = json_add_object(table, route->name);
        json_add_text(row, "operation", operation->name);
        json_add_int(row, "status", route->status);
        json_add_text(row, "scope", operation->scope);
        json_add_text(row, "audit", operation->audit);
        json_add_bool(row, "needs_admin", operation->needs_admin);
        json_add_bool(row, "takes_body", operation->takes_body);
        json_add(row, "input", fields_describe(operation->fields));
    }
    puts(json_print(&arena, table).data);
}
