#include "common/stream.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>
#include <uv.h>

#define READ_SIZE (160 * KiB)
#define READ_AHEAD (128 * KiB)
#define CONGESTED_SIZE (256 * KiB)
/* From this size on, copying bytes to a buffer costs more than a system call of their own. */
#define BULK_SIZE (32 * KiB)
/* How much a filter encodes in one turn of the loop. */
#define ENCODE_SIZE (64 * KiB)

struct stream {
    uv_poll_t poll;
    int fd;
    int events; /* what the poll watches */
    struct stream_filter *filter;
    struct stream_traffic traffic;
    char peer[INET6_ADDRSTRLEN];

    struct buffer input;
    size_t needed;
    bool is_input_bulk; /* the last read was large, so the next probably is */
    int input_error;
    struct waiters readers;
    struct task *cancel_on_end;

    struct buffer output;
    bool is_output_blocked;
    int output_error;
    struct waiters writers;
    struct deferred send;
};

static void on_poll(uv_poll_t *poll, int status, int events);

static void update_poll(struct stream *stream)
{
    bool wants_input =
        !stream->input_error && stream->input.size < MAX(stream->needed, (size_t)READ_AHEAD);
    int events = (wants_input ? UV_READABLE : 0) | (stream->is_output_blocked ? UV_WRITABLE : 0);
    /* No read will find the end while the input is left waiting. */
    if (!wants_input && !stream->input_error && stream->cancel_on_end)
        events |= UV_DISCONNECT;
    if (events == stream->events)
        return;
    stream->events = events;
    uv_poll_start(&stream->poll, events, on_poll);
}

static void end_input(struct stream *stream, int error)
{
    stream->input_error = stream->input_error ?: error;
    task_wake_all(&stream->readers);
    if (stream->cancel_on_end)
        task_cancel(stream->cancel_on_end);
}

static void end_output(struct stream *stream, int error)
{
    stream->output_error = stream->output_error ?: error;
    stream->is_output_blocked = false;
    buffer_clear(&stream->output);
    task_wake_all(&stream->writers);
}

static void decode(struct stream *stream, struct slice bytes)
{
    int r = stream->filter->decode(stream->filter, bytes, &stream->input);
    if (r < 0)
        end_input(stream, r);
    if (r < 0 && r != STREAM_EOF)
        end_output(stream, r);
}

static void receive(struct stream *stream)
{
    /* Shared, so that an idle connection holds no buffer. */
    static char scratch[READ_SIZE];

    /* Whatever is read past the end of a large frame has to be moved down afterwards. */
    size_t room = stream->needed > BULK_SIZE && stream->needed > stream->input.size
                      ? MIN(stream->needed - stream->input.size + KiB, READ_SIZE)
                      : READ_SIZE;
    char *into = stream->is_input_bulk ? buffer_reserve(&stream->input, room) : scratch;
    ssize_t size = read(stream->fd, into, room);
    stream->is_input_bulk = size >= BULK_SIZE && !stream->filter;
    if (size > 0) {
        stream->traffic.read += size;
        if (stream->filter)
            decode(stream, (struct slice){scratch, size});
        else if (into == scratch)
            buffer_append(&stream->input, scratch, size);
        else
            stream->input.size += size;
        if (stream->input.size >= stream->needed)
            task_wake_all(&stream->readers);
    } else if (size == 0) {
        end_input(stream, STREAM_EOF);
    } else if (errno != EAGAIN && errno != EINTR) {
        end_input(stream, -errno);
    }
}

static size_t queued_size(const struct stream *stream)
{
    return stream->output.size +
           (stream->filter && !stream->output_error ? stream->filter->encoded.size : 0);
}

static void transmit_filtered(struct stream *stream)
{
    struct stream_filter *filter = stream->filter;
    struct buffer *encoded = &filter->encoded;
    if (queued_size(stream) == 0)
        return;
    int r = 0;
    if (encoded->size == 0) {
        struct slice piece = {stream->output.data, MIN(stream->output.size, (size_t)ENCODE_SIZE)};
        r = filter->encode(filter, piece, encoded);
        buffer_consume(&stream->output, piece.size);
        buffer_trim(&stream->output);
    }
    ssize_t size = r < 0 ? 0 : write(stream->fd, encoded->data, encoded->size);
    if (r < 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        end_output(stream, r ?: -errno);
        return;
    }
    buffer_consume(encoded, MAX(size, 0));
    stream->traffic.written += MAX(size, 0);
    if (size > 0)
        task_wake_all(&stream->writers);
    stream->is_output_blocked = queued_size(stream) > 0;
    if (stream->is_output_blocked)
        return;
    buffer_trim(encoded);
    if (filter->has_ended)
        shutdown(stream->fd, SHUT_WR);
}

/* Tells the peer that it has had everything, if that is so. */
static void end_filter(struct stream *stream)
{
    struct stream_filter *filter = stream->filter;
    if (!filter || filter->has_ended || stream->output_error || queued_size(stream) > 0)
        return;
    filter->has_ended = true;
    filter->encode_end(filter, &filter->encoded);
    transmit_filtered(stream);
}

/* Queues what lies past the first `sent` bytes, and gives how many of those lay past its end. */
static size_t queue_rest(struct buffer *output, struct slice bytes, size_t sent)
{
    if (sent >= bytes.size)
        return sent - bytes.size;
    buffer_append(output, bytes.data + sent, bytes.size - sent);
    return 0;
}

/* Sends what is queued, `more` and `tail`, as far as the socket takes them, and queues the rest. */
static void transmit_with(struct stream *stream, struct slice more, struct slice tail)
{
    struct buffer *output = &stream->output;
    if (stream->filter) {
        buffer_append(output, more.data, more.size);
        buffer_append(output, tail.data, tail.size);
        transmit_filtered(stream);
        return;
    }
    if (output->size + more.size + tail.size == 0)
        return;
    const struct iovec parts[] = {
        {output->data, output->size},
        {(char *)more.data, more.size},
        {(char *)tail.data, tail.size},
    };
    ssize_t size = writev(stream->fd, parts, ARRAY_SIZE(parts));
    if (size < 0 && errno != EAGAIN && errno != EINTR) {
        end_output(stream, -errno);
        return;
    }
    size_t sent = MAX(size, 0);
    stream->traffic.written += (int64_t)sent;
    size_t sent_of_queue = MIN(sent, output->size);
    buffer_consume(output, sent_of_queue);
    queue_rest(output, tail, queue_rest(output, more, sent - sent_of_queue));
    buffer_trim(output);
    if (size > 0)
        task_wake_all(&stream->writers);
    stream->is_output_blocked = output->size > 0;
}

static void transmit(struct stream *stream)
{
    transmit_with(stream, (struct slice){0}, (struct slice){0});
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct stream *stream = container_of(poll, struct stream, poll);
    /* libuv reports POLLERR with no events and stops watching. The calls give the real error. */
    if (status < 0) {
        events = stream->events;
        stream->events = 0;
    }
    if ((events & UV_DISCONNECT) && stream->cancel_on_end)
        task_cancel(take_pointer(&stream->cancel_on_end));
    if (events & UV_READABLE)
        receive(stream);
    if (events & UV_WRITABLE)
        transmit(stream);
    update_poll(stream);
}

void stream_push(struct stream *stream)
{
    list_remove(&stream->send.node);
    transmit(stream);
    update_poll(stream);
}

static void send_queued(struct deferred *deferred)
{
    stream_push(container_of(deferred, struct stream, send));
}

struct stream *stream_open(int fd)
{
    struct stream *stream = xzalloc(sizeof *stream);
    stream->fd = fd;
    stream->send.run = send_queued;
    if (uv_poll_init(uv_default_loop(), &stream->poll, fd) < 0)
        abort();
    update_poll(stream);
    return stream;
}

static void on_closed(uv_handle_t *poll)
{
    free(container_of((uv_poll_t *)poll, struct stream, poll));
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    assert(!stream->readers.tasks.first && !stream->writers.tasks.first);
    list_remove(&stream->send.node);
    if (stream->filter) {
        end_filter(stream);
        buffer_clear(&stream->filter->encoded);
        stream->filter->free(stream->filter);
    }
    buffer_clear(&stream->input);
    buffer_clear(&stream->output);
    uv_close((uv_handle_t *)&stream->poll, on_closed);
    close(stream->fd);
}

void stream_abort(struct stream *stream, int error)
{
    end_filter(stream);
    buffer_consume(&stream->input, stream->input.size);
    end_input(stream, error);
    end_output(stream, error);
    update_poll(stream);
    shutdown(stream->fd, SHUT_RDWR);
}

void stream_set_filter(struct stream *stream, struct stream_filter *filter)
{
    cleanup_buffer struct buffer unread = stream->input;
    filter->encoded = stream->output;
    stream->input = stream->output = (struct buffer){0};
    stream->is_input_bulk = false;
    stream->filter = filter;
    decode(stream, buffer_slice(&unread));
    update_poll(stream);
}

bool stream_is_filtered(const struct stream *stream)
{
    return stream->filter;
}

int stream_fd(const struct stream *stream)
{
    return stream->fd;
}

struct stream_traffic stream_traffic(const struct stream *stream)
{
    return stream->traffic;
}

void stream_learn_peer(struct stream *stream)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {0};
    if (getpeername(stream->fd, &peer.any, &(socklen_t){sizeof peer}) < 0)
        return;
    const struct in6_addr *v6 = &peer.v6.sin6_addr;
    if (peer.any.sa_family == AF_INET)
        inet_ntop(AF_INET, &peer.v4.sin_addr, stream->peer, sizeof stream->peer);
    else if (peer.any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(v6))
        inet_ntop(AF_INET, &v6->s6_addr[12], stream->peer, sizeof stream->peer);
    else if (peer.any.sa_family == AF_INET6)
        inet_ntop(AF_INET6, v6, stream->peer, sizeof stream->peer);
}

const char *stream_peer(const struct stream *stream)
{
    return stream->peer;
}

struct slice stream_peek(const struct stream *stream)
{
    return buffer_slice(&stream->input);
}

void stream_consume(struct stream *stream, size_t size)
{
    buffer_consume(&stream->input, size);
    update_poll(stream);
}

int stream_need(struct stream *stream, size_t size, deadline_t deadline)
{
    int r = 0;
    stream->needed = size;
    while (r == 0 && stream->input.size < size) {
        buffer_trim(&stream->input);
        update_poll(stream);
        r = stream->input_error ?: task_wait(&stream->readers, deadline);
    }
    stream->needed = 0;
    return r;
}

bool stream_has_ended(const struct stream *stream)
{
    return stream->input_error || stream->output_error;
}

void stream_cancel_on_end(struct stream *stream, struct task *task)
{
    stream->cancel_on_end = task;
    if (task && stream->input_error)
        task_cancel(task);
}

void stream_write_with_tail(struct stream *stream, struct slice bytes, struct slice tail)
{
    if (stream->output_error)
        return;
    if (bytes.size >= BULK_SIZE && !stream->is_output_blocked) {
        transmit_with(stream, bytes, tail);
        update_poll(stream);
        return;
    }
    buffer_append(&stream->output, bytes.data, bytes.size);
    buffer_append(&stream->output, tail.data, tail.size);
    if (!stream->is_output_blocked)
        task_defer(&stream->send);
}

void stream_write(struct stream *stream, const void *data, size_t size)
{
    stream_write_with_tail(stream, (struct slice){data, size}, (struct slice){0});
}

bool stream_is_congested(const struct stream *stream)
{
    return queued_size(stream) > CONGESTED_SIZE;
}

static int wait_for_output(struct stream *stream, size_t most_queued, int64_t patience_ms)
{
    int r = 0;
    while (r == 0 && queued_size(stream) > most_queued)
        r = task_wait(&stream->writers, deadline_in(patience_ms));
    return r ?: stream->output_error;
}

int stream_drain(struct stream *stream, int64_t patience_ms)
{
    return wait_for_output(stream, CONGESTED_SIZE, patience_ms);
}

int stream_flush(struct stream *stream, int64_t patience_ms)
{
    return wait_for_output(stream, 0, patience_ms);
}

void stream_shutdown(struct stream *stream)
{
    end_filter(stream);
    update_poll(stream);
    if (!stream->filter || !stream->filter->has_ended)
        shutdown(stream->fd, SHUT_WR);
}

void stream_linger(struct stream *stream, int64_t patience_ms, int64_t linger_ms)
{
    stream_push(stream);
    if (stream_flush(stream, patience_ms) < 0)
        return;
    stream_shutdown(stream);
    deadline_t deadline = deadline_in(linger_ms);
    while (!deadline_passed(deadline) && stream_need(stream, 1, deadline) == 0)
        stream_consume(stream, stream_peek(stream).size);
}
