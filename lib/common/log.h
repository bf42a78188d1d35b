/* One JSON object per line on standard error, with the current task's request id.
 * Loop thread only. */
#pragma once

#include "common/base.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
};

struct log_field {
    const char *name;
    const char *text; /* NULL leaves the field out */
    int64_t number;
    bool is_number;
};

#define LOG_TEXT(key, value) ((struct log_field){.name = (key), .text = (value)})
#define LOG_INT(key, value)                                                                        \
    ((struct log_field){.name = (key), .number = (value), .is_number = true})
#define LOG_ERROR(err) LOG_TEXT("error", (err)->message)

/* The names of the levels, in order, ending with NULL. */
extern const char *const log_level_names[];

void log_setup(const char *service, enum log_level least);
void log_write(enum log_level level, const char *message, const struct log_field *fields);

/* The message is a constant; whatever varies goes in fields. */
#define LOG_AT(level, message, ...)                                                                \
    log_write(level, message, (const struct log_field[]){{0}, ##__VA_ARGS__, {0}} + 1)
#define log_debug(...) LOG_AT(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) LOG_AT(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) LOG_AT(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_error(...) LOG_AT(LOG_LEVEL_ERROR, __VA_ARGS__)
