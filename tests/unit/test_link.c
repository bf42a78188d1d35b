#include "unit.h"

#include <signal.h>
#include <sys/socket.h>

#include "protocol/wire.h"

#define PATIENCE deadline_in(10000)
#define EPOCH 7

static const uint8_t pod_key[POD_KEY_SIZE] = {1, 2, 3};
static const char zeros[MESSAGE_LARGEST_RAW + 1];

static const struct message request = {MESSAGE_EXEC, {"{}", 2}};
static const struct message empty_data = {MESSAGE_DATA};
static const struct message full_data = {MESSAGE_DATA, .raw = {zeros, MESSAGE_LARGEST_RAW}};

/* cmocka's assertions cannot jump out of a task, so a scenario notes its first failure. */
static int failed_line;
#define CHECK(condition) (failed_line = failed_line ?: (condition) ? 0 : __LINE__)

/* A proxy's link to an agent, which is either a link too or a bare wire that can break rules. */
static struct {
    bool is_agent_bare;
    const uint8_t *agent_key;
    struct stream *agent_stream;
    struct wire wire;
    struct link *proxy;
    struct link *agent;
    int proxy_result;
    int agent_result;

    struct task_group tasks;
    struct channel *accepted;
    struct waiters acceptors;
} pair;

static void on_channel(struct channel *channel)
{
    pair.accepted = channel;
    task_wake_all(&pair.acceptors);
}

static void run_agent(void *argument)
{
    struct error err;
    if (pair.is_agent_bare) {
        pair.wire.stream = pair.agent_stream;
        pair.agent_result = wire_accept(&pair.wire, pair.agent_key, PATIENCE, &err);
        return;
    }
    pair.agent_result = link_accept(pair.agent_stream, pair.agent_key, PATIENCE, &pair.agent, &err)
                            ?: link_run(pair.agent, on_channel, &err);
}

static void run_proxy(void *argument)
{
    struct error err;
    pair.proxy_result = link_run(pair.proxy, NULL, &err);
}

static int connect_pair(bool is_agent_bare, const uint8_t *agent_key)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds) < 0)
        abort();
    pair = (typeof(pair)){is_agent_bare, agent_key, stream_open(fds[1])};
    task_group_spawn(&pair.tasks, run_agent, NULL);

    struct error err;
    int r = link_connect(stream_open(fds[0]), pod_key, PATIENCE, &pair.proxy, &err);
    if (r < 0)
        return r;
    if (is_agent_bare)
        task_group_join(&pair.tasks);
    task_group_spawn(&pair.tasks, run_proxy, NULL);
    return 0;
}

static void end_pair(void)
{
    task_group_stop(&pair.tasks);
    stream_close(pair.wire.stream);
}

static struct channel *open_call(void)
{
    struct channel *channel = channel_open(pair.proxy, EPOCH);
    CHECK(channel_send(channel, &request, PATIENCE) == 0);
    return channel;
}

static struct channel *accept_call(void)
{
    if (!pair.accepted && task_wait(&pair.acceptors, PATIENCE) < 0)
        abort();
    struct message message;
    CHECK(channel_receive(pair.accepted, PATIENCE, &message) == 0);
    CHECK(message.type == request.type && message.json.size == 2);
    return take_pointer(&pair.accepted);
}

static int receive(struct channel *channel)
{
    struct message message;
    return channel_receive(channel, PATIENCE, &message) ?: (int)message.type;
}

static void messages_arrive_before_the_close(void *argument)
{
    CHECK(connect_pair(false, pod_key) == 0);
    cleanup_channel struct channel *caller = open_call();
    struct channel *callee = accept_call();
    CHECK(channel_epoch(callee) == EPOCH);
    const struct message sent = {MESSAGE_DATA, slice_of("{\"a\":1}"), {"x\0y", 3}};
    CHECK(channel_send(callee, &sent, PATIENCE) == 0);
    channel_close(callee);

    struct message got;
    CHECK(channel_receive(caller, PATIENCE, &got) == 0);
    CHECK(got.json.size == 7 && memcmp(got.json.data, sent.json.data, 7) == 0);
    CHECK(got.raw.size == 3 && memcmp(got.raw.data, sent.raw.data, 3) == 0);
    CHECK(receive(caller) == STREAM_EOF);
    CHECK(channel_send(caller, &empty_data, PATIENCE) == -EPIPE);
    end_pair();
}

static void a_wrong_key_fails_both_sides(void *argument)
{
    CHECK(connect_pair(false, (const uint8_t[POD_KEY_SIZE]){9}) == STREAM_EOF);
    end_pair();
    CHECK(pair.agent_result == -EBADMSG);
}

static void channels_may_send_in_another_order_than_they_opened(void *argument)
{
    CHECK(connect_pair(false, pod_key) == 0);
    cleanup_channel struct channel *first = channel_open(pair.proxy, 1);
    channel_close(channel_open(pair.proxy, 2));
    cleanup_channel struct channel *second = open_call();
    channel_close(accept_call());

    CHECK(channel_send(first, &request, PATIENCE) == 0);
    cleanup_channel struct channel *callee = accept_call();
    CHECK(channel_epoch(callee) == 1);
    end_pair();
}

static void an_unread_channel_stops_only_itself(void *argument)
{
    CHECK(connect_pair(false, pod_key) == 0);
    cleanup_channel struct channel *unread = open_call();
    cleanup_channel struct channel *flood = accept_call();
    for (int i = 0; i < 4; i++)
        CHECK(channel_send(flood, &full_data, PATIENCE) == 0);
    CHECK(channel_send(flood, &full_data, deadline_in(20)) == -ETIMEDOUT);

    cleanup_channel struct channel *other = open_call();
    cleanup_channel struct channel *answer = accept_call();
    CHECK(channel_send(answer, &empty_data, PATIENCE) == 0);
    CHECK(receive(other) == MESSAGE_DATA);

    for (int i = 0; i < 100; i++) {
        CHECK(receive(unread) == MESSAGE_DATA);
        CHECK(channel_send(flood, &full_data, PATIENCE) == 0);
    }
    end_pair();
}

static void a_close_cancels_the_task_that_asked(void *argument)
{
    CHECK(connect_pair(false, pod_key) == 0);
    struct channel *caller = open_call();
    cleanup_channel struct channel *callee = accept_call();
    channel_cancel_on_end(callee, task_current());
    channel_close(caller);
    CHECK(task_sleep(10000) == -ECANCELED);
    end_pair();
}

static void channels_outlive_an_aborted_link(void *argument)
{
    CHECK(connect_pair(false, pod_key) == 0);
    cleanup_channel struct channel *caller = open_call();
    cleanup_channel struct channel *callee = accept_call();
    link_abort(pair.proxy, -EHOSTDOWN);
    task_group_join(&pair.tasks);

    CHECK(pair.proxy_result == -EHOSTDOWN && pair.agent_result == STREAM_EOF);
    CHECK(receive(caller) == -ECONNRESET && receive(callee) == -ECONNRESET);
    CHECK(channel_send(caller, &empty_data, PATIENCE) == -ECONNRESET);
}

static void an_oversized_message_is_not_sent(void *argument)
{
    CHECK(connect_pair(false, pod_key) == 0);
    cleanup_channel struct channel *caller = open_call();
    cleanup_channel struct channel *callee = accept_call();
    const struct message large = {MESSAGE_DATA, {zeros, MESSAGE_LARGEST_REPLY_JSON + 1}};
    CHECK(channel_send(callee, &large, PATIENCE) == -EMSGSIZE);
    CHECK(channel_send(caller, &large, PATIENCE) == 0);
    CHECK(receive(callee) == MESSAGE_DATA);
    end_pair();
}

static void a_small_call_sends_nothing_but_its_request(void *argument)
{
    CHECK(connect_pair(true, pod_key) == 0);
    struct channel *caller = open_call();
    wire_send(&pair.wire, 1, EPOCH, &empty_data);
    wire_send(&pair.wire, 1, EPOCH, &(struct message){MESSAGE_CLOSE});
    CHECK(receive(caller) == MESSAGE_DATA);
    CHECK(receive(caller) == STREAM_EOF);
    channel_close(caller);
    cleanup_channel struct channel *next = open_call();

    struct error err;
    struct frame frame;
    for (uint32_t id = 1; id <= 2; id++) {
        CHECK(wire_receive(&pair.wire, PATIENCE, &frame, &err) == 0);
        CHECK(frame.channel == id && frame.message.type == request.type);
    }
    end_pair();
}

static void a_peer_that_reads_nothing_holds_senders_back(void *argument)
{
    CHECK(connect_pair(true, pod_key) == 0);
    int r = 0;
    for (int i = 0; r == 0 && i < 1000; i++) {
        cleanup_channel struct channel *caller = channel_open(pair.proxy, EPOCH);
        r = channel_send(caller, &full_data, deadline_in(20));
    }
    CHECK(r == -ETIMEDOUT);
    end_pair();
}

static void a_breach_ends_the_link(void *argument)
{
    const struct {
        uint32_t channel;
        uint32_t epoch;
        struct message message;
        int count;
        int result;
    } breaches[] = {
        {1, EPOCH, full_data, 5, -EPROTO},
        {1, EPOCH, empty_data, 10000, -EPROTO},
        {1, EPOCH + 1, empty_data, 1, -EPROTO},
        {0, EPOCH, empty_data, 1, -EPROTO},
        {2, EPOCH, request, 1, -EPROTO},
        {1, EPOCH, {MESSAGE_HELLO}, 1, -EPROTO},
        {1, EPOCH, {MESSAGE_CLOSE}, 2, -EPROTO},
        {1, EPOCH, {MESSAGE_CREDIT}, 1, -EPROTO},
        {1, EPOCH, {MESSAGE_CREDIT, .raw = {"\0\0\1\0", 4}}, 1, -EPROTO},
        {1, EPOCH, {MESSAGE_DATA, {zeros, MESSAGE_LARGEST_REPLY_JSON + 1}}, 1, -EMSGSIZE},
        {1, EPOCH, {MESSAGE_DATA, .raw = {zeros, sizeof zeros}}, 1, -EMSGSIZE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(breaches); i++) {
        CHECK(connect_pair(true, pod_key) == 0);
        cleanup_channel struct channel *caller = open_call();
        for (int sent = 0; sent < breaches[i].count; sent++)
            wire_send(&pair.wire, breaches[i].channel, breaches[i].epoch, &breaches[i].message);
        task_group_wait(&pair.tasks, 0, PATIENCE);
        CHECK(pair.proxy_result == breaches[i].result);
        end_pair();
    }
}

static void a_frame_out_of_sequence_ends_the_link(void *argument)
{
    CHECK(connect_pair(true, pod_key) == 0);
    cleanup_channel struct channel *caller = open_call();
    pair.wire.sending.counter++;
    wire_send(&pair.wire, 1, EPOCH, &empty_data);
    CHECK(receive(caller) == -ECONNRESET);
    end_pair();
    CHECK(pair.proxy_result == -EBADMSG);
}

static void run_scenario(void **scenario)
{
    failed_line = 0;
    task_run_main((task_function *)*scenario, NULL);
    if (failed_line)
        fail_msg("the check on line %d failed", failed_line);
}

#define SCENARIO(function)                                                                         \
    {                                                                                              \
#function, run_scenario, .initial_state = (void *)(function)                               \
    }

#define SAMPLE_SIZE (FRAME_HEAD_SIZE + 5 + SHA256_SIZE)
#define SAMPLE_RAW_AT (FRAME_HEAD_SIZE + 2)

static void make_sample(const struct frame_signer *signer, uint8_t bytes[SAMPLE_SIZE])
{
    const struct frame frame = {1, 0x0102, 3, {MESSAGE_DATA, {"{}", 2}, {"raw", 3}}};
    memcpy(bytes + FRAME_HEAD_SIZE, "{}raw", 5);
    frame_seal(&frame, signer, bytes, bytes + FRAME_HEAD_SIZE + 5);
}

static bool is_accepted(const uint8_t *bytes, size_t size, const struct frame_signer *signer)
{
    struct frame frame;
    size_t needed;
    int r = frame_parse((struct slice){(const char *)bytes, size}, (struct frame_limits){64, 64},
                        &frame, &needed);
    assert_true(r != -EAGAIN || needed > size);
    return r == 0 && frame_is_authentic(&frame, signer);
}

static void a_frame_is_laid_out_as_documented(void **state)
{
    const struct frame_signer signer = {0};
    uint8_t bytes[SAMPLE_SIZE];
    make_sample(&signer, bytes);
    const uint8_t head[] = {1, 12, 17, 0, 0, 0, 2, 1, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0};
    assert_memory_equal(bytes, head, sizeof head);
    for (size_t size = 0; size <= SAMPLE_SIZE; size++)
        assert_int_equal(is_accepted(bytes, size, &signer), size == SAMPLE_SIZE);
}

static void every_signed_bit_counts(void **state)
{
    for (int skips_raw = 0; skips_raw <= 1; skips_raw++) {
        const struct frame_signer signer = {.key = {5}, .counter = 9, .skips_raw = skips_raw};
        for (size_t bit = 0; bit < (size_t)8 * SAMPLE_SIZE; bit++) {
            uint8_t bytes[SAMPLE_SIZE];
            make_sample(&signer, bytes);
            bytes[bit / 8] ^= 1 << bit % 8;
            bool is_raw = bit / 8 >= SAMPLE_RAW_AT && bit / 8 < SAMPLE_RAW_AT + 3;
            assert_int_equal(is_accepted(bytes, sizeof bytes, &signer), skips_raw && is_raw);
        }
    }
}

static void a_pod_key_depends_on_the_secret_and_the_pod(void **state)
{
    uint8_t keys[4][POD_KEY_SIZE];
    link_derive_pod_key("secret", "pod1", keys[0]);
    link_derive_pod_key("secret", "pod1", keys[1]);
    link_derive_pod_key("secret", "pod2", keys[2]);
    link_derive_pod_key("other", "pod1", keys[3]);
    assert_memory_equal(keys[0], keys[1], POD_KEY_SIZE);
    assert_memory_not_equal(keys[0], keys[2], POD_KEY_SIZE);
    assert_memory_not_equal(keys[0], keys[3], POD_KEY_SIZE);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_laid_out_as_documented),
        cmocka_unit_test(every_signed_bit_counts),
        cmocka_unit_test(a_pod_key_depends_on_the_secret_and_the_pod),
        SCENARIO(messages_arrive_before_the_close),
        SCENARIO(a_wrong_key_fails_both_sides),
        SCENARIO(channels_may_send_in_another_order_than_they_opened),
        SCENARIO(an_unread_channel_stops_only_itself),
        SCENARIO(a_close_cancels_the_task_that_asked),
        SCENARIO(channels_outlive_an_aborted_link),
        SCENARIO(an_oversized_message_is_not_sent),
        SCENARIO(a_small_call_sends_nothing_but_its_request),
        SCENARIO(a_peer_that_reads_nothing_holds_senders_back),
        SCENARIO(a_breach_ends_the_link),
        SCENARIO(a_frame_out_of_sequence_ends_the_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
