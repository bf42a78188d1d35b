/* Our client against our server, over loopback TCP. The end-to-end tests bring other clients. */
#include "unit.h"

#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>

#include "common/http1.h"
#include "common/http_client.h"
#include "common/http_server.h"
#include "common/net.h"

#define CALLERS 12

struct trial {
    enum http_version version;
    struct http_client *client;
    uint64_t seed;
    int whole_echoes;
    int cut_reply;
    int drained;
};

static void handle(struct http_exchange *exchange)
{
    struct slice piece;
    exchange->status = 200;
    http_add_header(exchange, "x-query", exchange->query);
    http_start(exchange, -1);
    while (!exchange->in.is_complete)
        if (http_read(exchange, NO_DEADLINE, &piece) < 0 ||
            http_write(exchange, (struct slice){arena_copy(&exchange->arena, piece), piece.size}) <
                0)
            return;
    if (!streq(exchange->path, "/cut"))
        http_finish(exchange);
}

struct upload {
    struct http_exchange *exchange;
    struct slice body;
};

static void send_body(void *argument)
{
    const struct upload *upload = argument;
    http_start(upload->exchange, upload->body.size % 2 ? -1 : (int64_t)upload->body.size);
    if (http_write(upload->exchange, upload->body) == 0)
        http_finish(upload->exchange);
}

/* Sends and receives at once, since the body is larger than every buffer on the way. */
static int echo(struct trial *trial, const char *target, size_t size)
{
    struct error err;
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = http_request(trial->client, "POST", target, NO_DEADLINE, &exchange, &err);
    if (r != 0)
        return r;

    char *bytes = arena_alloc(&exchange->arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)seeded_random(&trial->seed, 256);
    struct upload upload = {exchange, {bytes, size}};
    struct task_group uploader = {0};
    task_group_spawn(&uploader, send_body, &upload);

    struct slice reply = {0};
    r = http_await_response(exchange, NO_DEADLINE) ?: http_read_all(exchange, GiB, &reply, &err);
    task_group_stop(&uploader);
    if (r != 0)
        return r;
    bool is_same = reply.size == size && memcmp(reply.data, bytes, size) == 0;
    return is_same && streq(http_header(exchange, "x-query"), "a=b") ? 0 : -EBADMSG;
}

static void call_three_times(void *argument)
{
    struct trial *trial = argument;
    const size_t sizes[] = {0, seeded_random(&trial->seed, 100),
                            seeded_random(&trial->seed, 2 * MiB)};
    FOR_EACH_CASE(size, sizes) {
        int r = echo(trial, "/echo?a=b", *size);
        trial->whole_echoes += r == 0;
    }
}

static void run_trial(void *argument)
{
    struct trial *trial = argument;
    struct error err;
    struct sockaddr_in bound = {0};
    int listener;
    if (config_load(http_server_settings, &err) < 0 ||
        net_listen("127.0.0.1:0", &listener, &err) < 0 ||
        getsockname(listener, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) < 0)
        abort();
    cleanup_free char *url = xasprintf("http://127.0.0.1:%d/", ntohs(bound.sin_port));
    if (http_client_new(url, trial->version, &trial->client, &err) < 0)
        abort();

    struct http_server server = {.handle = handle, .is_quiet = true};
    struct task_group callers = {0};
    http_server_start(&server, listener);
    trial->cut_reply = echo(trial, "/cut?a=b", 10);
    for (int i = 0; i < CALLERS; i++)
        task_group_spawn(&callers, call_three_times, trial);
    task_group_join(&callers);

    /* With the client's connections still open. */
    trial->drained = http_server_drain(&server, deadline_in(30000));
    http_client_free(trial->client);
}

static void check_version(enum http_version version)
{
    struct trial trial = {version, .seed = 7};
    task_run_main(run_trial, &trial);
    assert_int_equal(trial.whole_echoes, 3 * CALLERS);
    assert_true(trial.cut_reply < 0);
    assert_int_equal(trial.drained, 0);
}

static void http1_streams_both_ways_and_shows_a_cut(void **state)
{
    check_version(HTTP_1);
}

static void http2_streams_both_ways_and_shows_a_cut(void **state)
{
    check_version(HTTP_2);
}

struct trickle {
    struct http_wire wire;
    struct slice unsent;
    size_t step;
};

static int receive_step(struct http_wire *wire)
{
    struct trickle *trickle = container_of(wire, struct trickle, wire);
    size_t size = MIN(trickle->step, trickle->unsent.size);
    buffer_append(&wire->input, trickle->unsent.data, size);
    trickle->unsent = (struct slice){trickle->unsent.data + size, trickle->unsent.size - size};
    return size ? 0 : STREAM_EOF;
}

static int read_in_steps(const char *response, size_t step)
{
    struct trickle trickle = {{.receive = receive_step}, slice_of(response), step};
    struct http1_exchange exchange = {
        .base = {.method = "GET", .limits = &(struct http_limits){.head_bytes = 100}},
        .wire = &trickle.wire,
    };
    int r = http1_await_response(&exchange.base, NO_DEADLINE);
    while (r == 0 && !exchange.base.in.is_complete) {
        exchange.piece = NULL;
        exchange.piece_size = 0;
        r = http1_read_piece(&exchange, NO_DEADLINE);
    }
    buffer_clear(&trickle.wire.input);
    arena_clear(&exchange.base.arena);
    return r;
}

static void extensions_and_trailers_have_a_heads_room_however_they_arrive(void **state)
{
    /* The framing has 4 more bytes around an extension, and 12 around a trailer's value. */
    const struct {
        int extension, trailer, result;
    } cases[] = {{96, 88, 0}, {97, 1, -EBADMSG}, {1, 89, -EBADMSG}};
    const size_t steps[] = {1, 7, KiB};
    FOR_EACH_CASE(each, cases) {
        cleanup_free char *response =
            xasprintf("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                      "2;%0*d\r\nhi\r\n0\r\nA: %0*d\r\n\r\n",
                      each->extension, 0, each->trailer, 0);
        FOR_EACH_CASE(step, steps)
            assert_int_equal(read_in_steps(response, *step), each->result);
    }
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(http1_streams_both_ways_and_shows_a_cut),
        cmocka_unit_test(http2_streams_both_ways_and_shows_a_cut),
        cmocka_unit_test(extensions_and_trailers_have_a_heads_room_however_they_arrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
