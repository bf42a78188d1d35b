#include "route_table.h"

#include "../routes.h"
#include "handlers.h"

static const struct e2b_route control_routes[] = {
    {"e2b POST /sandboxes", e2b_create, STYLE_CONTROL_PLANE, 201},
    {"e2b POST /v2/sandboxes", e2b_create, STYLE_CONTROL_PLANE, 201},
    {"e2b GET /v2/sandboxes", e2b_list, STYLE_CONTROL_PLANE, 200},
    {"e2b POST /sandboxes/{id}/connect", e2b_connect, STYLE_CONTROL_PLANE, 200},
    {"e2b POST /v2/sandboxes/{id}/connect", e2b_connect, STYLE_CONTROL_PLANE, 200},
    {"e2b GET /sandboxes/{id}", e2b_get, STYLE_CONTROL_PLANE, 200},
    {"e2b DELETE /sandboxes/{id}", e2b_kill, STYLE_CONTROL_PLANE, 204},
    {"e2b POST /sandboxes/{id}/timeout", e2b_set_timeout, STYLE_CONTROL_PLANE, 204},
    {"e2b POST /sandboxes/{id}/pause", e2b_pause, STYLE_CONTROL_PLANE, 204},
    {"e2b POST /sandboxes/{id}/fork", e2b_fork, STYLE_CONTROL_PLANE, 201},
    {"e2b GET /sandboxes/{id}/metrics", e2b_metrics, STYLE_CONTROL_PLANE, 200},
    {"e2b PUT /sandboxes/{id}/network", e2b_update_network, STYLE_CONTROL_PLANE, 204},
    {"e2b POST /sandboxes/{id}/snapshots", e2b_create_snapshot, STYLE_CONTROL_PLANE, 201},
    {"e2b GET /snapshots", e2b_list_snapshots, STYLE_CONTROL_PLANE, 200},
    {"e2b DELETE /templates/{snapshot}", e2b_delete_snapshot, STYLE_CONTROL_PLANE, 204},
    {"e2b GET /templates/aliases/{name}", e2b_find_template, STYLE_CONTROL_PLANE, 200},
    {0},
};

static const struct e2b_route sandbox_routes[] = {
    {"e2b GET /health", e2b_health, STYLE_HEALTH, 204},
    {"e2b GET /files", e2b_download, STYLE_FILES, 200},
    {"e2b POST /files", e2b_upload, STYLE_FILES, 200},

    {"e2b POST /process.Process/Start", e2b_start, STYLE_STREAM_OUT},
    {"e2b POST /process.Process/Connect", e2b_attach, STYLE_STREAM_OUT},
    {"e2b POST /process.Process/List", e2b_list_processes, STYLE_UNARY, 200},
    {"e2b POST /process.Process/SendInput", e2b_send_input, STYLE_UNARY, 200},
    {"e2b POST /process.Process/StreamInput", e2b_stream_input, STYLE_STREAM_IN},
    {"e2b POST /process.Process/CloseStdin", e2b_close_stdin, STYLE_UNARY, 200},
    {"e2b POST /process.Process/SendSignal", e2b_signal, STYLE_UNARY, 200},
    {"e2b POST /process.Process/Update", e2b_resize, STYLE_UNARY, 200},

    {"e2b POST /filesystem.Filesystem/Stat", e2b_stat, STYLE_UNARY, 200},
    {"e2b POST /filesystem.Filesystem/MakeDir", e2b_make_directory, STYLE_UNARY, 200},
    {"e2b POST /filesystem.Filesystem/Move", e2b_move, STYLE_UNARY, 200},
    {"e2b POST /filesystem.Filesystem/Remove", e2b_remove, STYLE_UNARY, 200},
    {"e2b POST /filesystem.Filesystem/ListDir", e2b_list_directory, STYLE_UNARY, 200},
    {"e2b POST /filesystem.Filesystem/WatchDir", e2b_watch, STYLE_STREAM_OUT},
    {"e2b POST /filesystem.Filesystem/CreateWatcher", e2b_create_watcher, STYLE_UNARY, 200},
    {"e2b POST /filesystem.Filesystem/GetWatcherEvents", e2b_take_watcher_events, STYLE_UNARY, 200},
    {"e2b POST /filesystem.Filesystem/RemoveWatcher", e2b_remove_watcher, STYLE_UNARY, 200},

    {"e2b POST /execute", e2b_execute, STYLE_EXECUTE, 200},
    {"e2b POST /contexts", e2b_create_context, STYLE_CONTEXTS, 200},
    {"e2b GET /contexts", e2b_list_contexts, STYLE_CONTEXTS, 200},
    {"e2b POST /contexts/{context}/restart", e2b_restart_context, STYLE_CONTEXTS, 200},
    {"e2b DELETE /contexts/{context}", e2b_remove_context, STYLE_CONTEXTS, 200},
    {0},
};

static const struct e2b_route *find(const struct e2b_route *route, struct e2b_request *request)
{
    const struct http_exchange *exchange = request->exchange;
    const char *path = http_skip_extra_slashes(exchange->path);
    for (; route->name; route++) {
        const char *rest = after_prefix(route->name + strlen(E2B_ROUTE_PREFIX), exchange->method);
        struct slice id = {0};
        if (!rest || *rest != ' ' || !routes_match_path(rest + 1, path, &id))
            continue;
        if (id.data)
            *(strstr(rest, "{id}") ? &request->sandbox_id : &request->item_id) =
                arena_copy(request->arena, id);
        return route;
    }
    return NULL;
}

const struct e2b_route *route_table_find_control(struct e2b_request *request)
{
    return find(control_routes, request);
}

const struct e2b_route *route_table_find_in_sandbox(struct e2b_request *request)
{
    return find(sandbox_routes, request);
}
