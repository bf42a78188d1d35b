#include "protocol/link.h"

#include "common/socket.h"
#include "protocol/wire.h"

#define WINDOW (512 * KiB)
#define GRANT_BATCH (WINDOW / 4)
/* Charged on top of a message's bytes, so that empty ones cannot pile up without limit. */
#define MESSAGE_COST 64

/* A peer that takes no byte for this long, or lets this many CREDITs and CLOSEs queue, is gone. */
#define PATIENCE_MS 60000
#define MOST_UNREAD_NOTICES 16384

#define BUCKET_COUNT 32

struct link {
    struct wire wire;
    int references; /* link_run(), the channels and the drain task */
    int error;
    deadline_t last_heard;

    struct list buckets[BUCKET_COUNT]; /* channels by id */
    uint32_t latest_id;

    bool is_draining;
    uint64_t drain_count;
    size_t unread_notices;
};

struct received {
    struct list_node node;
    struct message message;
    char bytes[];
};

struct channel {
    struct list_node node;
    struct link *link;
    uint32_t id; /* 0 until the request is sent, so that ids rise on the wire */
    uint32_t epoch;
    int end; /* STREAM_EOF or -ECONNRESET */
    struct task *cancel_on_end;

    int64_t credit;
    struct waiters senders;

    int64_t peer_credit;
    int64_t ungranted; /* consumed, and not yet given back */
    struct list inbox;
    struct received *current;
    struct waiters receivers;
};

void link_derive_pod_key(const char *master_secret, const char *pod_id, uint8_t out[POD_KEY_SIZE])
{
    const struct slice parts[] = {slice_of("pod key:"), slice_of(pod_id)};
    crypto_hmac(slice_of(master_secret), parts, ARRAY_SIZE(parts), out);
}

static void link_release(struct link *link)
{
    if (--link->references > 0)
        return;
    stream_close(link->wire.stream);
    free(link);
}

static int link_open(typeof(wire_connect) *handshake, struct stream *stream,
                     const uint8_t key[POD_KEY_SIZE], deadline_t deadline, struct link **ret,
                     struct error *err)
{
    struct link *link = xzalloc(sizeof *link);
    link->wire.stream = stream;
    link->references = 1;

    int r = handshake(&link->wire, key, deadline, err);
    if (r < 0) {
        link_release(link);
        return r;
    }
    socket_widen(stream_fd(stream), WINDOW);
    link->last_heard = deadline_in(0);
    *ret = link;
    return 0;
}

int link_connect(struct stream *stream, const uint8_t key[POD_KEY_SIZE], deadline_t deadline,
                 struct link **ret, struct error *err)
{
    return link_open(wire_connect, stream, key, deadline, ret, err);
}

int link_accept(struct stream *stream, const uint8_t key[POD_KEY_SIZE], deadline_t deadline,
                struct link **ret, struct error *err)
{
    return link_open(wire_accept, stream, key, deadline, ret, err);
}

void link_abort(struct link *link, int error)
{
    link->error = link->error ?: error;
    stream_abort(link->wire.stream, error);
}

deadline_t link_last_heard(const struct link *link)
{
    return link->last_heard;
}

static int64_t cost_of(const struct message *message)
{
    return MESSAGE_COST + message->json.size + message->raw.size;
}

static void set_id(struct channel *channel, uint32_t id)
{
    channel->id = id;
    list_remove(&channel->node);
    list_append(&channel->link->buckets[id % BUCKET_COUNT], &channel->node);
}

static struct channel *find_channel(struct link *link, uint32_t id)
{
    list_for_each(channel, &link->buckets[id % BUCKET_COUNT], struct channel, node)
        if (channel->id == id)
            return channel;
    return NULL;
}

struct channel *channel_open(struct link *link, uint32_t epoch)
{
    struct channel *channel = xmalloc(sizeof *channel);
    *channel =
        (struct channel){.link = link, .epoch = epoch, .credit = WINDOW, .peer_credit = WINDOW};
    set_id(channel, 0);
    link->references++;
    return channel;
}

uint32_t channel_epoch(const struct channel *channel)
{
    return channel->epoch;
}

static void end_channel(struct channel *channel, int end)
{
    channel->end = channel->end ?: end;
    task_wake_all(&channel->senders);
    task_wake_all(&channel->receivers);
    if (channel->cancel_on_end)
        task_cancel(channel->cancel_on_end);
}

void channel_cancel_on_end(struct channel *channel, struct task *task)
{
    channel->cancel_on_end = task;
    if (task && channel->end)
        task_cancel(task);
}

static int take_message(struct channel *channel, const struct message *message, struct error *err)
{
    if (channel->peer_credit <= 0)
        return error_text(err, -EPROTO, "the peer sent more than its credit");
    channel->peer_credit -= cost_of(message);

    struct slice json = message->json;
    struct slice raw = message->raw;
    struct received *copy = xmalloc(sizeof *copy + json.size + raw.size);
    *copy = (struct received){
        .message = {message->type, {copy->bytes, json.size}, {copy->bytes + json.size, raw.size}},
    };
    memcpy(mempcpy(copy->bytes, json.data, json.size), raw.data, raw.size);
    list_append(&channel->inbox, &copy->node);
    task_wake_all(&channel->receivers);
    return 0;
}

static int take_credit(struct channel *channel, struct slice raw, struct error *err)
{
    if (raw.size != sizeof(uint32_t) || channel->credit + frame_get_u32(raw.data) > WINDOW)
        return error_text(err, -EPROTO, "the peer granted more credit than was spent");
    channel->credit += frame_get_u32(raw.data);
    task_wake_all(&channel->senders);
    return 0;
}

static int take_request(struct link *link, const struct frame *frame,
                        void (*on_channel)(struct channel *), struct error *err)
{
    if (!on_channel || frame->message.type >= MESSAGE_HELLO)
        return error_text(err, -EPROTO, "the peer used a channel that was never opened");

    struct channel *channel = channel_open(link, frame->epoch);
    link->latest_id = frame->channel;
    set_id(channel, frame->channel);
    int r = take_message(channel, &frame->message, err);
    on_channel(channel);
    return r;
}

static int take_frame(struct link *link, const struct frame *frame,
                      void (*on_channel)(struct channel *), struct error *err)
{
    if (frame->channel == 0)
        return error_text(err, -EPROTO, "the peer sent a frame without a channel");
    if (frame->channel > link->latest_id)
        return take_request(link, frame, on_channel, err);

    struct channel *channel = find_channel(link, frame->channel);
    if (!channel)
        return 0; /* It crossed our CLOSE. */
    if (channel->end)
        return error_text(err, -EPROTO, "the peer used a channel that it had closed");
    if (frame->epoch != channel->epoch)
        return error_text(err, -EPROTO, "the peer changed the epoch of a channel");

    if (frame->message.type < MESSAGE_HELLO)
        return take_message(channel, &frame->message, err);
    if (frame->message.type == MESSAGE_CREDIT)
        return take_credit(channel, frame->message.raw, err);
    if (frame->message.type != MESSAGE_CLOSE)
        return error_text(err, -EPROTO, "the peer sent a frame of type %d", frame->message.type);
    end_channel(channel, STREAM_EOF);
    return 0;
}

int link_run(struct link *link, void (*on_channel)(struct channel *), struct error *err)
{
    int r;
    struct frame frame;
    do {
        r = wire_receive(&link->wire, NO_DEADLINE, &frame, err);
        if (r == 0) {
            link->last_heard = deadline_in(0);
            r = take_frame(link, &frame, on_channel, err);
        }
    } while (r == 0);

    if (link->error)
        r = error_set(err, link->error, "the link was given up");
    link_abort(link, r);
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        list_for_each(channel, &link->buckets[i], struct channel, node)
            end_channel(channel, -ECONNRESET);
    link_release(link);
    return r;
}

/* Gives every waiting sender one turn once the socket has room, so that none starves another. */
static void drain(void *argument)
{
    struct link *link = argument;
    int r = stream_drain(link->wire.stream, PATIENCE_MS);
    if (r == -ETIMEDOUT)
        link_abort(link, r);

    link->is_draining = false;
    link->drain_count++;
    link->unread_notices = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        list_for_each(channel, &link->buckets[i], struct channel, node)
            task_wake_all(&channel->senders);
    link_release(link);
}

/* Whether the socket is congested. If so, drain_count will rise when it no longer is. */
static bool watch_congestion(struct link *link)
{
    if (!link->is_draining && stream_is_congested(link->wire.stream)) {
        link->is_draining = true;
        link->references++;
        task_spawn(drain, link);
    }
    return link->is_draining;
}

static int wait_for_turn(struct channel *channel, deadline_t deadline)
{
    struct link *link = channel->link;
    uint64_t drain_count = link->drain_count;
    for (;;) {
        if (channel->end == STREAM_EOF)
            return -EPIPE;
        if (link->error)
            return -ECONNRESET;
        if (channel->credit <= 0)
            drain_count = UINT64_MAX;
        else if (link->drain_count > drain_count || !watch_congestion(link))
            return 0;
        else
            drain_count = link->drain_count;

        int r = task_wait(&channel->senders, deadline);
        if (r < 0)
            return r;
    }
}

int channel_send(struct channel *channel, const struct message *message, deadline_t deadline)
{
    struct link *link = channel->link;
    struct frame_limits limits = link->wire.sending_limits;
    assert(message->type < MESSAGE_HELLO);
    if (message->json.size > limits.json || message->raw.size > limits.raw)
        return -EMSGSIZE;

    int r = wait_for_turn(channel, deadline);
    if (r < 0)
        return r;
    if (channel->id == 0) {
        if (link->latest_id == UINT32_MAX) {
            link_abort(link, -EOVERFLOW);
            return -ECONNRESET;
        }
        set_id(channel, ++link->latest_id);
    }
    channel->credit -= cost_of(message);
    wire_send(&link->wire, channel->id, channel->epoch, message);
    return 0;
}

/* CREDIT and CLOSE never wait for the socket. */
static void send_notice(struct channel *channel, enum message_type type, struct slice raw)
{
    struct link *link = channel->link;
    if (channel->end || channel->id == 0)
        return;
    if (watch_congestion(link) && ++link->unread_notices > MOST_UNREAD_NOTICES)
        link_abort(link, -ENOBUFS);
    wire_send(&link->wire, channel->id, channel->epoch, &(struct message){type, .raw = raw});
}

static void give_back(struct channel *channel, int64_t cost)
{
    channel->ungranted += cost;
    if (channel->ungranted < GRANT_BATCH)
        return;
    char amount[sizeof(uint32_t)];
    frame_put_u32(amount, channel->ungranted);
    channel->peer_credit += channel->ungranted;
    channel->ungranted = 0;
    send_notice(channel, MESSAGE_CREDIT, (struct slice){amount, sizeof amount});
}

int channel_receive(struct channel *channel, deadline_t deadline, struct message *ret)
{
    free(take_pointer(&channel->current));
    while (!channel->inbox.first) {
        int r = channel->end ?: task_wait(&channel->receivers, deadline);
        if (r < 0)
            return r;
    }
    channel->current = list_pop(&channel->inbox, struct received, node);
    *ret = channel->current->message;
    give_back(channel, cost_of(ret));
    return 0;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    assert(!channel->senders.tasks.first && !channel->receivers.tasks.first);
    send_notice(channel, MESSAGE_CLOSE, (struct slice){0});

    free(channel->current);
    list_for_each(received, &channel->inbox, struct received, node)
        free(received);
    list_remove(&channel->node);
    link_release(channel->link);
    free(channel);
}
