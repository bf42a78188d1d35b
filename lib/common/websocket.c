/* wslay reads and writes the frames. Its layer for whole messages could not draw on the budget. */
#include "common/websocket.h"

#include <inttypes.h>
#include <wslay/wslay.h>

#include "common/text.h"

#define LARGEST_CONTROL_FRAME 125
/* A larger message goes in fragments, so that it is never copied whole and pongs can pass it. */
#define LARGEST_FRAGMENT (256 * KiB)
#define PINGS_TO_GIVE_UP 3
#define MOST_BACKED_UP_PONGS 1000
/* The slowest that a message may arrive, on average: 8 kB/s. */
#define LEAST_BYTES_PER_MS 8

struct websocket {
    struct stream *stream;
    struct websocket_options options;
    wslay_frame_context_ptr frames;
    bool is_closed;

    uint64_t frame_left; /* of the payload that is arriving */
    struct buffer control;
    deadline_t heard_at;
    deadline_t pinged_at;
    int backed_up_pongs;

    struct list senders;
};

struct sender {
    struct list_node node;
    struct waiters turn;
};

struct arrival {
    struct budgeted_buffer *message;
    deadline_t started_at; /* 0: no frame of it has come */
    bool is_whole;
};

static ssize_t give_bytes(const uint8_t *data, size_t size, int flags, void *context)
{
    stream_write(((struct websocket *)context)->stream, data, size);
    return (ssize_t)size;
}

static ssize_t take_bytes(uint8_t *to, size_t room, int flags, void *context)
{
    struct websocket *socket = context;
    struct slice bytes = stream_peek(socket->stream);
    size_t size = MIN(room, bytes.size);
    if (size == 0)
        return -1;
    memcpy(to, bytes.data, size);
    stream_consume(socket->stream, size);
    socket->heard_at = deadline_in(0);
    return (ssize_t)size;
}

struct websocket *websocket_new(struct stream *stream, const struct websocket_options *options)
{
    static const struct wslay_frame_callbacks callbacks = {give_bytes, take_bytes};
    struct websocket *socket = xmalloc(sizeof *socket);
    *socket = (struct websocket){stream, *options, .heard_at = deadline_in(0)};
    if (wslay_frame_context_init(&socket->frames, &callbacks, socket) != 0)
        abort();
    return socket;
}

void websocket_free(struct websocket *socket)
{
    wslay_frame_context_free(socket->frames);
    buffer_clear(&socket->control);
    free(socket);
}

/* All or the next piece of a frame's payload. The first piece also sends its header. */
static void write_piece(struct websocket *socket, struct wslay_frame_iocb frame, struct slice piece)
{
    frame.data = (const uint8_t *)piece.data;
    frame.data_length = piece.size;
    if (wslay_frame_send(socket->frames, &frame) != (ssize_t)piece.size)
        abort();
}

static void write_control(struct websocket *socket, uint8_t opcode, struct slice payload)
{
    struct wslay_frame_iocb frame = {.fin = 1, .opcode = opcode, .payload_length = payload.size};
    if (!socket->is_closed)
        write_piece(socket, frame, payload);
    socket->is_closed |= opcode == WSLAY_CONNECTION_CLOSE;
}

void websocket_close(struct websocket *socket, enum websocket_close_code code, const char *reason)
{
    struct slice text = {reason, strnlen(reason, LARGEST_CONTROL_FRAME - 2)};
    cleanup_buffer struct buffer payload = {0};
    buffer_append(&payload, (uint8_t[]){code >> 8, code & 0xFF}, 2);
    buffer_append(&payload, text.data, text.size - utf8_unfinished_tail(text));
    write_control(socket, WSLAY_CONNECTION_CLOSE, buffer_slice(&payload));
}

static int refuse(struct websocket *socket, enum websocket_close_code code, const char *reason)
{
    websocket_close(socket, code, reason);
    return -EPROTO;
}

/* For a peer that is gone or reads nothing, and so would not see a close frame. */
static int give_up(struct websocket *socket, int r)
{
    socket->is_closed = true;
    stream_abort(socket->stream, r);
    return r;
}

static int await_room(struct websocket *socket)
{
    if (socket->is_closed)
        return -EPIPE;
    bool was_behind = stream_is_congested(socket->stream);
    int r = stream_drain(socket->stream, socket->options.stall_ms);
    if (r < 0)
        return r == -ECANCELED ? r : give_up(socket, r);
    /* A slow reader is alive, though our ping may be far down its queue. */
    if (was_behind)
        socket->heard_at = deadline_in(0);
    return socket->is_closed ? -EPIPE : 0;
}

/* Writes `frame.payload_length` bytes of the parts, from `offset` on. */
static void write_fragment(struct websocket *socket, struct wslay_frame_iocb frame,
                           const struct slice *parts, size_t offset)
{
    if (frame.payload_length == 0)
        write_piece(socket, frame, slice_of(""));
    for (size_t left = frame.payload_length; left > 0; parts++) {
        size_t skipped = MIN(offset, parts->size);
        size_t size = MIN(parts->size - skipped, left);
        if (size)
            write_piece(socket, frame, (struct slice){parts->data + skipped, size});
        offset -= skipped;
        left -= size;
    }
}

static int write_message(struct websocket *socket, const struct slice *parts, size_t count)
{
    TASK_SHIELD();
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;

    struct wslay_frame_iocb frame = {.opcode = socket->options.is_binary ? WSLAY_BINARY_FRAME
                                                                         : WSLAY_TEXT_FRAME};
    for (size_t offset = 0;; offset += LARGEST_FRAGMENT) {
        frame.payload_length = MIN(size - offset, LARGEST_FRAGMENT);
        frame.fin = offset + frame.payload_length == size;
        write_fragment(socket, frame, parts, offset);
        int r = frame.fin ? 0 : await_room(socket);
        if (r < 0 || frame.fin)
            return r;
        frame.opcode = WSLAY_CONTINUATION_FRAME;
    }
}

int websocket_send(struct websocket *socket, const struct slice *parts, size_t count)
{
    struct sender self = {0};
    list_append(&socket->senders, &self.node);
    int r = task_is_cancelled() ? -ECANCELED : 0;
    while (r == 0 && socket->senders.first != &self.node)
        r = task_wait(&self.turn, NO_DEADLINE);
    r = r ?: await_room(socket) ?: write_message(socket, parts, count);

    list_remove(&self.node);
    struct sender *next = list_first(&socket->senders, struct sender, node);
    if (next)
        task_wake_one(&next->turn);
    return r;
}

bool websocket_is_behind(const struct websocket *socket)
{
    return socket->senders.first || stream_is_congested(socket->stream);
}

static bool is_valid_close(struct slice payload)
{
    if (payload.size < 2)
        return payload.size == 0;
    int code = (uint8_t)payload.data[0] << 8 | (uint8_t)payload.data[1];
    bool may_be_sent = (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
                       (code >= 3000 && code <= 4999);
    return may_be_sent && utf8_is_valid((struct slice){payload.data + 2, payload.size - 2});
}

static int answer_control(struct websocket *socket, uint8_t opcode, struct slice payload)
{
    if (opcode == WSLAY_PONG)
        return 0;
    if (opcode == WSLAY_PING) {
        /* Receiving goes on while the peer is behind, unless it does little but ping. */
        write_control(socket, WSLAY_PONG, payload);
        socket->backed_up_pongs =
            stream_is_congested(socket->stream) ? socket->backed_up_pongs + 1 : 0;
        return socket->backed_up_pongs > MOST_BACKED_UP_PONGS ? await_room(socket) : 0;
    }
    if (!is_valid_close(payload))
        return refuse(socket, WEBSOCKET_PROTOCOL_ERROR, "a close frame has a bad code or reason");
    write_control(socket, WSLAY_CONNECTION_CLOSE, payload);
    return -EPIPE;
}

static int check_header(struct websocket *socket, const struct wslay_frame_iocb *frame,
                        const struct arrival *arrival)
{
    const struct websocket_options *options = &socket->options;
    if (!frame->mask)
        return refuse(socket, WEBSOCKET_PROTOCOL_ERROR, "a client's frames must be masked");
    if (frame->rsv || (frame->opcode & 7) > 2)
        return refuse(socket, WEBSOCKET_PROTOCOL_ERROR, "a frame has a reserved bit or opcode");
    if (wslay_is_ctrl_frame(frame->opcode))
        return 0;

    bool continues = frame->opcode == WSLAY_CONTINUATION_FRAME;
    if (continues != (arrival->started_at != 0))
        return refuse(socket, WEBSOCKET_PROTOCOL_ERROR, "a message's fragments are out of order");
    if (!continues && (frame->opcode == WSLAY_BINARY_FRAME) != options->is_binary)
        return refuse(socket, WEBSOCKET_WRONG_KIND,
                      options->is_binary ? "send binary messages, not text"
                                         : "send text messages, not binary ones");
    if (frame->payload_length <= options->message_bytes - arrival->message->bytes.size)
        return 0;
    cleanup_free char *reason = xasprintf("a message is over the limit of %" PRId64 " bytes (%s)",
                                          options->message_bytes, options->message_bytes_setting);
    return refuse(socket, WEBSOCKET_TOO_LARGE, reason);
}

static int take_data(struct websocket *socket, const struct wslay_frame_iocb *frame,
                     struct arrival *arrival)
{
    struct buffer *bytes = &arrival->message->bytes;
    struct error err;
    if (budget_charge(arrival->message, frame->data_length, &err) < 0)
        return refuse(socket, WEBSOCKET_TRY_LATER, err.message);
    buffer_append(bytes, frame->data, frame->data_length);

    arrival->started_at = arrival->started_at ?: socket->heard_at;
    arrival->is_whole = frame->fin && socket->frame_left == 0;
    return 0;
}

static int take_piece(struct websocket *socket, const struct wslay_frame_iocb *frame,
                      struct arrival *arrival)
{
    bool is_first = socket->frame_left == 0;
    int r = is_first ? check_header(socket, frame, arrival) : 0;
    if (r < 0)
        return r;
    socket->frame_left =
        (is_first ? frame->payload_length : socket->frame_left) - frame->data_length;
    if (!wslay_is_ctrl_frame(frame->opcode))
        return take_data(socket, frame, arrival);

    if (is_first)
        buffer_clear(&socket->control);
    buffer_append(&socket->control, frame->data, frame->data_length);
    return socket->frame_left
               ? 0
               : answer_control(socket, frame->opcode, buffer_slice(&socket->control));
}

/* Returns when there may be more to read. */
static int await_bytes(struct websocket *socket, const struct arrival *arrival)
{
    const struct websocket_options *options = &socket->options;
    int64_t patience_ms = PINGS_TO_GIVE_UP * options->ping_ms;
    deadline_t ping_at = MAX(socket->heard_at, socket->pinged_at) + options->ping_ms;
    int r = stream_need(socket->stream, 1, ping_at);
    if (r < 0 && r != -ETIMEDOUT && r != -ECANCELED)
        return give_up(socket, r);
    if (r == -ECANCELED || socket->is_closed)
        return socket->is_closed ? -EPIPE : r;

    /* An unfinished message holds a part of the budget. */
    int64_t earned_ms = (int64_t)arrival->message->bytes.size / LEAST_BYTES_PER_MS;
    if (arrival->started_at && deadline_passed(arrival->started_at + options->stall_ms + earned_ms))
        return refuse(socket, WEBSOCKET_POLICY, "a message arrived too slowly");
    if (stream_peek(socket->stream).size)
        return 0;
    if (socket->pinged_at > socket->heard_at && deadline_passed(socket->heard_at + patience_ms))
        return give_up(socket, -ETIMEDOUT);
    write_control(socket, WSLAY_PING, slice_of(""));
    socket->pinged_at = deadline_in(0);
    return 0;
}

struct text_check {
    struct slice text;
    bool is_valid;
};

static void check_text(void *argument)
{
    struct text_check *check = argument;
    check->is_valid = utf8_is_valid(check->text);
}

int websocket_receive(struct websocket *socket, struct budgeted_buffer *message)
{
    struct arrival arrival = {message};
    int r = socket->is_closed ? -EPIPE : 0;
    while (r == 0 && !arrival.is_whole) {
        struct wslay_frame_iocb frame;
        ssize_t size = wslay_frame_recv(socket->frames, &frame);
        if (size >= 0)
            r = take_piece(socket, &frame, &arrival);
        else if (size == WSLAY_ERR_WANT_READ)
            r = await_bytes(socket, &arrival);
        else
            r = refuse(socket, WEBSOCKET_PROTOCOL_ERROR, "a frame is malformed");
    }
    if (r < 0 || socket->options.is_binary)
        return r;

    struct text_check check = {buffer_slice(&message->bytes)};
    task_offload_if(check.text.size > TASK_LARGE_BYTES, check_text, &check);
    return check.is_valid ? 0 : refuse(socket, WEBSOCKET_NOT_UTF8, "a text message is not UTF-8");
}
