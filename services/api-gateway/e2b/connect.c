#include "connect.h"

#include <endian.h>
#include <inttypes.h>
#include <strings.h>

#include "common/base64.h"
#include "common/race.h"
#include "common/text.h"
#include "ops/settings.h"

#include "refusal.h"

/* Each message follows a byte of flags and its size. */
#define PREFIX_SIZE 5
#define FLAG_END 2

/* Fewer than `size` bytes are there afterwards only if the body has ended. */
static int fill(struct connect_reader *reader, size_t size, struct error *err)
{
    struct budgeted_buffer *unread = reader->unread;
    while (unread->bytes.size < size) {
        struct slice piece;
        int r = http_read_piece(reader->exchange, &piece, err);
        if (r < 0 || piece.size == 0)
            return r;
        int64_t uncharged = (int64_t)(unread->bytes.size + piece.size) - unread->charged;
        if (uncharged > 0 && (r = budget_charge(unread, uncharged, err)) < 0)
            return r;
        buffer_append(&unread->bytes, piece.data, piece.size);
    }
    return 0;
}

static int refuse_as_cut(struct error *err)
{
    return error_api(err, ERROR_VALIDATION, "the body ends in the middle of a message");
}

int connect_receive(struct connect_reader *reader, struct arena *arena, const cJSON **ret,
                    struct error *err)
{
    struct http_exchange *exchange = reader->exchange;
    if (!reader->unread)
        reader->unread = budget_new_buffer(&exchange->arena, exchange->budget_holder);
    struct buffer *bytes = &reader->unread->bytes;
    *ret = NULL;
    int r = fill(reader, PREFIX_SIZE, err);
    if (r < 0 || bytes->size == 0)
        return r;
    if (bytes->size < PREFIX_SIZE)
        return refuse_as_cut(err);
    if (bytes->data[0] != 0)
        return error_api(err, ERROR_VALIDATION,
                         "a message must be framed as Connect does it, and not be compressed");

    uint32_t encoded_size;
    memcpy(&encoded_size, bytes->data + 1, sizeof encoded_size);
    size_t size = be32toh(encoded_size);
    if ((int64_t)size > ops_config.max_body_bytes)
        return error_api(err, ERROR_PAYLOAD_TOO_LARGE,
                         "a message may have %" PRId64 " bytes (MAX_BODY_BYTES)",
                         ops_config.max_body_bytes);
    if ((r = fill(reader, PREFIX_SIZE + size, err)) < 0)
        return r;
    if (bytes->size < PREFIX_SIZE + size)
        return refuse_as_cut(err);

    cJSON *message;
    if (json_parse(arena, (struct slice){bytes->data + PREFIX_SIZE, size}, &message, err) < 0)
        return error_api(err, ERROR_VALIDATION, "a message is not valid JSON: %s", err->message);
    if (!cJSON_IsObject(message))
        return error_api(err, ERROR_VALIDATION, "a message must be a JSON object");
    buffer_consume(bytes, PREFIX_SIZE + size);
    *ret = message;
    return 0;
}

static int send_frame(struct http_exchange *exchange, char flags, const cJSON *message)
{
    cleanup_arena struct arena arena = {0};
    struct slice text = json_print(&arena, message);
    if (!exchange->out.is_started) {
        exchange->status = 200;
        http_add_header(exchange, "content-type", "application/connect+json");
        http_add_header(exchange, "x-accel-buffering", "no");
        exchange->is_relaying = true;
        http_start(exchange, -1);
    }
    cleanup_buffer struct buffer frame = {0};
    buffer_append(&frame, &flags, 1);
    buffer_append(&frame, &(uint32_t){htobe32((uint32_t)text.size)}, sizeof(uint32_t));
    buffer_append(&frame, text.data, text.size);
    return http_write(exchange, buffer_slice(&frame)) < 0 ? -ECANCELED : 0;
}

int connect_send(struct http_exchange *exchange, const cJSON *message)
{
    return send_frame(exchange, 0, message);
}

void connect_finish(struct http_exchange *exchange, const struct error *err)
{
    cJSON *end = json_new_object(&exchange->arena);
    if (err)
        json_add_reference(
            end, "error",
            refusal_describe(&exchange->arena, exchange->route, REFUSE_AS_CONNECT, err));
    if (send_frame(exchange, FLAG_END, end) == 0)
        http_finish(exchange);
}

int connect_check_head(struct http_exchange *exchange, struct error *err)
{
    if (!strcasestr(http_header(exchange, "content-type") ?: "", "json"))
        return error_api(
            err, ERROR_VALIDATION,
            "only Connect's JSON codec is served: application/json, or application/connect+json for a stream");

    const char *authorization = http_header(exchange, "authorization") ?: "";
    if (strncasecmp(authorization, "Basic ", strlen("Basic ")) != 0)
        return 0;
    cleanup_buffer struct buffer decoded = {0};
    if (!base64_decode(&decoded, authorization + strlen("Basic ")))
        return error_api(err, ERROR_VALIDATION, "the user in Authorization is not in base64");
    char *user = buffer_text(&decoded);
    return e2b_check_user(strsep(&user, ":"), err);
}

int64_t connect_timeout_ms(const struct http_exchange *exchange)
{
    int64_t timeout_ms = 0;
    if (!text_to_int(http_header(exchange, "connect-timeout-ms") ?: "", &timeout_ms))
        return 0;
    return MIN(MAX(timeout_ms, 0), INT32_MAX * INT64_C(1000));
}

int connect_refuse_as_late(struct error *err)
{
    return error_api(err, ERROR_REQUEST_TIMEOUT, "the timeout has passed");
}

struct timed_run {
    e2b_handler *handler;
    struct e2b_request *request;
    struct race race;
};

static void run_handler(void *argument)
{
    struct timed_run *run = argument;
    struct error err;
    race_end(&run->race, run->handler(run->request, &err), &err);
}

static void await_timeout(void *argument)
{
    struct timed_run *run = argument;
    struct error err;
    if (task_sleep(connect_timeout_ms(run->request->exchange)) == 0)
        race_end(&run->race, connect_refuse_as_late(&err), &err);
}

int connect_run_in_time(e2b_handler *handler, struct e2b_request *request, struct error *err)
{
    if (connect_timeout_ms(request->exchange) == 0)
        return handler(request, err);
    struct timed_run run = {handler, request};
    return race_run(&run.race, (task_function *[]){run_handler, await_timeout, NULL}, &run, err);
}
