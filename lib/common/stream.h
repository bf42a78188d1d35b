/*
 * A byte stream over a socket or pipe, with back-pressure and half-close.
 *
 * It reads ahead a little, which also notices a peer that leaves. Writes are queued and go out
 * together when no task is left to run. One task may read while any number write.
 * The process must ignore SIGPIPE.
 */
#pragma once

#include "common/buffer.h"
#include "common/task.h"

struct stream;

/* The peer closed its side, and everything it sent has been read. */
#define STREAM_EOF (-ENODATA)

/* Takes over `fd` and makes it non-blocking. */
struct stream *stream_open(int fd);
/* Drops what is still queued. No task may be waiting on it. Accepts NULL. */
void stream_close(struct stream *stream);
/* Fails every wait on the stream, now and later, with `error`, and hangs up on the peer. */
void stream_abort(struct stream *stream, int error);
int stream_fd(const struct stream *stream);
/* Asks the kernel for the peer's IP address, once. Until then, and if it has none, that is "". */
void stream_learn_peer(struct stream *stream);
const char *stream_peer(const struct stream *stream);

/* How many bytes have crossed the descriptor, beneath any filter. */
struct stream_traffic {
    int64_t read;
    int64_t written;
};
struct stream_traffic stream_traffic(const struct stream *stream);

/* What has arrived and is not consumed. Valid until the task suspends. */
struct slice stream_peek(const struct stream *stream);
void stream_consume(struct stream *stream, size_t size);
/* Suspends until `size` bytes can be peeked. Fails with STREAM_EOF if they never will. */
MUST_CHECK int stream_need(struct stream *stream, size_t size, deadline_t deadline);
/* Whether the peer has closed its side or the stream has failed. */
bool stream_has_ended(const struct stream *stream);
/* Cancels `task` when that happens. NULL withdraws it. */
void stream_cancel_on_end(struct stream *stream, struct task *task);

/* Queues bytes. Never suspends or fails: follow it with stream_drain() to bound the queue. */
void stream_write(struct stream *stream, const void *data, size_t size);
/* Two writes that leave together, so that a peer that needs both is woken once. */
void stream_write_with_tail(struct stream *stream, struct slice bytes, struct slice tail);
/* Sends what is queued without waiting for other tasks to add to it. Never suspends. */
void stream_push(struct stream *stream);
/* Whether so much is queued that stream_drain() would wait. */
bool stream_is_congested(const struct stream *stream);
/* Both suspend, until little is queued or until nothing is. They fail with -ETIMEDOUT when the
 * peer takes no byte for `patience_ms`. */
MUST_CHECK int stream_drain(struct stream *stream, int64_t patience_ms);
MUST_CHECK int stream_flush(struct stream *stream, int64_t patience_ms);
/* Closes our side of a socket. Flush first. */
void stream_shutdown(struct stream *stream);
/*
 * Flushes, closes our side, and drops input until the peer closes its own or `linger_ms` have
 * passed. Closing with input unread would send a reset, which can destroy our last bytes. Suspends.
 */
void stream_linger(struct stream *stream, int64_t patience_ms, int64_t linger_ms);

/* Stands between a stream and its socket, as TLS does. Each call appends to `out`. */
struct stream_filter {
    /* Takes all of `bytes`. Gives STREAM_EOF at the peer's orderly end. */
    int (*decode)(struct stream_filter *filter, struct slice bytes, struct buffer *out);
    int (*encode)(struct stream_filter *filter, struct slice bytes, struct buffer *out);
    void (*encode_end)(struct stream_filter *filter, struct buffer *out);
    void (*free)(struct stream_filter *filter);

    /* The stream's own. */
    struct buffer encoded;
    bool has_ended;
};

/* Takes over `filter`. It applies to input that is not yet consumed, and to later writes. */
void stream_set_filter(struct stream *stream, struct stream_filter *filter);
bool stream_is_filtered(const struct stream *stream);

static inline void stream_close_pointer(struct stream **stream)
{
    stream_close(*stream);
}
#define cleanup_stream CLEANUP(stream_close_pointer)
