/* /files: the bytes of files, in both directions. */
#include <strings.h>

#include "common/text.h"
#include "protocol/errors.h"

#include "../attachment.h"
#include "handlers.h"
#include "multipart.h"

#define FORM_TYPE "multipart/form-data"
#define MOST_PARTS 1000

struct transfer {
    struct call call;
    struct http_exchange *exchange;
    struct source *content;
};

static const char *given_path(const struct e2b_request *request)
{
    const char *path = json_get_text(request->input.object, "path", "");
    return *path ? path : NULL;
}

static int check_user(const struct e2b_request *request, struct error *err)
{
    return e2b_check_user(json_get_text(request->input.object, "username", NULL), err);
}

static struct call call_on_path(struct e2b_request *request, struct arena *arena,
                                const struct operation *operation, const char *path)
{
    cJSON *input = json_new_object(arena);
    json_add_text(input, "path", e2b_path(arena, path));
    return (struct call){operation, arena, .sandbox_id = request->sandbox_id, .input = input};
}

static int open_bytes(struct call *call, const struct bytes_head *head)
{
    attachment_start(container_of(call, struct transfer, call)->exchange, head);
    return 0;
}

static int write_bytes(struct call *call, struct slice bytes)
{
    struct http_exchange *exchange = container_of(call, struct transfer, call)->exchange;
    http_queue(exchange, bytes);
    return http_drain(exchange);
}

int e2b_download(struct e2b_request *request, struct error *err)
{
    static const struct call_stream stream = {.open_bytes = open_bytes, .write_bytes = write_bytes};
    struct transfer transfer = {
        call_on_path(request, request->arena, &op_file_download, given_path(request)),
        request->exchange};
    transfer.call.stream = &stream;
    transfer.call.range = http_header(request->exchange, "range");
    transfer.call.if_range = http_header(request->exchange, "if-range");
    int r = check_user(request, err) ?: e2b_dispatch(&request->caller, &transfer.call, err);
    if (r < 0 && err->kind == &ERROR_RANGE_NOT_SATISFIABLE)
        attachment_refuse_range(request->exchange, err);
    return r;
}

static int read_body(struct call *call, struct slice *ret, struct error *err)
{
    struct source *content = container_of(call, struct transfer, call)->content;
    return content->read(content, ret, err);
}

/* `size` is -1 if it is not known. */
static int write_file(struct e2b_request *request, const char *path, struct source *content,
                      int64_t size, struct error *err)
{
    if (!path || !*path || !utf8_is_valid(slice_of(path)))
        return error_field(err, "path",
                           "a file needs a path in UTF-8, in the query or as its part's filename");
    cleanup_arena struct arena arena = {0};
    struct transfer transfer = {call_on_path(request, &arena, &op_file_upload, path),
                                .content = content};
    transfer.call.read_body = read_body;
    transfer.call.body_size = size;
    int r = e2b_dispatch(&request->caller, &transfer.call, err);
    if (r < 0)
        return r;

    const char *written = json_get_text(transfer.call.result, "path", "/");
    cJSON *entry = json_append_object(request->reply);
    json_add_text(entry, "name", strrchr(written, '/') + 1);
    json_add_text(entry, "path", written);
    json_add_text(entry, "type", "file");
    return 0;
}

static int write_form(struct e2b_request *request, const char *type, struct source *body,
                      struct error *err)
{
    const char *path = given_path(request);
    struct multipart *form = NULL;
    struct form_part part = {0};
    int r = multipart_open(request->arena, type, body, &form, err);
    for (int count = 0; r == 0 && (r = multipart_next(form, &part, err)) == 0 && part.name;
         count++) {
        if (count == MOST_PARTS)
            return error_api(err, ERROR_VALIDATION, "a form may have %d parts; those were written",
                             MOST_PARTS);
        if (!streq(part.name, "file"))
            continue;
        if (path && request->reply->child)
            return error_field(err, "path", "path names one file, but the form has more");
        r = write_file(request, path ?: part.file_name, part.content, -1, err);
    }
    if (r == 0 && !request->reply->child)
        return error_api(err, ERROR_VALIDATION, "the form has no part named file");
    return r;
}

static int refuse_metadata(const struct http_message *in, struct error *err)
{
    for (size_t i = 0; i < in->header_count; i++)
        if (after_prefix(in->headers[i].name, "x-metadata-"))
            return error_api(
                err, ERROR_FEATURE_DISABLED,
                "Emberpod does not support metadata on files: keep it in a file of its own");
    return 0;
}

int e2b_upload(struct e2b_request *request, struct error *err)
{
    struct http_exchange *exchange = request->exchange;
    struct source *body = NULL;
    int r = check_user(request, err) ?: refuse_metadata(&exchange->in, err) ?: source_of_body(exchange, &body, err);
    if (r != 0)
        return r;
    e2b_reply_list(request);
    const char *type = http_header(exchange, "content-type") ?: "";
    if (strncasecmp(type, FORM_TYPE, strlen(FORM_TYPE)) == 0)
        return write_form(request, type, body, err);
    int64_t size = http_header(exchange, "content-encoding") ? -1 : exchange->in.length;
    return write_file(request, given_path(request), body, size, err);
}
