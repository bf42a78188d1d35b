/* Parses HTTP/1.1. A head is gathered and checked whole before llhttp sees it. */
#include "common/http1.h"
#include "common/text.h"

#define MOST_INTERIM_RESPONSES 16

static struct slice peek_input(const struct http1_exchange *exchange)
{
    return exchange->wire ? buffer_slice(&exchange->wire->input) : stream_peek(exchange->stream);
}

static int need_input(struct http1_exchange *exchange, size_t size, deadline_t deadline)
{
    if (!exchange->wire)
        return stream_need(exchange->stream, size, deadline);
    int r = 0;
    while (r == 0 && exchange->wire->input.size < size)
        r = exchange->wire->receive(exchange->wire);
    return r;
}

static void consume_input(struct http1_exchange *exchange, size_t size)
{
    if (exchange->wire)
        buffer_consume(&exchange->wire->input, size);
    else
        stream_consume(exchange->stream, size);
}

static char *copy_token(llhttp_t *parser, const char *at, size_t size)
{
    struct http1_exchange *exchange = parser->data;
    while (size && (at[size - 1] == ' ' || at[size - 1] == '\t'))
        size--;
    return arena_copy(&exchange->base.arena, (struct slice){at, size});
}

static int on_url(llhttp_t *parser, const char *at, size_t size)
{
    ((struct http1_exchange *)parser->data)->target = copy_token(parser, at, size);
    return 0;
}

static int on_status(llhttp_t *parser, const char *at, size_t size)
{
    ((struct http1_exchange *)parser->data)->reason = copy_token(parser, at, size);
    return 0;
}

static int on_header_name(llhttp_t *parser, const char *at, size_t size)
{
    struct http1_exchange *exchange = parser->data;
    struct http_message *in = &exchange->base.in;
    if (in->is_started)
        return 0; /* a trailer */
    if (in->header_count == HTTP_MOST_HEADERS) {
        exchange->has_too_many_headers = true;
        return -1;
    }
    char *name = text_lower(copy_token(parser, at, size));
    in->headers[in->header_count++] = (struct http_header){name, ""};
    return 0;
}

static int on_header_value(llhttp_t *parser, const char *at, size_t size)
{
    struct http_message *in = &((struct http1_exchange *)parser->data)->base.in;
    if (!in->is_started)
        in->headers[in->header_count - 1].value = copy_token(parser, at, size);
    return 0;
}

static int on_head_complete(llhttp_t *parser)
{
    struct http1_exchange *exchange = parser->data;
    exchange->base.in.is_started = true;
    exchange->base.in.length =
        parser->flags & F_CONTENT_LENGTH ? (int64_t)MIN(parser->content_length, INT64_MAX) : -1;
    exchange->keeps_alive = llhttp_should_keep_alive(parser) && parser->http_minor == 1;
    /* An offer to upgrade, such as curl's h2c, is declined unless the handler takes over. */
    parser->upgrade = 0;
    bool has_no_body = !exchange->server && (streq(exchange->base.method, "HEAD") ||
                                             !http1_status_has_body(parser->status_code));
    return has_no_body;
}

/* Chunk extensions and trailers carry nothing for us, so they get no more room than a head. */
static bool framing_fits(struct http1_exchange *exchange, const char *end)
{
    exchange->framing_size += end - exchange->framing_start;
    return exchange->framing_size <= exchange->base.limits->head_bytes;
}

static int on_body(llhttp_t *parser, const char *at, size_t size)
{
    struct http1_exchange *exchange = parser->data;
    if (!framing_fits(exchange, at))
        return -1;
    exchange->framing_size = 0;
    exchange->framing_start = at + size;

    if (exchange->piece)
        memmove(exchange->piece + exchange->piece_size, at, size);
    else
        exchange->piece = (char *)at;
    exchange->piece_size += size;
    return 0;
}

static int on_message_complete(llhttp_t *parser)
{
    ((struct http1_exchange *)parser->data)->base.in.is_complete = true;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_url,
    .on_status = on_status,
    .on_header_field = on_header_name,
    .on_header_value = on_header_value,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

/* What is wrong with the head's byte at `i`, for the faults that some llhttp releases accept. */
static const char *check_head_byte(const unsigned char *head, size_t i)
{
    unsigned char previous = i ? head[i - 1] : '\0';
    if ((head[i] == '\n') != (previous == '\r'))
        return "lines must end with CR LF";
    if (previous == '\n' && (head[i] == ' ' || head[i] == '\t' || head[i] == ':'))
        return "a header line is folded or has no name";
    if (head[i] < ' ' && head[i] != '\r' && head[i] != '\n' && head[i] != '\t')
        return "it holds a control character; is the client using https?";
    return NULL;
}

/* Waits until a whole head can be peeked. A fault that the peer should hear of is ERROR_REFUSED. */
static int gather_head(struct http1_exchange *exchange, deadline_t deadline, size_t *ret_size,
                       struct error *err)
{
    for (size_t i = 0;;) {
        int r = need_input(exchange, i + 1, deadline);
        if (r < 0)
            return r;
        struct slice bytes = peek_input(exchange);
        for (; i < bytes.size; i++) {
            if ((int64_t)i == exchange->base.limits->head_bytes)
                return http_refuse_large_head(&exchange->base, err);
            const char *fault = check_head_byte((const unsigned char *)bytes.data, i);
            if (fault)
                return error_api(err, ERROR_MALFORMED_REQUEST, "not valid HTTP: %s", fault);
            if (i >= 3 && bytes.data[i] == '\n' && bytes.data[i - 2] == '\n') {
                *ret_size = i + 1;
                return 0;
            }
        }
    }
}

int http1_read_head(struct http1_exchange *exchange, deadline_t deadline, struct error *err)
{
    size_t size = 0;
    int r = gather_head(exchange, deadline, &size, err);
    if (r < 0)
        return r;

    llhttp_t *parser = &exchange->parser;
    llhttp_init(parser, exchange->server ? HTTP_REQUEST : HTTP_RESPONSE, &callbacks);
    parser->data = exchange;
    exchange->framing_size = 0;
    llhttp_errno_t status = llhttp_execute(parser, peek_input(exchange).data, size);
    consume_input(exchange, size);

    if (exchange->has_too_many_headers)
        return http_refuse_large_head(&exchange->base, err);
    if (status == HPE_INVALID_URL)
        return error_api(err, ERROR_MALFORMED_REQUEST,
                         "not valid HTTP: %s; percent-encode what is not plain ASCII",
                         llhttp_get_error_reason(parser));
    if (status != HPE_OK && status != HPE_PAUSED)
        return error_api(err, ERROR_MALFORMED_REQUEST, "not valid HTTP: %s",
                         llhttp_get_error_reason(parser));
    if (!exchange->base.in.is_started || parser->http_major != 1)
        return error_api(err, ERROR_MALFORMED_REQUEST, "not valid HTTP: expected HTTP/1.1");
    return 0;
}

int http1_await_response(struct http_exchange *base, deadline_t deadline)
{
    struct http1_exchange *exchange = http1_of(base);
    for (int count = 0; count <= MOST_INTERIM_RESPONSES; count++) {
        struct error err = {0};
        base->in = (struct http_message){0};
        exchange->reason = NULL;
        int r = http1_read_head(exchange, deadline, &err);
        if (err.kind)
            return err.kind == &ERROR_HEADERS_TOO_LARGE ? -EMSGSIZE : -EBADMSG;
        if (r < 0)
            return r == STREAM_EOF ? -ECONNRESET : r;

        int status = exchange->parser.status_code;
        if (status < 100)
            break;
        if (status >= 200 || status == 101) {
            base->status = status;
            exchange->keeps_alive &= status != 101;
            return 0;
        }
    }
    return -EBADMSG;
}

int http1_read_piece(struct http1_exchange *exchange, deadline_t deadline)
{
    llhttp_t *parser = &exchange->parser;
    for (;;) {
        int r = need_input(exchange, 1, deadline);
        if (r == STREAM_EOF) {
            llhttp_finish(parser);
            return exchange->base.in.is_complete ? 0 : -ECONNRESET;
        }
        if (r < 0)
            return r;

        struct slice bytes = peek_input(exchange);
        exchange->framing_start = bytes.data;
        llhttp_errno_t status = llhttp_execute(parser, bytes.data, bytes.size);
        if (status == HPE_PAUSED)
            bytes.size = llhttp_get_error_pos(parser) - bytes.data;
        else if (status != HPE_OK)
            return -EBADMSG;
        if (!framing_fits(exchange, bytes.data + bytes.size))
            return -EBADMSG;
        consume_input(exchange, bytes.size);
        if (exchange->piece_size || exchange->base.in.is_complete)
            return 0;
    }
}
