#include "shell.h"

#include "common/buffer.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@"

const char *shell_quote(struct arena *arena, const char *text)
{
    if (*text && !text[strspn(text, PLAIN_CHARACTERS)])
        return text;

    cleanup_buffer struct buffer word = {0};
    for (; *text; text++) {
        if (*text == '\'')
            buffer_append_text(&word, "'\\''");
        else
            buffer_append(&word, text, 1);
    }
    return arena_printf(arena, "'%s'", buffer_text(&word));
}
