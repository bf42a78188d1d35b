/* A client's WebSocket frames. */
#include "fuzz.h"

#include "common/text.h"
#include "common/websocket.h"

#define LARGEST_MESSAGE 300
#define DAY_MS 86400000

static void read_messages(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    const struct websocket_options options = {
        .is_binary = input.size % 4 == 0, LARGEST_MESSAGE, "LIMIT", DAY_MS, DAY_MS};
    struct peer peer;
    peer_start(&peer, input, delivery);
    struct websocket *socket = websocket_new(peer.stream, &options);
    for (;;) {
        cleanup_arena struct arena arena = {0};
        struct budgeted_buffer *message = budget_new_buffer(&arena, NULL);
        if (websocket_receive(socket, message) < 0)
            break;
        struct slice bytes = buffer_slice(&message->bytes);
        assert(bytes.size <= LARGEST_MESSAGE && (options.is_binary || utf8_is_valid(bytes)));
        note_bytes(transcript, bytes);
    }
    websocket_free(socket);
    stream_close(peer.stream);
    peer_stop(&peer, NULL);
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, read_messages);
}
