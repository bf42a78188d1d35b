#include "source.h"

#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

#include "common/buffer.h"

#define PIECE_SIZE (64 * KiB)
/* Added to the window's bits, it asks zlib for gzip's framing. */
#define GZIP_FRAMING 16

struct plain {
    struct source source;
    struct http_exchange *exchange;
};

static int read_plain(struct source *source, struct slice *ret, struct error *err)
{
    return http_read_piece(container_of(source, struct plain, source)->exchange, ret, err);
}

struct gzip {
    struct source source;
    struct http_exchange *exchange;
    z_stream zlib;
    struct buffer input;
    bool is_between_members;
    char output[PIECE_SIZE];
};

static void release_gzip(void *argument)
{
    struct gzip *gzip = argument;
    inflateEnd(&gzip->zlib);
    buffer_clear(&gzip->input);
}

static int inflate_some(struct gzip *gzip, size_t *ret_size, struct error *err)
{
    z_stream *zlib = &gzip->zlib;
    zlib->next_in = (const Bytef *)gzip->input.data;
    zlib->avail_in = (uInt)gzip->input.size;
    zlib->next_out = (Bytef *)gzip->output;
    zlib->avail_out = sizeof gzip->output;
    int status = inflate(zlib, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
        return error_api(err, ERROR_VALIDATION, "the body is not valid gzip: %s",
                         zlib->msg ?: "it is damaged");
    buffer_consume(&gzip->input, gzip->input.size - zlib->avail_in);
    *ret_size = sizeof gzip->output - zlib->avail_out;
    if ((gzip->is_between_members = status == Z_STREAM_END))
        inflateReset(zlib);
    return 0;
}

/* zlib gives all of a member's output before it reads its trailer, so input is left until then. */
static int read_gzip(struct source *source, struct slice *ret, struct error *err)
{
    struct gzip *gzip = container_of(source, struct gzip, source);
    *ret = (struct slice){gzip->output, 0};
    int r = 0;
    while (r == 0 && ret->size == 0) {
        if (gzip->input.size == 0) {
            struct slice piece;
            if ((r = http_read_piece(gzip->exchange, &piece, err)) < 0)
                return r;
            if (piece.size == 0)
                return gzip->is_between_members
                           ? 0
                           : error_api(err, ERROR_VALIDATION, "the body's gzip is cut off");
            buffer_append(&gzip->input, piece.data, piece.size);
        }
        r = inflate_some(gzip, &ret->size, err);
    }
    return r;
}

int source_of_body(struct http_exchange *exchange, struct source **ret, struct error *err)
{
    const char *encoding = http_header(exchange, "content-encoding") ?: "";
    if (!*encoding || strcasecmp(encoding, "identity") == 0) {
        struct plain *plain = arena_alloc(&exchange->arena, sizeof *plain);
        *plain = (struct plain){{read_plain}, exchange};
        *ret = &plain->source;
        return 0;
    }
    if (strcasecmp(encoding, "gzip") != 0)
        return error_api(err, ERROR_VALIDATION, "Content-Encoding may only be gzip");

    struct gzip *gzip = arena_alloc(&exchange->arena, sizeof *gzip);
    gzip->source.read = read_gzip;
    gzip->exchange = exchange;
    if (inflateInit2(&gzip->zlib, MAX_WBITS + GZIP_FRAMING) != Z_OK)
        return error_set(err, -ENOMEM, "start to read gzip");
    arena_defer(&exchange->arena, release_gzip, gzip);
    *ret = &gzip->source;
    return 0;
}
