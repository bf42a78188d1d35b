#include "common/mask.h"

#include <ctype.h>

void mask_add(struct mask *mask, struct slice text)
{
    assert(text.size > 0);
    const struct slice *texts = (const struct slice *)mask->texts.data;
    for (size_t i = 0; i < mask->texts.size / sizeof *texts; i++)
        if (texts[i].size == text.size && memcmp(texts[i].data, text.data, text.size) == 0)
            return;
    text.data = arena_copy(&mask->arena, text);
    buffer_append(&mask->texts, &text, sizeof text);
    mask->longest = MAX(mask->longest, text.size);
}

/*
 * Two matches that overlap, `period` apart, may start a run of them. Gives the last, without the
 * search for each that would make a text such as "aaaa" take quadratic time.
 */
static const char *last_of_run(const char *match, size_t period, struct slice text, const char *end)
{
    const char *repeated = text.data + text.size - period;
    while ((size_t)(end - match) >= text.size + period &&
           memcmp(match + text.size, repeated, period) == 0)
        match += period;
    return match;
}

static void overwrite_text(struct slice text, struct slice bytes, char *copy)
{
    const char *end = bytes.data + bytes.size;
    const char *last = NULL;
    for (const char *from = bytes.data; (from = memmem(from, end - from, text.data, text.size));
         from = last + 1) {
        bool overlaps = last && (size_t)(from - last) < text.size;
        last = overlaps ? last_of_run(from, from - last, text, end) : from;
        memset(copy + (from - bytes.data), '*', last - from + text.size);
    }
}

/* Searches `bytes`, and writes to the same places in `copy`. */
static void overwrite(const struct mask *mask, struct slice bytes, char *copy)
{
    const struct slice *texts = (const struct slice *)mask->texts.data;
    for (size_t i = 0; i < mask->texts.size / sizeof *texts; i++)
        overwrite_text(texts[i], bytes, copy);
}

/* How many bytes at the end could belong to a text that is not yet complete. */
static size_t open_tail(const struct mask *mask)
{
    const struct buffer *seen = &mask->seen;
    size_t size = 0;
    while (size < seen->size && size + 1 < mask->longest &&
           !iscntrl((unsigned char)seen->data[seen->size - size - 1]))
        size++;
    return size;
}

static void release_all_but(struct mask *mask, size_t kept, struct buffer *out)
{
    if (mask->held <= kept)
        return;
    buffer_append(out, mask->masked.data + mask->masked.size - mask->held, mask->held - kept);
    mask->held = kept;
}

void mask_feed(struct mask *mask, struct slice bytes, struct buffer *out)
{
    if (bytes.size == 0)
        return;
    buffer_append(&mask->seen, bytes.data, bytes.size);
    buffer_append(&mask->masked, bytes.data, bytes.size);
    mask->held += bytes.size;
    overwrite(mask, buffer_slice(&mask->seen), mask->masked.data);

    size_t tail = open_tail(mask);
    release_all_but(mask, tail, out);
    buffer_consume(&mask->seen, mask->seen.size - tail);
    buffer_consume(&mask->masked, mask->masked.size - tail);
}

void mask_release(struct mask *mask, struct buffer *out)
{
    release_all_but(mask, 0, out);
}

const char *mask_text(const struct mask *mask, struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);
    overwrite(mask, slice_of(text), copy);
    return copy;
}

void mask_clear(struct mask *mask)
{
    arena_clear(&mask->arena);
    buffer_clear(&mask->texts);
    buffer_clear(&mask->seen);
    buffer_clear(&mask->masked);
    *mask = (struct mask){0};
}
