#include "common/log.h"

#include <unistd.h>

#include "common/task.h"
#include "common/text.h"

const char *const log_level_names[] = {"debug", "info", "warn", "error", NULL};

static void flush(struct deferred *deferred);

static struct {
    const char *service;
    enum log_level least;
    struct buffer pending;
    struct deferred flush;
} logger = {.service = "emberpod", .least = LOG_LEVEL_INFO, .flush.run = flush};

static void flush(struct deferred *deferred)
{
    struct buffer *pending = &logger.pending;
    while (pending->size > 0) {
        ssize_t size = write(STDERR_FILENO, pending->data, pending->size);
        if (size >= 0 || errno != EINTR)
            buffer_consume(pending, size > 0 ? (size_t)size : pending->size);
    }
    buffer_trim(pending);
}

void log_setup(const char *service, enum log_level least)
{
    logger.service = service;
    logger.least = least;
}

static void append_field(struct buffer *line, struct log_field field)
{
    if (!field.is_number && !field.text)
        return;
    buffer_append_text(line, ",\"");
    buffer_append_text(line, field.name);
    buffer_append_text(line, "\":");
    if (field.is_number)
        buffer_append_int(line, field.number);
    else
        text_append_json(line, slice_of(field.text));
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    if (level < logger.least)
        return;

    struct buffer *line = &logger.pending;
    char time[TIMESTAMP_SIZE];
    const char *request_id = task_request_id();
    buffer_append_text(line, "{\"time\":");
    text_append_json(line, slice_of(clock_format(clock_unix_ms(), time)));
    append_field(line, LOG_TEXT("level", log_level_names[level]));
    append_field(line, LOG_TEXT("service", logger.service));
    append_field(line, LOG_TEXT("message", message));
    append_field(line, LOG_TEXT("request_id", *request_id ? request_id : NULL));
    for (; fields->name; fields++)
        append_field(line, *fields);
    buffer_append_text(line, "}\n");

    /* Routine lines go out after the replies that they describe. Trouble may precede a crash. */
    if (task_current() && level < LOG_LEVEL_WARN)
        task_defer(&logger.flush);
    else
        flush(NULL);
}
