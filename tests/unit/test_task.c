#include "unit.h"

#include <signal.h>
#include <sys/socket.h>

#include "common/stream.h"

static struct waiters nobody;

struct cancelling {
    struct waiters gate;
    int shielded_wait;
    int later_wait;
    int timed_wait;
};

static void wait_behind_a_shield(void *argument)
{
    struct cancelling *seen = argument;
    {
        TASK_SHIELD();
        seen->shielded_wait = task_wait(&seen->gate, NO_DEADLINE);
    }
    seen->later_wait = task_wait(&nobody, NO_DEADLINE);
}

static void cancel_a_shielded_task(void *argument)
{
    struct cancelling *seen = argument;
    struct task_group group = {0};
    task_group_spawn(&group, wait_behind_a_shield, seen);
    task_sleep(0);
    task_group_cancel(&group);
    seen->timed_wait = task_group_wait(&group, 0, deadline_in(5));
    task_wake_all(&seen->gate);
    task_group_join(&group);
}

static void cancellation_waits_for_the_shield_to_end(void **state)
{
    struct cancelling seen = {.shielded_wait = 1};
    task_run_main(cancel_a_shielded_task, &seen);
    assert_int_equal(seen.timed_wait, -ETIMEDOUT);
    assert_int_equal(seen.shielded_wait, 0);
    assert_int_equal(seen.later_wait, -ECANCELED);
}

static void count_if_named(void *count)
{
    task_sleep(1);
    *(int *)count += streq(task_request_id(), "parent");
}

static void spawn_many(void *count)
{
    struct task_group group = {0};
    task_set_request_id("parent");
    for (int i = 0; i < 500; i++)
        task_group_spawn(&group, count_if_named, count);
    task_set_request_id("changed");
    task_group_join(&group);
}

static void children_inherit_the_request_id(void **state)
{
    int count = 0;
    task_run_main(spawn_many, &count);
    assert_int_equal(count, 500);
}

#define TRANSFER_SIZE (8 * MiB)

struct transfer {
    struct stream *from;
    struct stream *to;
    int64_t written;
    int64_t written_before_reading;
    int64_t matched;
    int end;
    int stalled;
};

static void write_pattern(void *argument)
{
    struct transfer *transfer = argument;
    uint64_t seed = 4;
    while (transfer->written < TRANSFER_SIZE && stream_drain(transfer->from, 60000) == 0) {
        unsigned char piece[30000];
        size_t size = seeded_random(&seed, sizeof piece);
        for (size_t i = 0; i < size; i++)
            piece[i] = transfer->written++ % 251;
        stream_write(transfer->from, piece, size);
    }
    if (stream_flush(transfer->from, 60000) == 0)
        stream_shutdown(transfer->from);
}

static void transfer_with_a_late_reader(void *argument)
{
    struct transfer *transfer = argument;
    struct task_group writer = {0};
    task_group_spawn(&writer, write_pattern, transfer);
    task_sleep(0);
    transfer->stalled = stream_flush(transfer->from, 50);
    transfer->written_before_reading = transfer->written;

    while ((transfer->end = stream_need(transfer->to, 1, NO_DEADLINE)) == 0) {
        struct slice bytes = stream_peek(transfer->to);
        for (size_t i = 0; i < bytes.size; i++)
            transfer->matched += (unsigned char)bytes.data[i] == transfer->matched % 251;
        stream_consume(transfer->to, bytes.size);
    }
    task_group_join(&writer);
    stream_close(transfer->from);
    stream_close(transfer->to);
}

static void a_stream_holds_its_writer_back_and_loses_nothing(void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct transfer transfer = {stream_open(ends[0]), stream_open(ends[1])};
    task_run_main(transfer_with_a_late_reader, &transfer);

    assert_int_equal(transfer.stalled, -ETIMEDOUT);
    assert_in_range(transfer.written_before_reading, 1, 2 * MiB);
    assert_true(transfer.written >= TRANSFER_SIZE);
    assert_int_equal(transfer.matched, transfer.written);
    assert_int_equal(transfer.end, STREAM_EOF);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cancellation_waits_for_the_shield_to_end),
        cmocka_unit_test(children_inherit_the_request_id),
        cmocka_unit_test(a_stream_holds_its_writer_back_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
