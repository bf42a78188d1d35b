#include "ops/account/rate_limit.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/map.h"
#include "protocol/errors.h"
#include "store/rate_window.h"

/*
 * A gateway takes up to this share of a large limit at once, and spends it without asking Redis.
 * What it leaves unspent is counted too, so the limit is never exceeded.
 */
#define BATCHES_PER_LIMIT 1000
#define LARGEST_BATCH 1000
#define MOST_WINDOWS 100000

struct allowance {
    int64_t minute;
    int64_t limit;
    int64_t unspent;
    struct rate_counts admitted_here;
};

static bool is_spent(const void *value)
{
    const struct allowance *allowance = value;
    return allowance->minute + 1 < clock_unix_ms() / RATE_WINDOW_MS;
}

static struct map allowances = {.limit = MOST_WINDOWS, .free_value = free, .is_spent = is_spent};

/* Valid until the task suspends. */
static struct allowance *allowance_of(const char *name, int64_t limit, int64_t now)
{
    struct allowance *allowance = map_get(&allowances, name);
    if (!allowance) {
        allowance = xzalloc(sizeof *allowance);
        map_put(&allowances, name, allowance);
    }
    int64_t minute = now / RATE_WINDOW_MS;
    if (minute != allowance->minute) {
        int64_t previous = minute == allowance->minute + 1 ? allowance->admitted_here.current : 0;
        *allowance = (struct allowance){.minute = minute, .admitted_here.previous = previous};
    }
    if (allowance->limit != limit) {
        allowance->limit = limit;
        allowance->unspent = 0;
    }
    return allowance;
}

static int seconds_until_room(struct rate_counts counts, int64_t now, int64_t limit)
{
    for (int seconds = 1;; seconds++) {
        int64_t then = now + seconds * INT64_C(1000);
        if (then / RATE_WINDOW_MS != (then - 1000) / RATE_WINDOW_MS)
            counts = (struct rate_counts){.previous = counts.current};
        if (rate_window_used(counts, then) < limit)
            return seconds;
    }
}

int rate_limit_admit(const char *name, int64_t limit, const char *limiter, struct error *err)
{
    int64_t now = clock_unix_ms();
    struct allowance *allowance = allowance_of(name, limit, now);

    struct rate_counts counts = {0};
    if (allowance->unspent == 0) {
        int64_t wanted = MIN(MAX(limit / BATCHES_PER_LIMIT, 1), LARGEST_BATCH);
        int64_t taken;
        int r = rate_window_take(name, now, limit, wanted, &taken, &counts, err);
        now = clock_unix_ms();
        allowance = allowance_of(name, limit, now);
        if (r < 0) {
            counts = allowance->admitted_here;
            taken = rate_window_used(counts, now) < limit;
        }
        allowance->unspent += taken;
    }
    if (allowance->unspent > 0) {
        allowance->unspent--;
        allowance->admitted_here.current++;
        return 0;
    }

    int r = error_api(err, ERROR_RATE_LIMIT_EXCEEDED, "%s allows %" PRId64 " requests a minute",
                      limiter, limit);
    error_details(err, "{\"limit\":%" PRId64 "}", limit);
    err->retry_after_seconds = seconds_until_room(counts, now, limit);
    return r;
}

void rate_limit_give_back(const char *name, int64_t then)
{
    rate_window_give_back(name, then);
    struct allowance *allowance = map_get(&allowances, name);
    if (!allowance)
        return;
    struct rate_counts *counts = &allowance->admitted_here;
    int64_t *count =
        allowance->minute == then / RATE_WINDOW_MS ? &counts->current : &counts->previous;
    *count = MAX(*count - 1, 0);
}
