/* The layer under a link: signed frames over a stream, and the handshake that keys them. */
#pragma once

#include "protocol/frame.h"
#include "protocol/link.h"

struct wire {
    struct stream *stream;
    uint8_t version;
    struct frame_signer sending;
    struct frame_signer receiving;
    struct frame_limits sending_limits;
    struct frame_limits receiving_limits;
    size_t unconsumed; /* the size of the frame that was received last */
};

/* The handshake of the proxy's side and of the agent's, on a wire that has only its stream. */
MUST_CHECK int wire_connect(struct wire *wire, const uint8_t key[POD_KEY_SIZE], deadline_t deadline,
                            struct error *err);
MUST_CHECK int wire_accept(struct wire *wire, const uint8_t key[POD_KEY_SIZE], deadline_t deadline,
                           struct error *err);

/* Queues a frame. Never suspends. */
void wire_send(struct wire *wire, uint32_t channel, uint32_t epoch, const struct message *message);
/* Suspends until an authentic frame arrives. `ret` is valid until the task suspends again. */
MUST_CHECK int wire_receive(struct wire *wire, deadline_t deadline, struct frame *ret,
                            struct error *err);
