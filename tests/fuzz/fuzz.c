#include "fuzz.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/http_server.h"
#include "common/http_transport.h"
#include "common/log.h"
#include "common/socket.h"

#define LARGEST_PIECE 29
/* Turns of the loop, for the code under test to answer before it learns that the peer has left. */
#define TURNS_BEFORE_CLOSING 3

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libFuzzer counts only time on the clock, and ends in good order on this signal. */
static void on_cpu_limit(int number)
{
    raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXCPU, on_cpu_limit);
    log_setup("fuzz", LOG_LEVEL_ERROR);
    /* Inputs can reach this limit, and a busy machine cannot reach those. */
    setenv("MAX_HEADER_BYTES", "1Ki", true);
    setenv("HTTP_HEAD_TIMEOUT_MS", "86400000", true);
    setenv("HTTP_STALL_TIMEOUT_MS", "86400000", true);
    setenv("HTTP_IDLE_TIMEOUT_MS", "86400000", true);
    if (config_load(http_server_settings, &(struct error){0}) < 0)
        abort();
    return 0;
}

static void run_one(void *input)
{
    fuzz_one(*(struct slice *)input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* On a task's stack, as in the product. */
    task_run_main(run_one, &(struct slice){(const char *)data, size});
    return 0;
}

bool slices_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static struct slice take(struct slice *rest, size_t size)
{
    struct slice front = {rest->data, MIN(size, rest->size)};
    *rest = (struct slice){rest->data + front.size, rest->size - front.size};
    return front;
}

struct slice take_until(struct slice *rest, const char *separator)
{
    const char *found = memmem(rest->data, rest->size, separator, strlen(separator));
    struct slice front = take(rest, found ? (size_t)(found - rest->data) : rest->size);
    take(rest, strlen(separator));
    return front;
}

struct slice take_piece(struct slice *rest, enum delivery delivery)
{
    if (delivery == WHOLE || rest->size == 0)
        return take(rest, rest->size);
    size_t mixed = (uint8_t)*rest->data + rest->size;
    return take(rest, mixed % 3 == 0 ? 1 : 1 + mixed % LARGEST_PIECE);
}

void compare_deliveries(struct slice input, fuzz_reader *read)
{
    cleanup_buffer struct buffer whole = {0};
    cleanup_buffer struct buffer in_pieces = {0};
    read(input, WHOLE, &whole);
    read(input, IN_PIECES, &in_pieces);
    if (slices_equal(buffer_slice(&whole), buffer_slice(&in_pieces)))
        return;
    fprintf(stderr, "Whole:\n%s\nIn pieces:\n%s\n", buffer_text(&whole), buffer_text(&in_pieces));
    abort();
}

void note_bytes(struct buffer *transcript, struct slice bytes)
{
    buffer_append_int(transcript, (int64_t)bytes.size);
    buffer_append_text(transcript, ":");
    buffer_append(transcript, bytes.data, bytes.size);
    buffer_append_text(transcript, "\n");
}

void note_message(struct buffer *transcript, const struct http_message *message)
{
    for (size_t i = 0; i < message->header_count; i++) {
        const struct http_header *header = &message->headers[i];
        /* Either could otherwise add a header to a message that we pass on. */
        assert(*header->name && !strpbrk(header->name, "\r\n: \tABCDEFGHIJKLMNOPQRSTUVWXYZ"));
        assert(!strpbrk(header->value, "\r\n"));
        note_bytes(transcript, slice_of(header->name));
        note_bytes(transcript, slice_of(header->value));
    }
    buffer_append_int(transcript, message->length);
}

static void send_all(void *argument)
{
    struct peer *peer = argument;
    int r = 0;
    while (r == 0 && peer->unsent.size) {
        struct slice rest = peer->unsent;
        struct slice piece = take_piece(&rest, peer->delivery);
        ssize_t size = write(peer->fd, piece.data, piece.size);
        if (size < 0 && errno != EAGAIN)
            break;
        take(&peer->unsent, MAX(size, 0));
        r = task_sleep(0);
    }
    for (int turn = 0; r == 0 && turn < TURNS_BEFORE_CLOSING; turn++)
        r = task_sleep(0);
    shutdown(peer->fd, SHUT_WR);
}

void peer_start(struct peer *peer, struct slice bytes, enum delivery delivery)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
    *peer = (struct peer){stream_open(ends[0]), ends[1], bytes, delivery};
    task_group_spawn(&peer->tasks, send_all, peer);
}

/* Gives whether more may come. */
static bool receive_waiting(struct peer *peer)
{
    ssize_t size;
    while ((size = read(peer->fd, buffer_reserve(&peer->received, 4 * KiB), 4 * KiB)) > 0)
        peer->received.size += size;
    return size < 0 && errno == EAGAIN;
}

static void receive_all(void *argument)
{
    struct peer *peer = argument;
    while (socket_wait(peer->fd, POLLIN, NO_DEADLINE) == 0 && receive_waiting(peer))
        ;
}

void peer_keep_reading(struct peer *peer)
{
    task_group_spawn(&peer->tasks, receive_all, peer);
}

void peer_stop(struct peer *peer, struct buffer *received)
{
    task_group_stop(&peer->tasks);
    if (received) {
        receive_waiting(peer);
        buffer_append(received, peer->received.data, peer->received.size);
    }
    buffer_clear(&peer->received);
    close_fd(&peer->fd);
}

/* Each piece is an allocation of its own, so that a use after the next read is caught. */
static int read_body(struct http_exchange *exchange, deadline_t deadline, struct slice *ret)
{
    struct body_source *source = container_of(exchange, struct body_source, exchange);
    struct slice piece = take_piece(&source->unread, source->delivery);
    free(source->piece);
    source->piece = memcpy(xmalloc(MAX(piece.size, 1)), piece.data, piece.size);
    exchange->in.is_complete = source->unread.size == 0;
    *ret = (struct slice){source->piece, piece.size};
    return 0;
}

void body_source_open(struct body_source *source, struct slice body, enum delivery delivery)
{
    static const struct http_transport transport = {.read = read_body};
    *source = (struct body_source){
        {.method = "POST", .in.length = -1, .limits = &http_server_limits, .transport = &transport},
        body,
        delivery,
    };
}

void body_source_close(struct body_source *source)
{
    free(source->piece);
    arena_clear(&source->exchange.arena);
}
