#include "common/clock.h"

#include <stdio.h>
#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_monotonic_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t clock_unix_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

char *clock_format(int64_t unix_ms, char out[TIMESTAMP_SIZE])
{
    time_t seconds = unix_ms / 1000;
    struct tm utc;
    size_t size = strftime(out, TIMESTAMP_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    snprintf(out + size, TIMESTAMP_SIZE - size, ".%03dZ", (int)(unix_ms % 1000));
    return out;
}
