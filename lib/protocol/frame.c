#include "protocol/frame.h"

#include <endian.h>

enum {
    AT_VERSION = 0,
    AT_TYPE = 1,
    AT_PAYLOAD_SIZE = 2,
    AT_PAYLOAD = 6,
    AT_CHANNEL = 6,
    AT_EPOCH = 10,
    AT_JSON_SIZE = 14,
};

#define PAYLOAD_PREFIX_SIZE (FRAME_HEAD_SIZE - AT_PAYLOAD)

uint32_t frame_get_u32(const void *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

void frame_put_u32(void *bytes, uint32_t value)
{
    value = htole32(value);
    memcpy(bytes, &value, sizeof value);
}

int frame_parse(struct slice bytes, struct frame_limits limits, struct frame *ret, size_t *size)
{
    *size = FRAME_HEAD_SIZE;
    if (bytes.size < *size)
        return -EAGAIN;

    size_t payload_size = frame_get_u32(bytes.data + AT_PAYLOAD_SIZE);
    size_t json_size = frame_get_u32(bytes.data + AT_JSON_SIZE);
    if (payload_size < PAYLOAD_PREFIX_SIZE || json_size > payload_size - PAYLOAD_PREFIX_SIZE)
        return -EPROTO;
    size_t raw_size = payload_size - PAYLOAD_PREFIX_SIZE - json_size;
    if (json_size > limits.json || raw_size > limits.raw)
        return -EMSGSIZE;

    *size = AT_PAYLOAD + payload_size + SHA256_SIZE;
    if (bytes.size < *size)
        return -EAGAIN;

    const char *json = bytes.data + FRAME_HEAD_SIZE;
    *ret = (struct frame){
        .version = bytes.data[AT_VERSION],
        .channel = frame_get_u32(bytes.data + AT_CHANNEL),
        .epoch = frame_get_u32(bytes.data + AT_EPOCH),
        .message.type = (uint8_t)bytes.data[AT_TYPE],
        .message.json = {json, json_size},
        .message.raw = {json + json_size, raw_size},
    };
    return 0;
}

void frame_seal(const struct frame *frame, const struct frame_signer *signer,
                uint8_t head[FRAME_HEAD_SIZE], uint8_t mac[SHA256_SIZE])
{
    const struct message *message = &frame->message;
    head[AT_VERSION] = frame->version;
    head[AT_TYPE] = message->type;
    frame_put_u32(head + AT_PAYLOAD_SIZE,
                  PAYLOAD_PREFIX_SIZE + message->json.size + message->raw.size);
    frame_put_u32(head + AT_CHANNEL, frame->channel);
    frame_put_u32(head + AT_EPOCH, frame->epoch);
    frame_put_u32(head + AT_JSON_SIZE, message->json.size);

    bool skips_raw = signer->skips_raw && message->type < MESSAGE_HELLO;
    uint64_t counter = htole64(signer->counter);
    const struct slice parts[] = {
        {(const char *)head, FRAME_HEAD_SIZE},
        message->json,
        {message->raw.data, skips_raw ? 0 : message->raw.size},
        {(const char *)&counter, sizeof counter},
    };
    crypto_hmac((struct slice){(const char *)signer->key, sizeof signer->key}, parts,
                ARRAY_SIZE(parts), mac);
}

bool frame_is_authentic(const struct frame *frame, const struct frame_signer *signer)
{
    uint8_t head[FRAME_HEAD_SIZE];
    uint8_t mac[SHA256_SIZE];
    frame_seal(frame, signer, head, mac);
    return crypto_equal(mac, frame->message.raw.data + frame->message.raw.size, sizeof mac);
}
