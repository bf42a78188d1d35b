#include "turns.h"

#include "interrupt.h"

static int take_turn(struct bench *bench, const struct pace *pace, struct side side,
                     struct samples *samples, struct error *err)
{
    double elapsed_ms = 0;
    int r = pace->settles ? bench_settle(bench, err) : 0;
    r = r ?: pause_ms(pace->pause_ms, err) ?: side.time(side.context, &elapsed_ms, err);
    if (r == 0 && samples)
        samples_add(samples, elapsed_ms);
    return r;
}

int turns_repeat(struct bench *bench, const struct pace *pace, struct side side, double duration_ms,
                 struct samples *samples, struct error *err)
{
    int r = 0;
    for (int i = 0; r == 0 && i < pace->warm_up_turns; i++)
        r = take_turn(bench, pace, side, NULL, err);
    double end = now_ms() + duration_ms;
    while (r == 0 && now_ms() < end)
        r = take_turn(bench, pace, side, samples, err);
    return r;
}

int turns_alternate(struct bench *bench, const struct pace *pace, struct side ours,
                    struct side theirs, struct figures *ret, struct error *err)
{
    int r = 0;
    for (int i = 0; r == 0 && i < pace->warm_up_turns; i++)
        r = take_turn(bench, pace, ours, NULL, err) ?: take_turn(bench, pace, theirs, NULL, err);

    cleanup_samples struct samples our_samples = {0};
    cleanup_samples struct samples their_samples = {0};
    double end = now_ms() + 1000 * (double)bench->seconds;
    for (int i = 0; r == 0 && (i < pace->least_turns || now_ms() < end); i++) {
        r = take_turn(bench, pace, ours, &our_samples, err);
        r = r ?: take_turn(bench, pace, theirs, &their_samples, err);
    }
    if (r < 0)
        return r;
    ret->ours = samples_summarize(&our_samples);
    ret->theirs = samples_summarize(&their_samples);
    ret->value = ret->ours.p50;
    ret->baseline = ret->theirs.p50;
    return 0;
}
