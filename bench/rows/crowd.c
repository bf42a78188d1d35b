/* Many clients at once, on a large pool. */
#include "../crowd.h"
#include "../load.h"
#include "../sandbox.h"
#include "../turns.h"

#define BURST 100
#define PAPER_POOL 40
/* The paper's 10 clients make about 50 requests a second. */
#define PAPER_PERIOD_MS 200

static const struct pace burst_pace = {1, true, 500, 5};

struct burst {
    int (*run)(void *context, struct runner *runner, struct error *err);
    struct bench *visitors; /* ours */
    struct bare bwrap;      /* the baseline's */
    int turns;
    struct samples all;
};

static void burst_clear(struct burst *burst)
{
    samples_clear(&burst->all);
}

static int create_and_run(void *context, struct runner *runner, struct error *err)
{
    struct bench *visitor = &((struct burst *)context)->visitors[runner->index];
    cleanup_arena struct arena arena = {0};
    const char *id = NULL;
    int r = client_call(&visitor->api, sandbox_create_request(visitor, &arena, WARM), err);
    r = r ?: sandbox_accept(visitor, &arena, WARM, &id, err) ?: sandbox_run_command(visitor, id, err);
    samples_add(&runner->latencies, now_ms() - runner->began_at);
    return r;
}

static int run_bwrap(void *context, struct runner *runner, struct error *err)
{
    int r = bare_time(&((struct burst *)context)->bwrap, &(double){0}, err);
    samples_add(&runner->latencies, now_ms() - runner->began_at);
    return r;
}

static int time_burst(void *context, double *ret_ms, struct error *err)
{
    struct burst *burst = context;
    cleanup_samples struct samples times = {0};
    int r = crowd_run(BURST, burst->run, burst, &times, err);
    for (size_t i = 0; r == 0 && burst->visitors && i < BURST; i++)
        r = sandbox_stop_all(&burst->visitors[i], err);
    if (r < 0)
        return r;
    if (burst->turns++ >= burst_pace.warm_up_turns)
        samples_add_all(&burst->all, &times);
    *ret_ms = samples_summarize(&times).p50;
    return 0;
}

static int measure_burst(struct bench *bench, struct arena *arena, struct figures *ret,
                         struct error *err)
{
    CLEANUP(burst_clear) struct burst ours = {create_and_run, bench_visitors(bench, arena, BURST)};
    CLEANUP(burst_clear) struct burst theirs = {run_bwrap};
    int r = bare_bwrap(bench, arena, &theirs.bwrap, err);
    if (r < 0 || (r = turns_alternate(bench, &burst_pace, (struct side){time_burst, &ours},
                                      (struct side){time_burst, &theirs}, ret, err)) < 0)
        return r;
    ret->ours = samples_summarize(&ours.all);
    ret->theirs = samples_summarize(&theirs.all);
    return 0;
}

static int measure_clients(size_t count, double paper_rate, struct bench *bench,
                           struct arena *arena, struct figures *ret, struct error *err)
{
    struct cycle_load cycles = {bench, bench_visitors(bench, arena, count), count, PAPER_PERIOD_MS};
    struct tally tally = {0};
    int r = load_cycles(&cycles, 1000 * (double)bench->seconds, &tally, err);
    if (r == 0) {
        ret->ours = samples_summarize(&tally.latencies);
        ret->value = 1000 * (double)ret->ours.count / tally.elapsed_ms;
        ret->baseline = paper_rate;
        ret->note = arena_printf(arena, "%.1f%% were warm", cycle_load_warm_percent(&cycles));
    }
    samples_clear(&tally.latencies);
    return r;
}

static int measure_10_clients(struct bench *bench, struct arena *arena, struct figures *ret,
                              struct error *err)
{
    return measure_clients(10, 48, bench, arena, ret, err);
}

static int measure_50_clients(struct bench *bench, struct arena *arena, struct figures *ret,
                              struct error *err)
{
    return measure_clients(50, 142, bench, arena, ret, err);
}

static int measure_100_clients(struct bench *bench, struct arena *arena, struct figures *ret,
                               struct error *err)
{
    return measure_clients(100, 198, bench, arena, ret, err);
}

static int measure_200_clients(struct bench *bench, struct arena *arena, struct figures *ret,
                               struct error *err)
{
    return measure_clients(200, 210, bench, arena, ret, err);
}

const struct row crowd_rows[] = {
    {"burst", ROW_LATENCY, 0.5, measure_burst, NULL, BURST},
    {"clients_10", ROW_RATE, 0, measure_10_clients, "clients", PAPER_POOL},
    {"clients_50", ROW_RATE, 0, measure_50_clients, "clients", PAPER_POOL},
    {"clients_100", ROW_RATE, 0, measure_100_clients, "clients", PAPER_POOL},
    {"clients_200", ROW_RATE, 0, measure_200_clients, "clients", PAPER_POOL},
    {0},
};
