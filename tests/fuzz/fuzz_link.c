/*
 * Agent frames, to an agent and from one. The input is frames with blank signatures. It is sent as
 * it is, by a stranger, and then signed, by a peer that holds the key.
 */
#include "fuzz.h"

#include <sys/socket.h>

#include "protocol/wire.h"

#define CALLS 3
#define EPOCH 1

static const uint8_t key[POD_KEY_SIZE] = {1};
static struct task_group calls;
static size_t received_bytes;

static void drain_call(void *channel)
{
    struct message message;
    while (channel_receive(channel, NO_DEADLINE, &message) == 0) {
        assert(message.type < MESSAGE_HELLO);
        received_bytes += message.json.size + message.raw.size;
        /* An answer spends credit, which the peer may then grant. */
        if (message.type == MESSAGE_ERROR || channel_send(channel, &message, NO_DEADLINE) < 0)
            break;
    }
    channel_close(channel);
}

static void on_channel(struct channel *channel)
{
    task_group_spawn(&calls, drain_call, channel);
}

/* Gives whether the handshake held. */
static bool run_link(struct stream *stream, bool is_agent)
{
    struct link *link;
    struct error err;
    if ((is_agent ? link_accept : link_connect)(stream, key, NO_DEADLINE, &link, &err) < 0)
        return false;
    for (int i = 0; !is_agent && i < CALLS; i++) {
        struct channel *channel = channel_open(link, EPOCH);
        assert(channel_send(channel, &(struct message){MESSAGE_EXEC}, NO_DEADLINE) == 0);
        on_channel(channel);
    }
    assert(link_run(link, is_agent ? on_channel : NULL, &err) < 0);
    task_group_join(&calls);
    return true;
}

struct key_holder {
    struct wire wire;
    struct slice frames;
    bool is_agent;
};

static void send_signed(void *argument)
{
    struct key_holder *holder = argument;
    struct wire *wire = &holder->wire;
    assert((holder->is_agent ? wire_accept : wire_connect)(wire, key, NO_DEADLINE,
                                                           &(struct error){0}) == 0);
    struct slice rest = holder->frames;
    struct frame frame;
    size_t size;
    while (frame_parse(rest, wire->sending_limits, &frame, &size) == 0) {
        uint8_t head[FRAME_HEAD_SIZE];
        frame_seal(&frame, &wire->sending, head, (uint8_t[SHA256_SIZE]){0});
        assert(size <= rest.size && memcmp(head, rest.data, sizeof head) == 0);

        wire->version = frame.version;
        wire_send(wire, frame.channel, frame.epoch, &frame.message);
        rest = (struct slice){rest.data + size, rest.size - size};
        /* Some frames arrive together, and some after the calls have had their turn. */
        if (frame.message.raw.size % 2 == 0)
            task_sleep(0);
    }
    stream_write(wire->stream, rest.data, rest.size);
    stream_push(wire->stream);
    stream_shutdown(wire->stream);
}

static void meet_key_holder(struct slice input, bool is_agent)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        abort();
    struct key_holder holder = {{stream_open(ends[0])}, input, !is_agent};
    struct task_group sender = {0};
    task_group_spawn(&sender, send_signed, &holder);
    received_bytes = 0;
    assert(run_link(stream_open(ends[1]), is_agent));
    assert(received_bytes <= input.size);
    task_group_join(&sender);
    stream_close(holder.wire.stream);
}

static void meet_stranger(struct slice input, bool is_agent)
{
    struct peer peer;
    peer_start(&peer, input, IN_PIECES);
    assert(!run_link(peer.stream, is_agent));
    peer_stop(&peer, NULL);
}

void fuzz_one(struct slice input)
{
    for (int is_agent = 0; is_agent <= 1; is_agent++) {
        meet_stranger(input, is_agent);
        meet_key_holder(input, is_agent);
    }
}
