/* The messages of a request in the Connect protocol. */
#include "fuzz.h"

#include "ops/settings.h"

#include "../../services/api-gateway/e2b/connect.h"

typeof(ops_config) ops_config = {.max_body_bytes = KiB};

static void read_messages(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    struct body_source source;
    body_source_open(&source, input, delivery);
    struct arena *arena = &source.exchange.arena;
    struct connect_reader reader = {&source.exchange};
    const cJSON *message;
    struct error err;
    int r;
    while ((r = connect_receive(&reader, arena, &message, &err)) == 0 && message) {
        assert(cJSON_IsObject(message));
        assert((int64_t)reader.unread->bytes.size <= reader.unread->charged);
        note_bytes(transcript, json_print(arena, message));
    }
    assert(r < 0 ? err.kind && err.kind->status < 500 : source.unread.size == 0);
    buffer_append_text(transcript, r < 0 ? err.message : "accepted");
    body_source_close(&source);
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, read_messages);
}
