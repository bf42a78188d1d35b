#include "words.h"

#include "common/buffer.h"
#include "common/text.h"

#define SPACES " \t\r"
#define ACTIVE_IN_QUOTES "$`"
#define ACTIVE ACTIVE_IN_QUOTES "|&;<>()*\n"

/* A backslash at the end of a line joins it to the next. */
static const char *after_joint(const char *text)
{
    return after_prefix(text, "\\\n") ?: after_prefix(text, "\\\r\n");
}

static const char *skip_spaces(const char *text)
{
    while (after_joint(text += strspn(text, SPACES)))
        text = after_joint(text);
    return text;
}

static int refuse_syntax(char character, struct error *err)
{
    return error_api(err, ERROR_VALIDATION,
                     "this sandbox has no shell to act on the %s in the command: quote it, or send "
                     "the command as an array",
                     character == '\n' ? "line break" : (char[]){character, '\0'});
}

/* Advances both past the word. */
static int read_word(const char **text, char **out, struct error *err)
{
    char quote = '\0';
    const char *at = *text;
    while (*at && (quote || !strchr(SPACES, *at))) {
        if (quote != '\'' && after_joint(at)) {
            at = after_joint(at);
            continue;
        }
        char character = *at++;
        if (quote ? character == quote : character == '\'' || character == '"')
            quote = (char)(quote ? '\0' : character);
        else if (quote != '\'' && character == '\\' && *at &&
                 (!quote || strchr(ACTIVE_IN_QUOTES "\"\\", *at)))
            *(*out)++ = *at++;
        else if (quote != '\'' && strchr(quote ? ACTIVE_IN_QUOTES : ACTIVE, character))
            return refuse_syntax(character, err);
        else
            *(*out)++ = character;
    }
    if (quote)
        return error_api(err, ERROR_VALIDATION, "the command has a %c that is never closed", quote);
    *(*out)++ = '\0';
    *text = at;
    return 0;
}

int words_split(struct arena *arena, const char *line, const char ***ret, struct error *err)
{
    const char *text = arena_copy(arena, text_trim(slice_of(line)));
    char *out = arena_alloc(arena, strlen(text) + 1);
    cleanup_buffer struct buffer words = {0};
    while (*(text = skip_spaces(text))) {
        buffer_append(&words, &out, sizeof out);
        int r = read_word(&text, &out, err);
        if (r < 0)
            return r;
    }
    buffer_append(&words, &(char *){NULL}, sizeof(char *));
    *ret = memcpy(arena_alloc(arena, words.size), words.data, words.size);
    return 0;
}
