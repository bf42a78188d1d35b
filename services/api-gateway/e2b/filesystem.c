/* The Filesystem service's calls that have one reply. */
#include "protocol/errors.h"

#include "entry.h"
#include "handlers.h"

/* A page must stay within the values that our JSON may hold. */
#define PAGE_SIZE 5000
#define DEEPEST 256

static const char *path_in(struct e2b_request *request, const char *key)
{
    return e2b_path(request->arena, json_get_text(request->input.object, key, NULL));
}

static cJSON *new_input(struct e2b_request *request)
{
    cJSON *input = json_new_object(request->arena);
    json_add_text(input, "path", path_in(request, "path"));
    return input;
}

/* Elsewhere, an empty path is the home directory. */
static int require_path(struct e2b_request *request, const char *key, struct error *err)
{
    return *json_get_text(request->input.object, key, "")
               ? 0
               : error_field(err, key, "%s is required", key);
}

static int reply_with_entry(struct e2b_request *request, const char *key, struct error *err)
{
    return entry_add(&request->caller, request->sandbox_id, path_in(request, key), request->reply,
                     err);
}

/* A change that was made must not fail for want of the scope to read. */
static int describe_change(struct e2b_request *request, const char *key, struct error *err)
{
    return e2b_may_call(request, &op_file_stat) ? reply_with_entry(request, key, err) : 0;
}

int e2b_stat(struct e2b_request *request, struct error *err)
{
    int r = reply_with_entry(request, "path", err);
    if (r < 0 && err->kind == &ERROR_NOT_A_DIRECTORY)
        err->kind = &ERROR_FILE_NOT_FOUND;
    return r;
}

int e2b_make_directory(struct e2b_request *request, struct error *err)
{
    const cJSON *made = NULL;
    int r = e2b_call(request, &op_file_mkdir, new_input(request), &made, err);
    /* The SDKs take already_exists to mean that the directory is there. */
    if (r < 0 && err->kind == &ERROR_FILE_EXISTS)
        err->kind = &ERROR_NOT_A_DIRECTORY;
    if (r == 0 && !cJSON_IsTrue(json_get(made, "created")))
        return error_api(err, ERROR_FILE_EXISTS, "the directory %.500s exists already",
                         path_in(request, "path"));
    return r < 0 ? r : describe_change(request, "path", err);
}

int e2b_move(struct e2b_request *request, struct error *err)
{
    cJSON *input = json_new_object(request->arena);
    json_add_text(input, "source", path_in(request, "source"));
    json_add_text(input, "destination", path_in(request, "destination"));
    return require_path(request, "source", err) ?: require_path(request, "destination", err)
               ?: e2b_call(request, &op_file_move, input, NULL, err) ?: describe_change(request, "destination", err);
}

int e2b_remove(struct e2b_request *request, struct error *err)
{
    cJSON *input = new_input(request);
    json_add_bool(input, "recursive", true);
    int r =
        require_path(request, "path", err) ?: e2b_call(request, &op_file_delete, input, NULL, err);
    return r < 0 && err->kind == &ERROR_FILE_NOT_FOUND ? 0 : r;
}

/* As text, which the budget can count. */
static int append_entries(const cJSON *entries, struct budgeted_buffer *list, struct error *err)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, entries) {
        cleanup_arena struct arena arena = {0};
        cJSON *described = json_new_object(&arena);
        entry_describe(entry, described);
        struct slice text = json_print(&arena, described);
        /* Twice, since the reply is printed from it. */
        int r = budget_charge(list, 2 * text.size, err);
        if (r < 0)
            return r;
        buffer_append_text(&list->bytes, list->bytes.size > 1 ? "," : "");
        buffer_append(&list->bytes, text.data, text.size);
    }
    return 0;
}

int e2b_list_directory(struct e2b_request *request, struct error *err)
{
    int64_t depth = json_get_int(request->input.object, "depth", 1);
    struct budgeted_buffer *list =
        budget_new_buffer(request->arena, request->exchange->budget_holder);
    buffer_append_text(&list->bytes, "[");
    const char *cursor = NULL;
    do {
        cleanup_arena struct arena arena = {0};
        cJSON *input = new_input(request);
        json_add_int(input, "depth", MIN(MAX(depth, 1), DEEPEST));
        json_add_int(input, "limit", PAGE_SIZE);
        json_add_text(input, "cursor", cursor);
        struct call call = {&op_file_list, &arena, .sandbox_id = request->sandbox_id,
                            .input = input};
        int r = e2b_dispatch(&request->caller, &call, err)
                    ?: append_entries(json_get(call.result, "files"), list, err);
        if (r < 0)
            return r;
        cursor = arena_strdup(request->arena, json_get_text(json_get(call.result, "pagination"),
                                                            "next_cursor", NULL));
    } while (cursor);
    buffer_append_text(&list->bytes, "]");
    json_add_raw(request->reply, "entries", buffer_text(&list->bytes));
    return 0;
}
