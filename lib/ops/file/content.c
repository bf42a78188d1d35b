/* Writing and reading whole files, as base64 in JSON. */
#include "common/crypto.h"
#include "ops/encoding.h"
#include "ops/file/request.h"
#include "ops/rule/screen.h"
#include "ops/settings.h"

#define MOST_FILES_PER_WRITE 1000
#define MOST_RECORDED_PATHS 100
#define FILE_PATIENCE_MS 30000

/* Sends a FILE request, to which `json` adds, and receives its FILE_REPLY. */
static int open_file_call(struct call *call, struct agent_call *agent, cJSON *json,
                          const struct slice *content, struct agent_reply *ret, struct error *err)
{
    json_add_text(json, "sandbox_id", call->sandbox->id);
    struct agent_request request = {&call->sandbox->pod, MESSAGE_FILE, json, content,
                                    FILE_PATIENCE_MS};
    return agent_call_open(agent, &request, err)
               ?: agent_call_expect(agent, MESSAGE_FILE_REPLY, ret, err);
}

/* A write is repeated when its connection fails, and by this the agent lets it take effect once. */
static int64_t new_write_id(void)
{
    uint64_t bits;
    crypto_random(&bits, sizeof bits);
    return (int64_t)(bits >> 16) + 1;
}

struct file_to_write {
    const char *path;
    const char *base64;
    struct slice content;
    int64_t write_id;
};

struct write_request {
    struct field_list files;
    bool is_decoded;
    size_t written;
};

static const struct field file_fields[] = {
    PATH_FIELD("path", offsetof(struct file_to_write, path), true),
    {"content", FIELD_TEXT, offsetof(struct file_to_write, base64), true},
    {0},
};

static const struct field write_fields[] = {
    {"files", FIELD_LIST, offsetof(struct write_request, files), true, .min = 1,
     .max = MOST_FILES_PER_WRITE, .item_fields = file_fields,
     .item_size = sizeof(struct file_to_write)},
    {0},
};

/* All of them first, so that a request with one bad file writes none. */
static int decode_files(struct call *call, struct write_request *request, struct error *err)
{
    struct file_to_write *files = request->files.items;
    cJSON *paths = json_add_array(call->event_details, "paths");
    json_add_int(call->event_details, "count", (int64_t)request->files.count);
    for (size_t i = 0; i < request->files.count; i++) {
        int r = decode_base64_field(call, arena_printf(call->arena, "files[%zu].content", i),
                                    files[i].base64, &files[i].content, err);
        if (r < 0 || (r = screen_file(call, files[i].path, files[i].content, err)) < 0)
            return r;
        files[i].write_id = new_write_id();
        if (i < MOST_RECORDED_PATHS)
            cJSON_AddItemToArray(paths, cJSON_CreateString(files[i].path));
    }
    request->is_decoded = true;
    return 0;
}

static int write_file(struct call *call, const struct file_to_write *file, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cleanup_agent_call struct agent_call agent = {0};
    cJSON *json = json_new_object(&arena);
    json_add_text(json, "op", "write");
    json_add_text(json, "path", file->path);
    json_add_int(json, "size", (int64_t)file->content.size);
    json_add_int(json, "write_id", file->write_id);
    return open_file_call(call, &agent, json, &file->content, &(struct agent_reply){0}, err);
}

static int write_files(struct call *call, struct error *err)
{
    struct write_request *request = call->request;
    const struct file_to_write *files = request->files.items;
    int r = request->is_decoded ? 0 : decode_files(call, request, err);
    if (r < 0)
        return r;

    for (; request->written < request->files.count; request->written++) {
        if ((r = write_file(call, &files[request->written], err)) < 0) {
            error_details(err, "{\"files_written\":%zu}", request->written);
            return r;
        }
        call->has_made_progress = true;
    }
    json_add_bool(call->result, "success", true);
    json_add_int(call->result, "files_written", (int64_t)request->written);
    return 0;
}

const struct operation op_file_write = {
    .name = "file.write",
    .run = write_files,
    .fields = write_fields,
    .request_size = sizeof(struct write_request),
    .scope = SCOPE_WRITE,
    .role = ROLE_OPERATOR,
    .audit = "file.write",
    .needs_agent = true,
};

struct write_one_request {
    const char *path;
    const char *content;
    const char *encoding;
    const char *mode;
    struct slice bytes;
    int64_t write_id;
};

static const struct field write_one_fields[] = {
    PATH_FIELD("path", offsetof(struct write_one_request, path), true),
    {"content", FIELD_TEXT, offsetof(struct write_one_request, content), true},
    {"encoding", FIELD_CHOICE, offsetof(struct write_one_request, encoding),
     .choices = (const char *const[]){"utf-8", "utf8", "base64", NULL}},
    {"mode", FIELD_NAME, offsetof(struct write_one_request, mode)},
    {0},
};

static int decode_content(struct call *call, struct write_one_request *request, struct error *err)
{
    if (request->bytes.data)
        return 0;
    request->bytes = slice_of(request->content);
    request->write_id = new_write_id();
    int r = streq(request->encoding, "base64")
                ? decode_base64_field(call, "content", request->content, &request->bytes, err)
                : 0;
    return r ?: screen_file(call, request->path, request->bytes, err);
}

static int write_one(struct call *call, struct error *err)
{
    struct write_one_request *request = call->request;
    cJSON *json = file_request(call, "write", request->path);
    int r = file_refuse_line_end("path", request->path, err)
                ?: file_request_mode(json, request->mode, err);
    if (r < 0 || (r = decode_content(call, request, err)) < 0)
        return r;
    json_add_int(json, "size", (int64_t)request->bytes.size);
    json_add_int(json, "write_id", request->write_id);

    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply = {0};
    r = open_file_call(call, &agent, json, &request->bytes, &reply, err);
    return r ?: file_take_written(call, reply.json, err);
}

const struct operation op_file_write_one = {
    .name = "file.write_one",
    .run = write_one,
    .fields = write_one_fields,
    .request_size = sizeof(struct write_one_request),
    .defaults = &(const struct write_one_request){.encoding = "utf-8"},
    .scope = SCOPE_WRITE,
    .role = ROLE_OPERATOR,
    .audit = "file.write",
    .needs_agent = true,
};

static int receive_content(struct call *call, struct agent_call *agent, struct error *err)
{
    struct encoded_text content = encoded_text_new(call, ENCODE_BASE64);
    int64_t size = 0;
    struct agent_reply reply;
    int r;
    while ((r = agent_call_receive(agent, &reply, err)) == 0 && reply.type != MESSAGE_DATA_END) {
        size += (int64_t)reply.raw.size;
        if (reply.type != MESSAGE_DATA || reply.raw.size == 0 ||
            size > ops_config.max_file_read_bytes)
            return agent_misbehaved("something other than the file", err);
        if ((r = encoded_text_append(&content, reply.raw, err)) < 0)
            return r;
    }
    if (r < 0)
        return r;
    json_add_int(call->result, "size", size);
    json_add_raw(call->result, "content", encoded_text_finish(&content, false));
    return 0;
}

static int read_file(struct call *call, struct error *err)
{
    const struct path_request *request = call->request;
    cJSON *json = file_request(call, "read", request->path);
    json_add_int(json, "max_bytes", ops_config.max_file_read_bytes);

    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply = {0};
    int r = open_file_call(call, &agent, json, NULL, &reply, err);
    if (r < 0 && err->kind == &ERROR_FILE_TOO_LARGE)
        return error_api(err, ERROR_FILE_TOO_LARGE, "%s (MAX_FILE_READ_BYTES)", err->message);
    if (r < 0)
        return r;
    json_add_text(call->result, "path", json_get_text(reply.json, "path", request->path));
    return receive_content(call, &agent, err);
}

const struct operation op_file_read = {
    .name = "file.read",
    .run = read_file,
    .fields = path_request_fields,
    .request_size = sizeof(struct path_request),
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .audit = "file.read",
    .needs_agent = true,
    .is_cancellable = true,
};
