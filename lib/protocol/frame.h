/*
 * The bytes of one frame on a link. Does no I/O and keeps no state.
 *
 *   version(1) type(1) payload size(4) | channel(4) epoch(4) JSON size(4) JSON raw | HMAC(32)
 *
 * Numbers are little-endian. The payload is the middle part.
 */
#pragma once

#include "common/crypto.h"
#include "protocol/message.h"

#define FRAME_HEAD_SIZE 18 /* all that precedes the JSON */

struct frame {
    uint8_t version;
    uint32_t channel;
    uint32_t epoch;
    struct message message;
};

struct frame_limits {
    size_t json;
    size_t raw;
};

/* What signs the frames of one direction. */
struct frame_signer {
    uint8_t key[SHA256_SIZE];
    uint64_t counter; /* how many frames came before */
    bool skips_raw;   /* the raw bytes of the link's own messages are signed all the same */
};

/*
 * Parses the frame that starts `bytes`, without checking its signature. `ret` points into `bytes`.
 * `size` gets the frame's size or, with -EAGAIN, how many bytes to call again with.
 * Fails with -EPROTO or -EMSGSIZE as soon as the head shows that the frame is bad.
 */
MUST_CHECK int frame_parse(struct slice bytes, struct frame_limits limits, struct frame *ret,
                           size_t *size);
/* For a frame that frame_parse() gave. */
bool frame_is_authentic(const struct frame *frame, const struct frame_signer *signer);

/* Gives the bytes that go before the JSON and after the raw bytes. */
void frame_seal(const struct frame *frame, const struct frame_signer *signer,
                uint8_t head[FRAME_HEAD_SIZE], uint8_t mac[SHA256_SIZE]);

uint32_t frame_get_u32(const void *bytes);
void frame_put_u32(void *bytes, uint32_t value);
