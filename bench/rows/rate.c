/* Calls a second under load, ours and the baseline's in alternating spells. */
#include <uv.h>

#include "../interrupt.h"
#include "../load.h"
#include "../nginx.h"
#include "../row.h"
#include "../sandbox.h"

#define CLIENTS 32
#define SPELL_MS 500
#define PAUSE_MS 50
/* With one, a core would idle whenever a shell and its parent met on another. */
#define SPAWNERS_PER_CORE 2
#define CHURNERS 2
#define CHURN_SPELL_MS 2000

struct side {
    int (*run)(void *context, double duration_ms, struct tally *tally, struct error *err);
    void *context;
    struct tally tally;
};

static int take_turns(double spell_ms, struct side *ours, struct side *theirs, struct error *err)
{
    int r = pause_ms(PAUSE_MS, err) ?: ours->run(ours->context, spell_ms, &ours->tally, err);
    r = r ?: pause_ms(PAUSE_MS, err);
    return r ?: theirs->run(theirs->context, spell_ms, &theirs->tally, err);
}

static void forget(struct side *side)
{
    samples_clear(&side->tally.latencies);
    side->tally = (struct tally){0};
}

static int alternate(struct bench *bench, double spell_ms, struct side *ours, struct side *theirs,
                     struct figures *ret, struct error *err)
{
    int r = bench_settle(bench, err) ?: take_turns(spell_ms, ours, theirs, err);
    forget(ours);
    forget(theirs);

    double end = now_ms() + 1000 * (double)bench->seconds;
    while (r == 0 && now_ms() < end)
        r = take_turns(spell_ms, ours, theirs, err);
    if (r < 0)
        return r;
    ret->ours = samples_summarize(&ours->tally.latencies);
    ret->theirs = samples_summarize(&theirs->tally.latencies);
    ret->value = 1000 * (double)ret->ours.count / ours->tally.elapsed_ms;
    ret->baseline = 1000 * (double)ret->theirs.count / theirs->tally.elapsed_ms;
    return 0;
}

static double generator_percent(const struct side *side)
{
    return 100 * side->tally.own_cpu_ms / side->tally.elapsed_ms;
}

static int measure_exec_rate(struct bench *bench, struct arena *arena, struct figures *ret,
                             struct error *err)
{
    struct bare_load shell = {(size_t)SPAWNERS_PER_CORE * uv_available_parallelism()};
    struct http_load load = http_load_new(arena, bench->api.port, CLIENTS);
    int r = bare_shell(bench, arena, &shell.bare, err);
    for (size_t i = 0; r == 0 && i < load.count; i++) {
        const char *id;
        if ((r = sandbox_create(bench, arena, &id, err)) == 0)
            load.callers[i].request = sandbox_command_request(bench, arena, id);
    }

    CLEANUP(forget) struct side ours = {load_http, &load};
    CLEANUP(forget) struct side theirs = {load_bare, &shell};
    if (r < 0 || (r = alternate(bench, SPELL_MS, &ours, &theirs, ret, err)) < 0)
        return r;
    ret->note =
        arena_printf(arena, "the generator took %.0f%% of a core", generator_percent(&ours));
    return 0;
}

static struct http_load same_call(struct arena *arena, int port, struct slice request,
                                  const char *reply)
{
    struct http_load load = http_load_new(arena, port, CLIENTS);
    for (size_t i = 0; i < load.count; i++) {
        load.callers[i].request = request;
        load.callers[i].expected = slice_of(reply);
    }
    return load;
}

/* A status call, and the reply that every later one must repeat. */
static int ask_status(struct bench *bench, struct arena *arena, struct slice *ret_request,
                      const char **ret_reply, struct error *err)
{
    const char *id;
    int r = sandbox_create(bench, arena, &id, err);
    if (r < 0)
        return r;

    cJSON *status;
    struct slice request = sandbox_request(bench, arena, "GET", id, "status", NULL);
    r = client_call(&bench->api, request, err);
    if (r < 0 || (r = client_read_json(&bench->api, 200, arena, &status, err)) < 0)
        return r;
    if (!streq(json_get_text(status, "sandbox_id", ""), id) ||
        !streq(json_get_text(status, "status", ""), "running"))
        return client_reject(&bench->api, "the status of a running sandbox", err);
    *ret_request = request;
    *ret_reply = arena_copy(arena, bench->api.body);
    return 0;
}

static int measure_gateway_rate(struct bench *bench, struct arena *arena, struct figures *ret,
                                struct error *err)
{
    struct slice request = {0};
    const char *reply = "";
    int r = ask_status(bench, arena, &request, &reply, err);
    if (r < 0)
        return r;

    struct nginx nginx = {0};
    r = nginx_start_fixed(&nginx, arena, reply, err);
    struct http_load to_gateway = same_call(arena, bench->api.port, request, reply);
    struct http_load to_nginx = same_call(arena, nginx.port, request, reply);
    CLEANUP(forget) struct side ours = {load_http, &to_gateway};
    CLEANUP(forget) struct side theirs = {load_http, &to_nginx};
    r = r ?: alternate(bench, SPELL_MS, &ours, &theirs, ret, err);
    if (r == 0)
        ret->note = arena_printf(arena, "the generator took %.0f%% of a core, and %.0f%% for nginx",
                                 generator_percent(&ours), generator_percent(&theirs));
    int removed = server_remove(&nginx.server, r < 0 ? &(struct error){0} : err);
    return r ?: removed;
}

static int measure_churn(struct bench *bench, struct arena *arena, struct figures *ret,
                         struct error *err)
{
    struct bare_load bwrap = {CHURNERS};
    struct cycle_load cycles = {bench, bench_visitors(bench, arena, CHURNERS), CHURNERS};
    CLEANUP(forget) struct side ours = {load_cycles, &cycles};
    CLEANUP(forget) struct side theirs = {load_bare, &bwrap};
    int r = bare_bwrap(bench, arena, &bwrap.bare, err);
    if (r < 0 || (r = alternate(bench, CHURN_SPELL_MS, &ours, &theirs, ret, err)) < 0)
        return r;
    ret->note = arena_printf(arena, "%.1f%% were warm", cycle_load_warm_percent(&cycles));
    return 0;
}

const struct row rate_rows[] = {
    {"exec_rate", ROW_RATE, 0.6, measure_exec_rate},
    {"gateway_rate", ROW_RATE, 0.3, measure_gateway_rate},
    {"churn", ROW_RATE, 0.35, measure_churn},
    {0},
};
