#include "routes.h"

#include <stdio.h>

static const struct route routes[] = {
    {"POST /register", &op_register, 201},
    {"POST /sandbox/create", &op_sandbox_create, 201},
    {"GET /sandboxes", &op_sandbox_list, 200},
    {"DELETE /sandboxes", &op_sandbox_stop_many, 200},
    {"GET /sandbox", &op_sandbox_list, 200},
    {"GET /sandbox/{id}", &op_sandbox_get, 200},
    {"DELETE /sandbox/{id}", &op_sandbox_delete, 200},
    {"GET /sandbox/{id}/status", &op_sandbox_status, 200},
    {"POST /sandbox/{id}/extend", &op_sandbox_extend, 200},
    {"POST /sandbox/{id}/stop", &op_sandbox_stop, 200},
    {"POST /sandbox/{id}/execute", &op_command_execute, 200},
    {"POST /sandbox/{id}/files", &op_file_write, 200},
    {"GET /sandbox/{id}/files", &op_file_read, 200},
};

static struct slice method_of(const struct route *route)
{
    return (struct slice){route->name, strcspn(route->name, " ")};
}

static const char *pattern_of(const struct route *route)
{
    return strchr(route->name, '/');
}

/* A trailing slash makes no difference. */
static bool match_path(const char *pattern, const char *path, struct slice *ret_id)
{
    while (*pattern) {
        if (*pattern == '{') {
            *ret_id = (struct slice){path, strcspn(path, "/")};
            if (ret_id->size == 0)
                return false;
            path += ret_id->size;
            pattern = strchr(pattern, '}') + 1;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return *path == '\0' || streq(path, "/");
}

static const char *path_within_api(const char *path)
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

int routes_find(struct http_exchange *exchange, const struct route **ret,
                const char **ret_sandbox_id, struct error *err)
{
    const char *path = path_within_api(exchange->path);
    const char *method = streq(exchange->method, "HEAD") ? "GET" : exchange->method;
    const char *matched_pattern = NULL;
    const char *allowed = is_at_root(exchange) ? "GET" : NULL;

    for (const struct route *route = routes; path && route < routes + ARRAY_SIZE(routes); route++) {
        struct slice id = {0};
        /* The first pattern that fits decides, so that "create" is never taken for an id. */
        if (!match_path(pattern_of(route), path, &id) ||
            (matched_pattern && !streq(matched_pattern, pattern_of(route))))
            continue;
        matched_pattern = pattern_of(route);

        struct slice its_method = method_of(route);
        if (strlen(method) == its_method.size &&
            memcmp(method, its_method.data, its_method.size) == 0) {
            *ret = route;
            *ret_sandbox_id = id.size ? arena_copy(&exchange->arena, id) : NULL;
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

void routes_print(void)
{
    cleanup_arena struct arena arena = {0};
    cJSON *table = json_new_object(&arena);
    for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
        const struct operation *operation = route->operation;
        cJSON *row = json_add_object(table, route->name);
        json_add_text(row, "operation", operation->name);
        json_add_int(row, "status", route->status);
        json_add_text(row, "scope", operation->scope);
        json_add_text(row, "audit", operation->audit);
        json_add(row, "input", fields_describe(operation->fields));
    }
    puts(json_print(&arena, table).data);
}
