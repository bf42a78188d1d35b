#include "safe_text.h"

#include "common/text.h"

/* Of the character at `text` if it is a control, breaks the line or turns text around; else 0. */
static size_t size_if_unsafe(const unsigned char *text, unsigned *ret_code)
{
    *ret_code = text[0];
    if (text[0] < ' ' || text[0] == 0x7F)
        return 1;
    *ret_code = text[1];
    if (text[0] == 0xC2 && text[1] >= 0x80 && text[1] < 0xA0)
        return 2;
    if (text[0] != 0xE2 || !text[1] || !text[2])
        return 0;
    unsigned code = *ret_code = 0x2000 | (text[1] & 0x3FU) << 6 | (text[2] & 0x3FU);
    bool is_unsafe = code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
                     (code >= 0x2066 && code <= 0x2069);
    return is_unsafe ? 3 : 0;
}

static size_t size_if_colour(const char *text)
{
    const char *rest = after_prefix(text, "\033[");
    rest = rest ? rest + strspn(rest, "0123456789;:") : "";
    return *rest == 'm' ? (size_t)(rest + 1 - text) : 0;
}

static const char *escape(struct arena *arena, const char *original, bool keeps_lines)
{
    /* Alone, the bytes from 0x80 to 0x9F are controls to some terminals. */
    cleanup_free char *mended = xstrdup(original);
    utf8_mend(mended);
    cleanup_buffer struct buffer safe = {0};
    for (const char *text = mended; *text;) {
        unsigned code;
        size_t size = size_if_unsafe((const unsigned char *)text, &code);
        if (!size || (keeps_lines && strchr("\n\t", *text)))
            buffer_append(&safe, text, size = 1);
        else if (keeps_lines && *text == '\r')
            buffer_append(&safe, "\n", text[1] != '\n');
        else if (keeps_lines && size_if_colour(text))
            size = size_if_colour(text);
        else
            buffer_printf(&safe, "\\u%04x", code);
        text += size;
    }
    return arena_copy(arena, buffer_slice(&safe));
}

const char *safe_text(struct arena *arena, const char *text)
{
    return escape(arena, text, false);
}

const char *safe_lines(struct arena *arena, const char *text)
{
    return escape(arena, text, true);
}
