/* Sizes, CPUs, integers, times and byte ranges: what is read is in range, and can be written back.
 */
#include "fuzz.h"

#include <inttypes.h>

#include "common/text.h"
#include "ops/range.h"
#include "ops/time_bound.h"

#define YEAR_10000_MS INT64_C(253402300800000)

static void check_round_trip(const char *text, const char *padded, typeof(text_to_int) *read,
                             typeof(text_from_int) *write)
{
    int64_t value = 0;
    int64_t again = 0;
    assert(read(text, &value) == read(padded, &again) && value == again);
    assert(read(write(value, (char[QUANTITY_TEXT_SIZE]){0}), &again) && value == again);
    assert(value >= 0 || read == text_to_int);
}

static void check_times(struct arena *arena, const char *text)
{
    int64_t ms;
    int64_t again;
    if (clock_parse(text, &ms) && ms >= 0 && ms < YEAR_10000_MS)
        assert(clock_parse(clock_format(ms, (char[TIMESTAMP_SIZE]){0}), &again) && ms == again);

    int64_t start = 0;
    int64_t end = 0;
    struct error err;
    assert(time_bound_read(arena, "from", text, false, &start, &err) ==
           time_bound_read(arena, "to", text, true, &end, &err));
    assert(start >= 0 && start <= end && end <= END_OF_TIME_US);
}

static void check_range(struct arena *arena, const char *text)
{
    struct byte_range range;
    if (!range_parse(text, &range))
        return;
    assert(range.offset >= 0 && range.offset <= range.end && range.end <= RANGE_FARTHEST + 1);
    if (range.is_tail || range.offset == range.end)
        return;
    struct byte_range again;
    assert(range_parse(
        arena_printf(arena, "bytes=%" PRId64 "-%" PRId64, range.offset, range.end - 1), &again));
    assert(again.offset == range.offset && again.end == range.end);
}

void fuzz_one(struct slice input)
{
    cleanup_arena struct arena arena = {0};
    const char *text = arena_copy(&arena, input);
    const char *padded = arena_printf(&arena, " %s\r\n", text);
    check_round_trip(text, padded, text_to_bytes, text_from_bytes);
    check_round_trip(text, padded, text_to_millis, text_from_millis);
    check_round_trip(text, padded, text_to_int, text_from_int);
    check_times(&arena, text);
    check_range(&arena, text);
}
