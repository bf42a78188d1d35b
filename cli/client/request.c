#include "request.h"

#include "../safe_text.h"
#include "../table.h"
#include "common/text.h"
#include "view.h"

#define USUAL_PAGE_SIZE 100

static const char *encode_name(struct arena *arena, const cJSON *fields, const char *field)
{
    struct slice name = text_trim(slice_of(json_get_text(fields, field, "")));
    return text_percent_encode(arena, arena_copy(arena, name));
}

const char *request_name(struct invocation *invocation, const char *field)
{
    return encode_name(&invocation->arena, invocation->fields, field);
}

static void append_query(struct arena *arena, struct buffer *target, const cJSON *fields,
                         const char *prefix)
{
    const cJSON *field;
    cJSON_ArrayForEach(field, fields) {
        const char *name = arena_printf(arena, "%s%s", prefix, field->string);
        if (cJSON_IsObject(field)) {
            append_query(arena, target, field, arena_printf(arena, "%s.", name));
            continue;
        }
        const char *value =
            cJSON_IsString(field) ? field->valuestring : json_print(arena, field).data;
        const char *separator = strchr(buffer_text(target), '?') ? "&" : "?";
        buffer_printf(target, "%s%s=%s", separator, text_percent_encode(arena, name),
                      text_percent_encode(arena, value));
    }
}

int request_call(struct api_client *api, const char *route, const cJSON *fields, cJSON **ret,
                 struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer target = {0};
    cJSON *others = json_copy(&arena, fields) ?: json_new_object(&arena);
    char *rest = arena_strdup(&arena, route);
    const char *method = strsep(&rest, " ");
    while (rest) {
        buffer_append_text(&target, strsep(&rest, "{"));
        const char *field = strsep(&rest, "}");
        if (!field)
            break;
        const char *name = encode_name(&arena, fields, field);
        /* A proxy may resolve dots, and so reach another route. */
        if (!name[strspn(name, ".")])
            return error_text(err, -EINVAL, "\"%s\" is no id or name", name);
        buffer_append_text(&target, name);
        cJSON_DeleteItemFromObjectCaseSensitive(others, field);
    }
    bool has_body = !streq(method, "GET") && !streq(method, "DELETE");
    if (!has_body)
        append_query(&arena, &target, others, "");
    return api_call(api, method, buffer_text(&target), has_body ? others : NULL, ret, err);
}

/* Sets the fields that ask for what follows `page`, which ended with `last`. False at the end. */
static bool turn_page(const cJSON *page, const cJSON *last, int64_t seen, cJSON *query)
{
    const cJSON *cursor =
        view_find(page, "next_cursor") ?: view_find(page, "pagination.next_cursor");
    if (!last)
        return false;
    if (cursor)
        json_set(query, "cursor", cJSON_Duplicate(cursor, false));
    else if (cJSON_IsTrue(view_find(page, "pagination.has_more")) && !json_get(query, "cursor"))
        json_set(query, "offset", cJSON_CreateNumber((double)seen));
    else if (cJSON_IsTrue(json_get(page, "has_more")))
        json_set_text(query, "starting_after", json_get_text(last, "id", ""));
    else
        return false;
    return true;
}

int request_list(struct api_client *api, const struct api_request *request, const cJSON *fields,
                 cJSON **ret, struct error *err)
{
    cJSON *query = json_copy(api->arena, fields) ?: json_new_object(api->arena);
    cJSON *result = json_new_object(api->arena);
    cJSON *items = json_add_array(result, request->list);
    int64_t limit = json_get_int(fields, "limit", INT64_MAX), seen = 0;
    int page_size = request->page_size ?: USUAL_PAGE_SIZE;
    bool has_more = true;
    while (has_more && seen < limit) {
        json_set(query, "limit", cJSON_CreateNumber((double)MIN(limit - seen, page_size)));
        cJSON *page = NULL;
        int r = request_call(api, request->route, query, &page, err);
        if (r < 0)
            return r;
        cJSON *item, *last = NULL;
        cJSON_ArrayForEach(item, json_get(page, request->list)) {
            last = item;
            seen++;
            if (!request->having || json_get_int(item, request->having, 0))
                cJSON_AddItemReferenceToArray(items, item);
        }
        has_more = turn_page(page, last, seen, query);
    }
    json_add_bool(result, "has_more", has_more);
    *ret = result;
    return 0;
}

/* The field that the path starts with, or NULL if it has none or that is not given. */
static const cJSON *first_path_field(struct invocation *invocation)
{
    const char *name = strchr(invocation->command->request.route, '{');
    if (!name++)
        return NULL;
    return json_get(invocation->fields,
                    arena_copy(&invocation->arena, (struct slice){name, strcspn(name, "}")}));
}

int request_send(struct invocation *invocation, cJSON **ret, struct error *err)
{
    const struct api_request *request = &invocation->command->request;
    cJSON *defaults = NULL, *field;
    int r = json_parse(&invocation->arena, slice_of(request->defaults ?: "{}"), &defaults, err);
    if (r < 0)
        return r;
    cJSON_ArrayForEach(field, defaults)
        if (!json_get(invocation->fields, field->string))
            json_set(invocation->fields, field->string, cJSON_Duplicate(field, true));

    if (request->is_paged)
        return request_list(&invocation->api, request, invocation->fields, ret, err);
    bool takes_other = request->other_route && !first_path_field(invocation);
    return request_call(&invocation->api, takes_other ? request->other_route : request->route,
                        invocation->fields, ret, err);
}

int request_show(struct invocation *invocation, const cJSON *reply)
{
    const struct api_request *request = &invocation->command->request;
    struct arena *arena = &invocation->arena;
    if (invocation->wants_json)
        table_print_json(reply);
    if (request->show)
        return request->show(invocation, reply);
    if (invocation->wants_json)
        return 0;

    const cJSON *item = request->item ? json_get(reply, request->item) : reply;
    if (request->says)
        puts(view_format(arena, request->says, item, invocation->fields));
    else if (request->list)
        view_list(json_get(reply, request->list), request->columns);
    else
        view_one(item, request->columns);
    fflush(stdout);
    if (request->note)
        fprintf(stderr, "%s\n", view_format(arena, request->note, item, invocation->fields));
    if (cJSON_IsTrue(json_get(reply, "has_more")))
        fputs("There are more; --limit shows them.\n", stderr);
    return 0;
}

static int send_and_show(struct invocation *invocation, struct error *err)
{
    cJSON *reply = NULL;
    int r = request_send(invocation, &reply, err);
    return r < 0 ? r : request_show(invocation, reply);
}

int request_run(struct invocation *invocation, struct error *err)
{
    const cJSON *field = first_path_field(invocation);
    if (!cJSON_IsArray(field))
        return send_and_show(invocation, err);

    /* One failure does not spare the others. The last is the command's. */
    struct arena *arena = &invocation->arena;
    const char *key = arena_strdup(arena, field->string);
    const cJSON *names = json_copy(arena, field), *name;
    int result = 0;
    cJSON_ArrayForEach(name, names) {
        json_set_text(invocation->fields, key, name->valuestring);
        struct error failure;
        int r = send_and_show(invocation, &failure);
        if (r >= 0)
            continue;
        if (result < 0)
            fprintf(stderr, "emberpod %s: %s\n", invocation->command->name,
                    safe_text(arena, err->message));
        result = r;
        *err = failure;
    }
    return result;
}
