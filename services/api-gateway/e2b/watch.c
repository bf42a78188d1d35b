#include "watch.h"

#include "protocol/errors.h"

#include "connect.h"
#include "entry.h"
#include "handlers.h"

static int tell(struct watch *watch, const char *kind, const cJSON *content)
{
    cleanup_arena struct arena arena = {0};
    return watch->verdict =
               watch->tell(watch, kind, content ?: json_new_object(&arena), &watch->failure);
}

/* `path` is NULL if nothing is there any more. */
static int tell_of(struct watch *watch, const char *type, const char *name, const char *path)
{
    cleanup_arena struct arena arena = {0};
    cJSON *event = json_new_object(&arena);
    json_add_text(event, "name", name);
    json_add_text(event, "type", type);
    struct error err;
    bool wants_entry = path && cJSON_IsTrue(json_get(watch->wish, "includeEntry"));
    /* It may be gone again, and the event then has no entry. */
    if (wants_entry && entry_add(watch->caller, watch->sandbox_id, path, event, &err) == -ECANCELED)
        return -ECANCELED;
    return tell(watch, "filesystem", event);
}

static int translate(struct call *call, const char *id, const cJSON *event)
{
    struct watch *watch = container_of(call, struct watch, call);
    const char *type = json_get_text(event, "type", "");
    const char *name = json_get_text(event, "name", "");
    const char *path = json_get_text(event, "path", "");
    if (streq(type, "ready"))
        return tell(watch, "start", NULL);
    if (streq(type, "modify"))
        return tell_of(watch, "EVENT_TYPE_WRITE", name, path);
    if (streq(type, "attributes"))
        return tell_of(watch, "EVENT_TYPE_CHMOD", name, path);
    if (streq(type, "delete"))
        return tell_of(watch, "EVENT_TYPE_REMOVE", name, NULL);
    if (streq(type, "rename"))
        return tell_of(watch, "EVENT_TYPE_RENAME", json_get_text(event, "old_name", ""), NULL)
                   ?: tell_of(watch, "EVENT_TYPE_CREATE", name, path);
    if (streq(type, "create")) {
        /* A file that is written through the API appears whole, and clients wait for a write. */
        int r = tell_of(watch, "EVENT_TYPE_CREATE", name, path);
        return r < 0 || cJSON_IsTrue(json_get(event, "is_directory"))
                   ? r
                   : tell_of(watch, "EVENT_TYPE_WRITE", name, path);
    }
    return watch->verdict = error_api(&watch->failure, ERROR_OUTPUT_DROPPED,
                                      "changes were missed (%s); watch again",
                                      json_get_text(event, "reason", ""));
}

static int open_stream(struct call *call, const char *execution_id)
{
    return 0;
}

static int keep_alive(struct call *call)
{
    return tell(container_of(call, struct watch, call), "keepalive", NULL);
}

int watch_run(struct watch *watch, struct error *err)
{
    static const struct call_stream stream = {open_stream, translate, keep_alive};
    cJSON *input = json_new_object(watch->arena);
    json_add_text(input, "path", e2b_path(watch->arena, json_get_text(watch->wish, "path", NULL)));
    json_add_reference(input, "recursive", json_get(watch->wish, "recursive"));
    watch->call = (struct call){&op_file_watch, watch->arena, .sandbox_id = watch->sandbox_id,
                                .input = input, .stream = &stream};
    int r = e2b_dispatch(watch->caller, &watch->call, err);
    if (r != -ECANCELED || watch->verdict == 0)
        return r;
    *err = watch->failure;
    return watch->verdict;
}

struct streamed_watch {
    struct watch watch;
    struct http_exchange *exchange;
};

static int send_message(struct watch *watch, const char *kind, const cJSON *content,
                        struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *message = json_new_object(&arena);
    json_add_reference(message, kind, content);
    int r = connect_send(container_of(watch, struct streamed_watch, watch)->exchange, message);
    return r < 0 ? error_set(err, r, "deliver a change") : 0;
}

int e2b_watch(struct e2b_request *request, struct error *err)
{
    struct streamed_watch streamed = {
        {request->arena, &request->caller, request->sandbox_id, request->input.object,
         send_message},
        request->exchange,
    };
    return watch_run(&streamed.watch, err);
}
