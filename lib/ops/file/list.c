/* Describing files: one, those in a directory, or those that match a pattern. */
#include <stdio.h>
#include <sys/stat.h>

#include "common/budget.h"
#include "ops/file/request.h"
#include "protocol/pod_layout.h"

#define MOST_ENTRIES 10000
/* The agent ends a page once it has sent this much, with the entry that passes it. */
#define PAGE_BYTES (8 * MiB)
#define LONGEST_PATTERN 1024
#define LONGEST_CURSOR (2 * (PATH_MAX + NAME_MAX + 1))
#define LATEST_MS INT64_C(253402300799999)

static bool take_entry(cJSON *out, const cJSON *entry)
{
    static const char *const kinds[] = {"file",   "directory", "symlink", "fifo",
                                        "socket", "device",    NULL};
    const char *kind = find_string(json_get_text(entry, "kind", ""), kinds);
    const char *target = json_get_text(entry, "link_target", NULL);
    int64_t modified_ms = json_get_int(entry, "modified_ms", -1);
    int64_t mode = json_get_int(entry, "mode", -1);
    if (!kind || modified_ms < 0 || modified_ms > LATEST_MS || mode < 0 || mode > ALLPERMS ||
        (target && strlen(target) > LONGEST_PATH_TEXT))
        return false;

    const char *name = basename(json_get_text(entry, "path", ""));
    char octal[8];
    snprintf(octal, sizeof octal, "%04o", (unsigned)mode);
    json_add_text(out, "name", *name ? name : "/");
    if (!file_take_path(out, entry, "path"))
        return false;
    json_add_text(out, "type",
                  cJSON_IsTrue(json_get(entry, "is_directory")) ? "directory" : "file");
    json_add_text(out, "kind", kind);
    json_add_text(out, "link_target", target);
    json_add_time(out, "modified_at", modified_ms);
    json_add_text(out, "mode", octal);
    if (cJSON_IsTrue(json_get(entry, "skipped")))
        json_add_bool(out, "skipped", true);
    return file_take_count(out, entry, "size") && file_take_count(out, entry, "uid") &&
           file_take_count(out, entry, "gid");
}

struct list_request {
    const char *path;
    const char *pattern;
    bool is_recursive;
    int64_t depth;
    int64_t limit;
    const char *cursor;
};

static const struct list_request list_defaults = {POD_WORKSPACE, .limit = MOST_ENTRIES};

/* The entries as text, which takes a fraction of the memory of their tree. */
struct page {
    struct budgeted_buffer *text;
    int64_t count;
    int64_t received;
};

static int add_batch(struct page *page, const struct agent_reply *reply, int64_t limit,
                     struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const cJSON *entries = NULL;
    int r = file_parse_batch(&arena, reply, &entries, err);
    if (r < 0)
        return r;
    page->received += (int64_t)reply->raw.size;

    for (const cJSON *entry = entries->child; entry; entry = entry->next) {
        cJSON *checked = json_new_object(&arena);
        if (++page->count > limit || page->received > PAGE_BYTES + MiB ||
            !take_entry(checked, entry))
            return agent_misbehaved("entries that are impossible, or too many", err);
        struct slice text = json_print(&arena, checked);
        /* Twice, for the copies that the reply will make. */
        if ((r = budget_charge(page->text, 2 * text.size, err)) < 0)
            return r;
        buffer_append(&page->text->bytes, ",", page->count > 1);
        buffer_append(&page->text->bytes, text.data, text.size);
    }
    return 0;
}

static int finish_page(struct call *call, struct page *page, const cJSON *summary,
                       struct error *err)
{
    const struct list_request *request = call->request;
    const char *cursor = json_get_text(summary, "next_cursor", "?");
    size_t size = strspn(cursor, "0123456789abcdef");
    if (cursor[size] || size > LONGEST_CURSOR || !file_take_path(call->result, summary, "path") ||
        !file_take_count(call->result, summary, "skipped_directories"))
        return agent_misbehaved("an impossible end of a list", err);

    buffer_append_text(&page->text->bytes, "]");
    json_add_raw(call->result, "files", buffer_text(&page->text->bytes));
    cJSON *pagination = json_add_object(call->result, "pagination");
    json_add_int(pagination, "limit", request->limit);
    json_add_bool(pagination, "has_more", size > 0);
    json_add_text(pagination, "next_cursor", size > 0 ? cursor : NULL);
    return 0;
}

static int fetch_page(struct call *call, cJSON *json, struct error *err)
{
    const struct list_request *request = call->request;
    json_add_int(json, "limit", request->limit);
    json_add_int(json, "max_bytes", PAGE_BYTES);
    json_add_text(json, "cursor", request->cursor);

    struct page page = {budget_new_buffer(call->arena, call->caller.actor.org_id)};
    buffer_append_text(&page.text->bytes, "[");
    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply = {0};
    int r = agent_open(call, &agent, MESSAGE_FILE, json, err);
    while (r == 0 && (r = agent_receive(&agent, &reply, err)) == 0 &&
           reply.type != MESSAGE_FILE_REPLY)
        r = add_batch(&page, &reply, request->limit, err);
    if (r < 0)
        budget_release(page.text);
    return r ?: finish_page(call, &page, reply.json, err);
}

static const struct field list_fields[] = {
    PATH_FIELD("path", offsetof(struct list_request, path), false),
    {"limit", FIELD_INT, offsetof(struct list_request, limit), .min = 1, .max = MOST_ENTRIES},
    {"cursor", FIELD_NAME, offsetof(struct list_request, cursor), .max = LONGEST_CURSOR},
    {"recursive", FIELD_BOOL, offsetof(struct list_request, is_recursive)},
    {"depth", FIELD_INT, offsetof(struct list_request, depth), .min = 1},
    {0},
};

static int list(struct call *call, struct error *err)
{
    const struct list_request *request = call->request;
    cJSON *json = file_request(call, "list", request->path);
    if (request->depth || !request->is_recursive)
        json_add_int(json, "depth", request->depth ?: 1);
    return fetch_page(call, json, err);
}

const struct operation op_file_list = {
    .name = "file.list",
    .run = list,
    .fields = list_fields,
    .request_size = sizeof(struct list_request),
    .defaults = &list_defaults,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .needs_agent = true,
    .is_cancellable = true,
};

static const struct field glob_fields[] = {
    {"pattern", FIELD_TEXT, offsetof(struct list_request, pattern), true, .min = 1,
     .max = LONGEST_PATTERN},
    PATH_FIELD("path", offsetof(struct list_request, path), false),
    {"limit", FIELD_INT, offsetof(struct list_request, limit), .min = 1, .max = MOST_ENTRIES},
    {"cursor", FIELD_NAME, offsetof(struct list_request, cursor), .max = LONGEST_CURSOR},
    {0},
};

static int match_pattern(struct call *call, struct error *err)
{
    const struct list_request *request = call->request;
    cJSON *json = file_request(call, "glob", request->path);
    json_add_text(json, "pattern", request->pattern);
    return file_refuse_line_end("pattern", request->pattern, err) ?: fetch_page(call, json, err);
}

const struct operation op_file_glob = {
    .name = "file.glob",
    .run = match_pattern,
    .fields = glob_fields,
    .request_size = sizeof(struct list_request),
    .defaults = &list_defaults,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .needs_agent = true,
    .is_cancellable = true,
};

static int describe_one(struct call *call, struct error *err)
{
    const struct path_request *request = call->request;
    const cJSON *entry;
    int r = agent_ask(call, MESSAGE_FILE, file_request(call, "stat", request->path), REPEATABLE,
                      MESSAGE_FILE_REPLY, &entry, err);
    if (r == 0 && !take_entry(call->result, entry))
        return agent_misbehaved("an impossible entry", err);
    return r;
}

const struct operation op_file_stat = {
    .name = "file.stat",
    .run = describe_one,
    .fields = path_request_fields,
    .request_size = sizeof(struct path_request),
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .needs_agent = true,
    .is_cancellable = true,
};
