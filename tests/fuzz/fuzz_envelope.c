/* Agents' messages in an HTTP body, between a service and the exec proxy. */
#include "fuzz.h"

#include "protocol/envelope.h"

#define HEAD_SIZE 9

static void read_envelopes(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    struct body_source source;
    body_source_open(&source, input, delivery);
    struct envelope_reader reader = {0};
    struct message message;
    size_t size = 0;
    int r;
    while ((r = envelope_read(&reader, &source.exchange, NO_DEADLINE, &message)) == 0) {
        assert(message.type < MESSAGE_HELLO);
        size += HEAD_SIZE + message.json.size + message.raw.size;
        assert(envelope_is_last(&reader, &source.exchange) == (size == input.size));
        buffer_append_int(transcript, message.type);
        note_bytes(transcript, message.json);
        note_bytes(transcript, message.raw);
    }
    assert(r == (size == input.size ? STREAM_EOF : -EPROTO));
    buffer_clear(&reader.pending);
    body_source_close(&source);
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, read_envelopes);
}
