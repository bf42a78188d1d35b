/* What is written to a process: in one message, or in a stream of them. */
#include "common/base64.h"

#include "connect.h"
#include "handlers.h"
#include "process.h"

struct feed {
    struct call call;
    const cJSON *message;          /* the only one, until it has been read */
    struct connect_reader *reader; /* or where they come from */
    struct buffer bytes;
};

static int decode(const cJSON *message, struct buffer *out, struct error *err)
{
    const cJSON *input = json_get(message, "input");
    if (!base64_decode(out, json_get_text(input, "stdin", json_get_text(input, "pty", ""))))
        return error_field(err, "input", "input must be in base64");
    return 0;
}

static int read_from_stream(struct feed *feed, struct error *err)
{
    while (feed->bytes.size == 0) {
        cleanup_arena struct arena arena = {0};
        const cJSON *message;
        int r = connect_receive(feed->reader, &arena, &message, err);
        if (r < 0 || !message)
            return r;
        if (json_get(message, "start"))
            return error_api(err, ERROR_VALIDATION, "a stream of input is for one process");
        if ((r = decode(json_get(message, "data"), &feed->bytes, err)) < 0)
            return r;
    }
    return 0;
}

static int read_body(struct call *call, struct slice *ret, struct error *err)
{
    struct feed *feed = container_of(call, struct feed, call);
    buffer_consume(&feed->bytes, feed->bytes.size);
    int r = feed->reader ? read_from_stream(feed, err)
                         : decode(take_pointer(&feed->message), &feed->bytes, err);
    *ret = buffer_slice(&feed->bytes);
    return r;
}

static int write_to(struct e2b_request *request, const cJSON *selection, struct feed *feed,
                    bool closes, struct error *err)
{
    int r = process_select(request, selection, PROCESS_RUNNING, NULL, err);
    if (r < 0)
        return r;
    cJSON *input = json_new_object(request->arena);
    json_add_bool(input, "close", closes);
    feed->call = (struct call){&op_process_stdin,
                               request->arena,
                               .sandbox_id = request->sandbox_id,
                               .item_id = request->item_id,
                               .input = input,
                               .read_body = read_body,
                               .body_size = -1};
    r = e2b_dispatch(&request->caller, &feed->call, err);
    buffer_clear(&feed->bytes);
    return r;
}

int e2b_send_input(struct e2b_request *request, struct error *err)
{
    const cJSON *message = request->input.object;
    return write_to(request, message, &(struct feed){.message = message}, false, err);
}

int e2b_close_stdin(struct e2b_request *request, struct error *err)
{
    return write_to(request, request->input.object, &(struct feed){0}, true, err);
}

int e2b_stream_input(struct e2b_request *request, struct error *err)
{
    struct connect_reader reader = {request->exchange};
    const cJSON *first;
    int r = connect_receive(&reader, request->arena, &first, err);
    if (r < 0)
        return r;
    if (!json_get(first, "start"))
        return error_api(err, ERROR_VALIDATION, "a stream of input must begin with start");
    if ((r = write_to(request, json_get(first, "start"), &(struct feed){.reader = &reader}, false,
                      err)) < 0)
        return r;
    r = connect_send(request->exchange, request->reply);
    return r < 0 ? error_set(err, r, "acknowledge input") : 0;
}
