/* The agent's globs, held to fnmatch(), and its command lines. The input is a text, and a path. */
#include "fuzz.h"

#include <fnmatch.h>

#include "../../agent/files/pattern.h"
#include "../../agent/words.h"

static bool has_only(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static void check_pattern(struct arena *arena, const char *text, const char *path)
{
    struct pattern pattern;
    if (pattern_compile(arena, text, &pattern, &(struct error){0}) < 0)
        return;
    for (size_t i = 0; i < pattern.part_count; i++)
        assert(!pattern.parts[i] || (!streq(pattern.parts[i], "..") && *pattern.parts[i]));

    struct pattern_state state = pattern_start(&pattern);
    for (char *rest = arena_strdup(arena, path); rest;)
        state = pattern_step(&pattern, &state, strsep(&rest, "/"));
    /* Beyond these, shells differ among themselves. */
    if (has_only(text, "abc*?[]!") && has_only(path, "abc]!"))
        assert(state.is_match == (fnmatch(text, path, 0) == 0));
}

static void check_words(struct arena *arena, const char *line)
{
    const char **words;
    struct error err;
    if (words_split(arena, line, &words, &err) < 0)
        return;
    cleanup_buffer struct buffer quoted = {0};
    for (const char **word = words; *word; word++) {
        buffer_append_text(&quoted, " '");
        for (const char *letter = *word; *letter; letter++)
            buffer_append_text(&quoted, *letter == '\'' ? "'\\''" : (char[]){*letter, '\0'});
        buffer_append_text(&quoted, "'");
    }
    const char **again;
    assert(words_split(arena, buffer_text(&quoted), &again, &err) == 0);
    for (; *words; words++, again++)
        assert(*again && streq(*again, *words));
    assert(!*again);
}

void fuzz_one(struct slice input)
{
    cleanup_arena struct arena arena = {0};
    check_words(&arena, arena_copy(&arena, input));
    const char *text = arena_copy(&arena, take_until(&input, "\n"));
    check_pattern(&arena, text, arena_copy(&arena, input));
}
