/* Whether calls get slower as more sandboxes live. */
#include "../calls.h"

#define FEW 100
#define MANY 1000
#define ROUNDS 2

struct times {
    struct samples exec;
    struct samples create;
};

static void times_clear(struct times *times)
{
    samples_clear(&times->exec);
    samples_clear(&times->create);
}

/* Each runs a command, so that it holds all that a used sandbox does. */
static int populate(struct bench *owner, int count, struct arena *arena, const char **ret_last,
                    struct error *err)
{
    for (int i = 0; i < count; i++) {
        int r = sandbox_create(owner, arena, ret_last, err);
        if (r < 0 || (r = sandbox_run_command(owner, *ret_last, err)) < 0)
            return r;
    }
    return 0;
}

static int time_both(struct bench *bench, struct command *command, struct times *times,
                     struct error *err)
{
    double each_ms = 1000 * (double)bench->seconds / (2 * ROUNDS);
    struct creation creation = {bench, WARM, false};
    int r = bench_settle(bench, err);
    r = r
            ?: turns_repeat(bench, &command_pace, (struct side){time_command, command}, each_ms,
                            &times->exec, err);
    return r
               ?: turns_repeat(bench, &create_pace, (struct side){time_creation, &creation},
                               each_ms, &times->create, err);
}

static struct figures compare(struct samples *many, struct samples *few)
{
    struct figures figures = {.ours = samples_summarize(many), .theirs = samples_summarize(few)};
    figures.value = figures.ours.p50;
    figures.baseline = figures.theirs.p50;
    return figures;
}

/* One stack grows and shrinks, since two at once would share what the crowd costs the kernel. */
static int measure_scale(struct bench *bench, struct arena *arena, struct figures *ret,
                         struct error *err)
{
    struct bench *stayers = bench_visitors(bench, arena, 1);
    struct bench *comers = bench_visitors(bench, arena, 1);
    const char *id = NULL;
    int r = populate(stayers, FEW, arena, &id, err);
    if (r < 0)
        return r;

    struct command command = {&bench->api, sandbox_command_request(bench, arena, id)};
    CLEANUP(times_clear) struct times few = {0};
    CLEANUP(times_clear) struct times many = {0};
    for (int round = 0; round < ROUNDS; round++) {
        r = time_both(bench, &command, &few, err) ?: populate(comers, MANY - FEW, arena, &id, err);
        if (r < 0 ||
            (r = time_both(bench, &command, &many, err) ?: sandbox_stop_all(comers, err)) < 0)
            return r;
    }
    /* It has been idle for longer than the gateway allows. */
    client_close(&stayers->api);

    struct figures exec = compare(&many.exec, &few.exec);
    struct figures create = compare(&many.create, &few.create);
    double exec_ratio = exec.value / exec.baseline;
    double create_ratio = create.value / create.baseline;
    *ret = exec_ratio > create_ratio ? exec : create;
    ret->note = arena_printf(arena, "the worse of exec, %.2fx, and create_warm, %.2fx", exec_ratio,
                             create_ratio);
    return 0;
}

const struct row scale_rows[] = {
    {"scale", ROW_LATENCY, 1.2, measure_scale},
    {0},
};
