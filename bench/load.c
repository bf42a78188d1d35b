#include "load.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "crowd.h"
#include "interrupt.h"
#include "sandbox.h"

#define MOST_EVENTS 64

static void close_client(void *client)
{
    client_close(client);
}

struct http_load http_load_new(struct arena *arena, int port, size_t count)
{
    struct caller *callers = arena_alloc(arena, count * sizeof *callers);
    for (size_t i = 0; i < count; i++) {
        callers[i].client = client_of(port);
        arena_defer(arena, close_client, &callers[i].client);
    }
    return (struct http_load){callers, count};
}

static int watch_callers(const struct http_load *load, int epoll_fd, struct error *err)
{
    for (struct caller *caller = load->callers; caller < load->callers + load->count; caller++) {
        int r = client_connect(&caller->client, err);
        if (r < 0)
            return r;
        struct epoll_event event = {EPOLLIN, {.ptr = caller}};
        if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, caller->client.fd, &event) < 0)
            return error_set(err, -errno, "watch a connection");
    }
    return 0;
}

static int send_request(struct caller *caller, struct error *err)
{
    caller->sent_at = now_ms();
    return client_send(&caller->client, caller->request, err);
}

/* Gives 1 once the caller has had its last reply. */
static int advance(struct caller *caller, double end, struct tally *tally, struct error *err)
{
    int r = client_receive(&caller->client, err);
    if (r <= 0)
        return r;
    double now = now_ms();
    samples_add(&tally->latencies, now - caller->sent_at);

    r = caller->expected.size ? client_expect(&caller->client, caller->expected, err)
                              : sandbox_check_result(&caller->client, err);
    return r ?: now < end ? send_request(caller, err) : 1;
}

static int drain(int epoll_fd, size_t busy, double end, struct tally *tally, struct error *err)
{
    while (busy > 0) {
        struct epoll_event events[MOST_EVENTS];
        int count = TEMP_FAILURE_RETRY(
            epoll_wait(epoll_fd, events, MOST_EVENTS, CLIENT_TIMEOUT_SECONDS * 1000));
        if (count <= 0)
            return error_set(err, count ? -errno : -ETIMEDOUT, "wait for %zu replies", busy);
        for (int i = 0; i < count; i++) {
            int r = advance(events[i].data.ptr, end, tally, err);
            if (r < 0)
                return r;
            busy -= r;
        }
    }
    return 0;
}

int load_http(void *context, double duration_ms, struct tally *tally, struct error *err)
{
    const struct http_load *load = context;
    cleanup_fd int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0)
        return error_set(err, -errno, "create an epoll set");
    int r = watch_callers(load, epoll_fd, err);

    double cpu_before = thread_cpu_ms();
    double start = now_ms();
    for (size_t i = 0; r == 0 && i < load->count; i++)
        r = send_request(&load->callers[i], err);
    r = r ?: drain(epoll_fd, load->count, start + duration_ms, tally, err);
    tally->elapsed_ms += now_ms() - start;
    tally->own_cpu_ms += thread_cpu_ms() - cpu_before;
    return r;
}

static int keep_spawning(void *context, struct runner *runner, struct error *err)
{
    struct bare_load *load = context;
    int r;
    do {
        double elapsed_ms = 0;
        r = bare_time(&load->bare, &elapsed_ms, err);
        samples_add(&runner->latencies, elapsed_ms);
    } while (r == 0 && now_ms() < runner->began_at + load->duration_ms);
    return r;
}

int load_bare(void *context, double duration_ms, struct tally *tally, struct error *err)
{
    struct bare_load *load = context;
    load->duration_ms = duration_ms;
    double start = now_ms();
    int r = crowd_run(load->threads, keep_spawning, load, &tally->latencies, err);
    tally->elapsed_ms += now_ms() - start;
    return r;
}

static int keep_cycling(void *context, struct runner *runner, struct error *err)
{
    const struct cycle_load *load = context;
    struct bench *visitor = &load->visitors[runner->index];
    double end = runner->began_at + load->duration_ms;
    double due = runner->began_at + load->period_ms * (double)runner->index / (double)load->count;
    while (MAX(due, now_ms()) < end) {
        int r = due > now_ms() ? pause_ms((int64_t)(due - now_ms()), err) : 0;
        if (r < 0)
            return r;

        cleanup_arena struct arena arena = {0};
        const char *id = NULL;
        double start = now_ms();
        r = sandbox_create(visitor, &arena, &id, err);
        samples_add(&runner->latencies, now_ms() - start);
        if (r < 0 ||
            (r = sandbox_run_command(visitor, id, err) ?: sandbox_stop_all(visitor, err)) < 0)
            return r;
        due = start + load->period_ms;
    }
    return 0;
}

int load_cycles(void *context, double duration_ms, struct tally *tally, struct error *err)
{
    struct cycle_load *load = context;
    load->duration_ms = duration_ms;
    double start = now_ms();
    int r = crowd_run(load->count, keep_cycling, load, &tally->latencies, err);
    r = r ?: bench_settle(load->bench, err);
    tally->elapsed_ms += now_ms() - start;
    return r;
}

double cycle_load_warm_percent(const struct cycle_load *load)
{
    double warm = 0, all = 0;
    for (size_t i = 0; i < load->count; i++) {
        warm += (double)load->visitors[i].warm_creates;
        all += (double)load->visitors[i].creates;
    }
    return 100 * warm / all;
}
