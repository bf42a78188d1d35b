/* A checkpoint's records, as a hostile agent could send them. */
#include "fuzz.h"

#include "protocol/chunk.h"

static void check_place(struct manifest_path *path, struct buffer *previous)
{
    cleanup_free char *framed = xasprintf("%s/", path->text.data);
    assert(*framed == '/' && !strstr(framed, "//"));
    assert(!strstr(framed, "/./") && !strstr(framed, "/../"));
    /* So no path comes twice, and nothing is written through a link that came earlier. */
    assert(previous->size == 0 || path_compare(buffer_text(previous), path->text.data) < 0);
    buffer_clear(previous);
    buffer_append_text(previous, path->text.data);
}

static void check_body(const struct record *record)
{
    static struct chunk_coder coder;
    struct slice bytes;
    if (chunk_expand(&coder, record->body, record->size, &bytes))
        assert(bytes.size == (size_t)record->size);
}

static void read_records(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    cleanup_manifest_path struct manifest_path path = {0};
    cleanup_buffer struct buffer previous = {0};
    struct slice unsent = input;
    struct slice unread = {input.data};
    struct record record;
    int r = 0;
    while (r == 0 && unsent.size) {
        unread.size += take_piece(&unsent, delivery).size;
        while ((r = record_read(&unread, &record)) == 1) {
            record_append(transcript, &record);
            if (record.type == RECORD_BODY)
                check_body(&record);
            else if (!manifest_follow(&path, &record))
                return;
            if (record_is_entry(&record))
                check_place(&path, &previous);
        }
    }
    /* A record has one spelling. */
    assert(slices_equal(buffer_slice(transcript),
                        (struct slice){input.data, unread.data - input.data}));
    buffer_append_int(transcript, r);
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, read_records);
}
