/* Uploaded forms, plain or in gzip. The input is a Content-Type, a line feed and the body. */
#include "fuzz.h"

#include "../../services/api-gateway/e2b/multipart.h"

#define GZIP_MAGIC '\x1F'

static bool note_part(const struct form_part *part, struct buffer *transcript)
{
    cleanup_buffer struct buffer content = {0};
    struct slice piece;
    do {
        if (part->content->read(part->content, &piece, &(struct error){0}) < 0)
            return false;
        buffer_append(&content, piece.data, piece.size);
    } while (piece.size);
    note_bytes(transcript, slice_of(part->name));
    note_bytes(transcript, slice_of(part->file_name ?: "none"));
    note_bytes(transcript, buffer_slice(&content));
    return true;
}

/* Gives whether the whole of it was accepted. */
static bool read_parts(struct http_exchange *exchange, const char *type, struct buffer *transcript)
{
    struct source *body;
    struct multipart *form;
    struct form_part part;
    struct error err;
    assert(source_of_body(exchange, &body, &err) == 0);
    if (multipart_open(&exchange->arena, type, body, &form, &err) < 0)
        return false;
    while (multipart_next(form, &part, &err) == 0) {
        if (!part.name)
            return true;
        if (!note_part(&part, transcript))
            return false;
    }
    assert(err.kind == &ERROR_VALIDATION);
    return false;
}

static void read_form(struct slice input, enum delivery delivery, struct buffer *transcript)
{
    struct slice type = take_until(&input, "\n");
    struct body_source source;
    body_source_open(&source, input, delivery);
    struct http_exchange *exchange = &source.exchange;
    bool is_gzip = input.size && *input.data == GZIP_MAGIC;
    exchange->in.headers[0] = (struct http_header){"content-encoding", is_gzip ? "gzip" : ""};
    exchange->in.header_count = 1;

    if (read_parts(exchange, arena_copy(&exchange->arena, type), transcript))
        buffer_append_text(transcript, "accepted");
    else if (is_gzip)
        buffer_clear(transcript); /* How much came before the damage depends on the pieces. */
    body_source_close(&source);
}

/* Whatever bytes a file has, short of the delimiter, come back. */
static void check_round_trip(struct slice content)
{
    if (memmem(content.data, content.size, "\r\n--b", strlen("\r\n--b")))
        return;
    cleanup_buffer struct buffer form = {0};
    buffer_append_text(&form, "a; boundary=b\n--b\r\nContent-Disposition: a; name=n\r\n\r\n");
    buffer_append(&form, content.data, content.size);
    buffer_append_text(&form, "\r\n--b--");

    cleanup_buffer struct buffer seen = {0};
    cleanup_buffer struct buffer expected = {0};
    read_form(buffer_slice(&form), IN_PIECES, &seen);
    note_bytes(&expected, slice_of("n"));
    note_bytes(&expected, slice_of("none"));
    note_bytes(&expected, content);
    buffer_append_text(&expected, "accepted");
    assert(slices_equal(buffer_slice(&seen), buffer_slice(&expected)));
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, read_form);
    check_round_trip(input);
}
