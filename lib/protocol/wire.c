#include "protocol/wire.h"

#include "common/socket.h"

#define LOWEST_VERSION 1
#define HIGHEST_VERSION 1
/* The handshake's own frames never change, so that any two releases can compare versions. */
#define HELLO_VERSION 1

#define GREETING_ON_UNIX_SOCKET 1

struct greeting {
    uint8_t lowest_version;
    uint8_t highest_version;
    uint8_t flags;
    uint8_t nonce[16];
};

/* The agent's HELLO holds both, which shows the proxy that it is no recording. */
struct greetings {
    struct greeting proxy;
    struct greeting agent;
};

static const struct frame_limits hello_limits = {0, sizeof(struct greetings)};
static const struct frame_limits request_limits = {MESSAGE_LARGEST_REQUEST_JSON,
                                                   MESSAGE_LARGEST_RAW};
static const struct frame_limits reply_limits = {MESSAGE_LARGEST_REPLY_JSON, MESSAGE_LARGEST_RAW};

void wire_send(struct wire *wire, uint32_t channel, uint32_t epoch, const struct message *message)
{
    uint8_t head[FRAME_HEAD_SIZE];
    uint8_t mac[SHA256_SIZE];
    frame_seal(&(struct frame){wire->version, channel, epoch, *message}, &wire->sending, head, mac);
    wire->sending.counter++;

    stream_write(wire->stream, head, sizeof head);
    stream_write(wire->stream, message->json.data, message->json.size);
    stream_write_with_tail(wire->stream, message->raw, (struct slice){(char *)mac, sizeof mac});
}

int wire_receive(struct wire *wire, deadline_t deadline, struct frame *ret, struct error *err)
{
    /* An abort has already dropped the input. */
    stream_consume(wire->stream, MIN(wire->unconsumed, stream_peek(wire->stream).size));
    wire->unconsumed = 0;

    int r;
    size_t size;
    struct frame frame;
    while ((r = frame_parse(stream_peek(wire->stream), wire->receiving_limits, &frame, &size)) ==
           -EAGAIN) {
        r = stream_need(wire->stream, size, deadline);
        if (r == STREAM_EOF)
            return error_text(err, r, "the peer closed the connection");
        if (r < 0)
            return error_set(err, r, "receive a frame");
    }
    if (r < 0)
        return error_set(err, r, "the peer sent a bad frame");
    if (!frame_is_authentic(&frame, &wire->receiving))
        return error_text(err, -EBADMSG, "the peer sent a frame with a wrong signature");
    if (frame.version != wire->version)
        return error_text(err, -EPROTO, "the peer sent a frame of version %d", frame.version);

    wire->receiving.counter++;
    wire->unconsumed = size;
    *ret = frame;
    return 0;
}

static struct greeting begin_handshake(struct wire *wire, const uint8_t key[POD_KEY_SIZE])
{
    wire->version = HELLO_VERSION;
    wire->receiving_limits = hello_limits;
    memcpy(wire->sending.key, key, POD_KEY_SIZE);
    memcpy(wire->receiving.key, key, POD_KEY_SIZE);

    struct greeting greeting = {
        .lowest_version = LOWEST_VERSION,
        .highest_version = HIGHEST_VERSION,
        .flags = socket_is_unix(stream_fd(wire->stream)) ? GREETING_ON_UNIX_SOCKET : 0,
    };
    crypto_random(greeting.nonce, sizeof greeting.nonce);
    return greeting;
}

static void send_hello(struct wire *wire, const void *raw, size_t size)
{
    wire_send(wire, 0, 0, &(struct message){.type = MESSAGE_HELLO, .raw = {raw, size}});
}

static int receive_hello(struct wire *wire, deadline_t deadline, void *raw, size_t size,
                         struct error *err)
{
    struct frame frame;
    int r = wire_receive(wire, deadline, &frame, err);
    if (r < 0)
        return error_wrap(err, r, "handshake");
    if (frame.message.type != MESSAGE_HELLO || frame.message.raw.size != size)
        return error_text(err, -EPROTO, "handshake: the peer sent something other than its HELLO");
    if (size > 0)
        memcpy(raw, frame.message.raw.data, size);
    return 0;
}

static struct frame_signer session_signer(const uint8_t key[POD_KEY_SIZE], const char *sender,
                                          const struct greetings *both)
{
    struct frame_signer signer = {
        .skips_raw = both->proxy.flags & both->agent.flags & GREETING_ON_UNIX_SOCKET,
    };
    const struct slice parts[] = {slice_of(sender), {(const char *)both, sizeof *both}};
    crypto_hmac((struct slice){(const char *)key, POD_KEY_SIZE}, parts, ARRAY_SIZE(parts),
                signer.key);
    return signer;
}

static int agree_on_version(struct wire *wire, const struct greetings *both, struct error *err)
{
    wire->version = MIN(both->proxy.highest_version, both->agent.highest_version);
    if (wire->version < MAX(both->proxy.lowest_version, both->agent.lowest_version))
        return error_text(err, -EPROTONOSUPPORT,
                          "handshake: the proxy speaks versions %d to %d, the agent %d to %d",
                          both->proxy.lowest_version, both->proxy.highest_version,
                          both->agent.lowest_version, both->agent.highest_version);
    return 0;
}

int wire_connect(struct wire *wire, const uint8_t key[POD_KEY_SIZE], deadline_t deadline,
                 struct error *err)
{
    struct greeting own = begin_handshake(wire, key);
    send_hello(wire, &own, sizeof own);

    struct greetings both;
    int r = receive_hello(wire, deadline, &both, sizeof both, err);
    if (r < 0)
        return r;
    if (memcmp(&both.proxy, &own, sizeof own) != 0)
        return error_text(err, -EBADMSG, "handshake: the peer answered another connection's HELLO");
    r = agree_on_version(wire, &both, err);
    if (r < 0)
        return r;

    wire->sending = session_signer(key, "proxy", &both);
    wire->receiving = session_signer(key, "agent", &both);
    wire->sending_limits = request_limits;
    wire->receiving_limits = reply_limits;
    /* Shows the agent that the first HELLO was no recording. It leaves with the first request. */
    send_hello(wire, NULL, 0);
    return 0;
}

int wire_accept(struct wire *wire, const uint8_t key[POD_KEY_SIZE], deadline_t deadline,
                struct error *err)
{
    struct greetings both = {.agent = begin_handshake(wire, key)};
    int r = receive_hello(wire, deadline, &both.proxy, sizeof both.proxy, err);
    if (r < 0)
        return r;
    send_hello(wire, &both, sizeof both);

    r = agree_on_version(wire, &both, err);
    if (r < 0) {
        /* Lets the proxy, whose log an operator reads, see the mismatch too. */
        int flushed = stream_flush(wire->stream, 1000);
        return flushed < 0 ? error_wrap(err, r, "unanswered") : r;
    }

    wire->sending = session_signer(key, "agent", &both);
    wire->receiving = session_signer(key, "proxy", &both);
    r = receive_hello(wire, deadline, NULL, 0, err);
    if (r < 0)
        return r;
    wire->sending_limits = reply_limits;
    wire->receiving_limits = request_limits;
    return 0;
}
