#include "blob/format.h"

#include <time.h>

#include "common/base64.h"
#include "common/clock.h"
#include "common/text.h"

static const char *find(const char *start, const char *end, const char *text)
{
    return start ? memmem(start, end - start, text, strlen(text)) : NULL;
}

static struct slice content_of(struct slice xml, const char *name)
{
    cleanup_free char *opening = xasprintf("<%s", name);
    cleanup_free char *closing = xasprintf("</%s>", name);
    const char *end = xml.data + xml.size;
    const char *start = xml.data;
    do {
        if (!(start = find(start, end, opening)))
            return (struct slice){0};
        start += strlen(opening);
    } while (start < end && *start != '>' && *start != ' ');

    start = find(start, end, ">");
    const char *stop = find(start, end, closing);
    return stop ? (struct slice){start + 1, stop - start - 1} : (struct slice){0};
}

/* Gives the character at `*text`, and steps over it. */
static char take_character(const char **text)
{
    static const char *const entities[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;"};
    for (size_t i = 0; **text == '&' && i < ARRAY_SIZE(entities); i++) {
        const char *rest = after_prefix(*text, entities[i] + 1);
        if (rest) {
            *text = rest;
            return entities[i][0];
        }
    }
    return *(*text)++;
}

const char *xml_text(struct arena *arena, struct slice xml, const char *name)
{
    struct slice content = xml.data ? content_of(xml, name) : xml;
    if (content.size == 0)
        return NULL;
    char *text = arena_copy(arena, content);
    char *to = text;
    for (const char *from = text; *from;)
        *to++ = take_character(&from);
    *to = '\0';
    return text;
}

const char *date_text(struct arena *arena, const char *format, int64_t unix_ms)
{
    char text[TIMESTAMP_SIZE];
    struct tm parts;
    gmtime_r(&(time_t){unix_ms / 1000}, &parts);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    strftime(text, sizeof text, format, &parts);
#pragma GCC diagnostic pop
    return arena_strdup(arena, text);
}

int64_t date_parse(const char *text)
{
    struct tm parts = {0};
    bool is_date = text && strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    return is_date ? 1000 * (int64_t)timegm(&parts) : 0;
}

const char *as_base64(struct arena *arena, struct slice bytes)
{
    cleanup_buffer struct buffer text = {0};
    base64_append(&text, bytes);
    return arena_copy(arena, buffer_slice(&text));
}

const char *as_base64url(struct arena *arena, struct slice bytes)
{
    cleanup_buffer struct buffer text = {0};
    base64url_append(&text, bytes);
    return arena_copy(arena, buffer_slice(&text));
}

const char *as_hex(struct arena *arena, struct slice bytes)
{
    char *text = arena_alloc(arena, 2 * bytes.size + 1);
    text_to_hex(bytes.data, bytes.size, text);
    return text;
}

const char *as_query(struct arena *arena, const struct parameter *parameters)
{
    cleanup_buffer struct buffer query = {0};
    for (; parameters && parameters->name; parameters++)
        text_append_parameter(&query, parameters->name, parameters->value);
    return arena_copy(arena, buffer_slice(&query));
}
