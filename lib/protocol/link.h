/*
 * A signed connection between the exec proxy and an agent, shared by many channels.
 *
 * A channel is one call: the proxy opens it by sending the request, then messages flow both ways.
 * Each direction of a channel has its own credit, so one that is not read delays no other.
 * Whatever the peer does, a link buffers a bounded amount per channel; a breach ends the link.
 */
#pragma once

#include "common/crypto.h"
#include "common/error.h"
#include "common/stream.h"
#include "protocol/message.h"

#define POD_KEY_SIZE SHA256_SIZE

/* The key of one pod's agent. Nothing else can be worked out from it. */
void link_derive_pod_key(const char *master_secret, const char *pod_id, uint8_t out[POD_KEY_SIZE]);

struct link;
struct channel;

/* The handshake of the proxy's side and of the agent's. Both suspend, and own `stream` even if they
 * fail. */
MUST_CHECK int link_connect(struct stream *stream, const uint8_t key[POD_KEY_SIZE],
                            deadline_t deadline, struct link **ret, struct error *err);
MUST_CHECK int link_accept(struct stream *stream, const uint8_t key[POD_KEY_SIZE],
                           deadline_t deadline, struct link **ret, struct error *err);

/*
 * Reads frames until the link fails, and says why: STREAM_EOF if the peer just left. Then fails
 * every channel and gives up the link, which is freed when its last channel is closed.
 * On the agent's side, `on_channel` gets and owns each new channel, whose request is ready to be
 * received; it must not suspend. On the proxy's side it is NULL.
 */
int link_run(struct link *link, void (*on_channel)(struct channel *), struct error *err);
/* Makes link_run() return `error`. */
void link_abort(struct link *link, int error);
/* When the peer last sent a frame. */
deadline_t link_last_heard(const struct link *link);

/* The proxy's side, until link_run() returns.
 * Each frame of the channel carries and signs `epoch`. */
struct channel *channel_open(struct link *link, uint32_t epoch);
uint32_t channel_epoch(const struct channel *channel);

/*
 * Suspends while the peer has granted no credit or the socket is congested. Fails with -EPIPE if
 * the peer closed the channel, and with -ECONNRESET if the link failed.
 */
MUST_CHECK int channel_send(struct channel *channel, const struct message *message,
                            deadline_t deadline);
/*
 * Suspends until a message arrives. `ret` is valid until the next receive or the close. After the
 * last message, fails with STREAM_EOF if the peer closed the channel, or -ECONNRESET.
 */
MUST_CHECK int channel_receive(struct channel *channel, deadline_t deadline, struct message *ret);
/* Cancels `task` when the peer closes the channel or the link fails. NULL withdraws it. */
void channel_cancel_on_end(struct channel *channel, struct task *task);

/* Tells the peer, after all that was sent, and frees it. Never suspends. Accepts NULL. */
void channel_close(struct channel *channel);

static inline void channel_close_pointer(struct channel **channel)
{
    channel_close(*channel);
}
#define cleanup_channel CLEANUP(channel_close_pointer)
