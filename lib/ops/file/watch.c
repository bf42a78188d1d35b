/* The changes in a directory, as a stream of events. */
#include "ops/file/request.h"
#include "protocol/pod_layout.h"

struct watch {
    const char *path;
    bool is_recursive;
    bool must_poll;

    /* Once the caller has heard that it is ready. */
    const char *top;
    const char *method;
};

static const struct field watch_fields[] = {
    PATH_FIELD("path", offsetof(struct watch, path), false),
    {"recursive", FIELD_BOOL, offsetof(struct watch, is_recursive)},
    {"poll", FIELD_BOOL, offsetof(struct watch, must_poll)},
    {0},
};

static int delivered(int r, struct error *err)
{
    return r < 0 ? error_set(err, -ECANCELED, "deliver an event") : 0;
}

/* The agent says this whenever it has begun to watch. If it had begun before, changes were missed.
 */
static int tell_of_start(struct call *call, const cJSON *reply, bool is_new_call, struct error *err)
{
    static const char *const methods[] = {"inotify", "polling", NULL};
    struct watch *watch = call->request;
    const char *method = find_string(json_get_text(reply, "method", ""), methods);
    cleanup_arena struct arena arena = {0};
    cJSON *event = json_new_object(&arena);
    json_add_text(event, "type", watch->top ? "overflow" : "ready");
    if (!method || !file_take_path(event, reply, "path"))
        return agent_misbehaved("no path and method", err);
    json_add_text(event, "method", method);

    int r = 0;
    if (watch->top) {
        json_add_text(event, "reason",
                      is_new_call               ? "reconnected"
                      : method != watch->method ? "method_changed"
                                                : "too_many_changes");
    } else {
        json_add_bool(event, "recursive", watch->is_recursive);
        watch->top = arena_strdup(call->arena, json_get_text(reply, "path", ""));
        r = call->stream->open(call, NULL);
    }
    watch->method = method;
    call->has_made_progress = true;
    return delivered(r ?: call->stream->emit(call, NULL, event), err);
}

static const char *path_of(struct arena *arena, const char *top, const char *name)
{
    return arena_printf(arena, "%s%s%s", top, *name && !streq(top, "/") ? "/" : "", name);
}

static int tell_of_change(struct call *call, const cJSON *change, struct error *err)
{
    static const char *const types[] = {"create", "modify", "attributes", "rename", "delete", NULL};
    const struct watch *watch = call->request;
    const char *type = find_string(json_get_text(change, "type", ""), types);
    const char *name = json_get_text(change, "name", NULL);
    const char *old_name = json_get_text(change, "old_name", NULL);
    if (!type || !name || strlen(name) > LONGEST_PATH_TEXT ||
        streq(type, "rename") != (old_name != NULL) ||
        (old_name && strlen(old_name) > LONGEST_PATH_TEXT))
        return agent_misbehaved("an impossible event", err);

    cleanup_arena struct arena arena = {0};
    cJSON *event = json_new_object(&arena);
    json_add_text(event, "type", type);
    json_add_text(event, "name", *name ? name : ".");
    json_add_text(event, "path", path_of(&arena, watch->top, name));
    json_add_bool(event, "is_directory", cJSON_IsTrue(json_get(change, "is_directory")));
    if (old_name) {
        json_add_text(event, "old_name", old_name);
        json_add_text(event, "old_path", path_of(&arena, watch->top, old_name));
    }
    return delivered(call->stream->emit(call, NULL, event), err);
}

static int tell_of_changes(struct call *call, const struct agent_reply *reply, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const cJSON *changes = NULL;
    int r = file_parse_batch(&arena, reply, &changes, err);
    for (const cJSON *change = r < 0 ? NULL : changes->child; r == 0 && change;
         change = change->next)
        r = tell_of_change(call, change, err);
    return r;
}

static int watch_directory(struct call *call, struct error *err)
{
    const struct watch *watch = call->request;
    cJSON *json = file_request(call, "watch", watch->path);
    json_add_bool(json, "recursive", watch->is_recursive);
    json_add_bool(json, "poll", watch->must_poll);

    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply = {0};
    int r = agent_open(call, &agent, MESSAGE_FILE, json, err)
                ?: agent_expect(&agent, MESSAGE_FILE_REPLY, &reply, err)
                ?: tell_of_start(call, reply.json, true, err);
    while (r == 0 && (r = agent_call_receive(&agent, &reply, err)) == 0 &&
           reply.type != MESSAGE_DATA_END) {
        if (reply.type == MESSAGE_HEARTBEAT)
            r = delivered(call->stream->keep_alive(call), err);
        else if (reply.type == MESSAGE_FILE_REPLY)
            r = tell_of_start(call, reply.json, false, err);
        else
            r = tell_of_changes(call, &reply, err);
    }
    return r;
}

const struct operation op_file_watch = {
    .name = "file.watch",
    .run = watch_directory,
    .fields = watch_fields,
    .request_size = sizeof(struct watch),
    .defaults = &(const struct watch){POD_WORKSPACE},
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .needs_agent = true,
    .is_cancellable = true,
    .is_endless = true,
};
