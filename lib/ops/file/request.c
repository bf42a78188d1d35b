#include "ops/file/request.h"

#include <sys/stat.h>

const struct field path_request_fields[] = {
    PATH_FIELD("path", offsetof(struct path_request, path), true),
    {0},
};

cJSON *file_request(struct call *call, const char *op, const char *path)
{
    call->event_details = json_new_object(call->arena);
    json_add_text(call->event_details, "path", path);

    cJSON *request = json_new_object(call->arena);
    json_add_text(request, "op", op);
    json_add_text(request, "path", path);
    return request;
}

int file_request_mode(cJSON *request, const char *mode, struct error *err)
{
    if (!mode)
        return 0;
    const char *digits = after_prefix(mode, "0o") ?: mode;
    long bits = strtol(digits, NULL, 8);
    if (!*digits || digits[strspn(digits, "01234567")] || bits > ALLPERMS)
        return error_field(err, "mode", "mode must be octal, such as 644 or 0755, but is \"%.20s\"",
                           mode);
    json_add_int(request, "mode", bits);
    return 0;
}

int file_refuse_line_end(const char *field, const char *text, struct error *err)
{
    if (!*text || !strchr("\r\n", text[strlen(text) - 1]))
        return 0;
    return error_field(err, field, "%s \"%.*s\" has a line end after it; remove that", field,
                       (int)MIN(strcspn(text, "\r\n"), 400), text);
}

int file_send_body(struct call *call, cJSON *request,
                   int (*receive)(struct call *, struct agent_call *, struct error *),
                   struct error *err)
{
    cleanup_agent_call struct agent_call agent = {0};
    return agent_open(call, &agent, MESSAGE_FILE, request, err)
               ?: agent_expect(&agent, MESSAGE_FILE_REPLY, &(struct agent_reply){0}, err)
               ?: agent_feed(call, &agent, receive, err);
}

bool file_take_path(cJSON *out, const cJSON *reply, const char *key)
{
    const char *path = json_get_text(reply, key, "");
    if (*path != '/' || strlen(path) > LONGEST_PATH_TEXT)
        return false;
    json_add_text(out, key, path);
    return true;
}

bool file_take_count(cJSON *out, const cJSON *reply, const char *key)
{
    int64_t count = json_get_int(reply, key, -1);
    if (count < 0)
        return false;
    json_add_int(out, key, count);
    return true;
}

int file_take_written(struct call *call, const cJSON *reply, struct error *err)
{
    json_add_bool(call->result, "success", true);
    if (!file_take_path(call->result, reply, "path") ||
        !file_take_count(call->result, reply, "size") ||
        !file_take_count(call->event_details, reply, "size"))
        return agent_misbehaved("no path and size", err);
    return 0;
}

int file_parse_batch(struct arena *arena, const struct agent_reply *reply, const cJSON **ret,
                     struct error *err)
{
    cJSON *items;
    if (reply->type != MESSAGE_DATA || json_parse(arena, reply->raw, &items, err) < 0 ||
        !cJSON_IsArray(items) || !items->child)
        return agent_misbehaved("something other than a list", err);
    *ret = items;
    return 0;
}
