#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

static const char hex_digits[] = "0123456789abcdef";

struct character {
    size_t size;     /* the bytes that fit its pattern, at least 1 */
    size_t expected; /* its full size; 0 if the first byte starts nothing */
};

/* Reads one multi-byte character by table 3-7 of the Unicode standard. */
static struct character read_character(const unsigned char *bytes, size_t size)
{
    unsigned char first = bytes[0];
    if (first < 0xC2 || first > 0xF4)
        return (struct character){1, 0};

    struct character character = {1, first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4};
    unsigned char low = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    unsigned char high = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    while (character.size < MIN(character.expected, size) && bytes[character.size] >= low &&
           bytes[character.size] <= high) {
        character.size++;
        low = 0x80;
        high = 0xBF;
    }
    return character;
}

static bool is_ascii_word(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return !(word & 0x8080808080808080);
}

bool utf8_is_valid(struct slice bytes)
{
    const unsigned char *data = (const unsigned char *)bytes.data;
    for (size_t i = 0; i < bytes.size;) {
        if (bytes.size - i >= sizeof(uint64_t) && is_ascii_word(data + i)) {
            i += sizeof(uint64_t);
            continue;
        }
        if (data[i] < 0x80) {
            i++;
            continue;
        }
        struct character character = read_character(data + i, bytes.size - i);
        if (character.size != character.expected)
            return false;
        i += character.size;
    }
    return true;
}

size_t utf8_unfinished_tail(struct slice bytes)
{
    const unsigned char *end = (const unsigned char *)bytes.data + bytes.size;
    for (size_t tail = 1; tail <= MIN(bytes.size, 3); tail++) {
        struct character character = read_character(end - tail, tail);
        if (character.size == tail && character.expected > tail)
            return tail;
    }
    return 0;
}

void utf8_mend(char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        struct character character = {1, 1};
        if ((unsigned char)*text >= 0x80)
            character = read_character((unsigned char *)text, end - text);
        if (character.size != character.expected)
            memset(text, '?', character.size);
        text += character.size;
    }
}

static void append_escape(struct buffer *out, unsigned char byte)
{
    static const char short_forms[] = {
        ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    if (short_forms[byte])
        buffer_append(out, (char[]){'\\', short_forms[byte]}, 2);
    else
        buffer_append(
            out, (char[]){'\\', 'u', '0', '0', hex_digits[byte >> 4], hex_digits[byte & 15]}, 6);
}

void text_append_escaped(struct buffer *out, struct slice bytes)
{
    const unsigned char *data = (const unsigned char *)bytes.data;
    size_t copied = 0;

    for (size_t i = 0; i < bytes.size;) {
        if (data[i] >= 0x80) {
            struct character character = read_character(data + i, bytes.size - i);
            if (character.size != character.expected) {
                buffer_append(out, data + copied, i - copied);
                buffer_append_text(out, "\xEF\xBF\xBD");
                copied = i + character.size;
            }
            i += character.size;
        } else if (data[i] < ' ' || data[i] == '"' || data[i] == '\\') {
            buffer_append(out, data + copied, i - copied);
            append_escape(out, data[i]);
            copied = ++i;
        } else {
            i++;
        }
    }
    buffer_append(out, data + copied, bytes.size - copied);
}

void text_append_json(struct buffer *out, struct slice bytes)
{
    buffer_reserve(out, bytes.size + 3);
    buffer_append(out, "\"", 1);
    text_append_escaped(out, bytes);
    buffer_append(out, "\"", 1);
}

void text_to_hex(const void *bytes, size_t size, char *out)
{
    for (const unsigned char *byte = bytes; size > 0; size--, byte++) {
        *out++ = hex_digits[*byte >> 4];
        *out++ = hex_digits[*byte & 15];
    }
    *out = '\0';
}

void text_append_percent_encoded(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buffer_append(out, text, 1);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}

const char *text_percent_encode(struct arena *arena, const char *text)
{
    cleanup_buffer struct buffer encoded = {0};
    text_append_percent_encoded(&encoded, text);
    return arena_copy(arena, buffer_slice(&encoded));
}

void text_append_parameter(struct buffer *form, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_append_text(form, form->size ? "&" : "");
    text_append_percent_encoded(form, name);
    buffer_append_text(form, "=");
    text_append_percent_encoded(form, value);
}

bool text_percent_decode(char *text, bool is_form)
{
    char *out = text;
    for (const char *in = text; *in; in++, out++) {
        if (*in != '%') {
            *out = (char)(is_form && *in == '+' ? ' ' : *in);
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            return false;
        *out = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
        if (*out == '\0')
            return false;
        in += 2;
    }
    *out = '\0';
    return true;
}

struct slice text_trim(struct slice text)
{
    while (text.size && isspace((unsigned char)text.data[0])) {
        text.data++;
        text.size--;
    }
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

char *text_lower(char *text)
{
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return text;
}

static bool is_word(const char *text, const char *word)
{
    struct slice trimmed = text_trim(slice_of(text));
    return trimmed.size == strlen(word) && strncasecmp(trimmed.data, word, trimmed.size) == 0;
}

bool text_to_int(const char *text, int64_t *ret)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || !is_word(end, ""))
        return false;
    *ret = value;
    return true;
}

bool text_to_bool(const char *text, bool *ret)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (is_word(text, words[i])) {
            *ret = i % 2;
            return true;
        }
    }
    return false;
}

struct unit {
    const char *name;
    int64_t factor;
};

/* Reads a decimal number and one of `units`, exactly, and rounds up as Kubernetes does. */
static bool read_quantity(const char *text, const struct unit *units, int64_t *ret)
{
    __int128 digits = 0;
    __int128 scale = 1;
    int count = 0;
    bool is_fraction = false;

    for (text = text_trim(slice_of(text)).data;; text++) {
        if (*text == '.' && !is_fraction) {
            is_fraction = true;
        } else if (isdigit((unsigned char)*text) && count++ < 24) {
            digits = digits * 10 + (*text - '0');
            scale *= is_fraction ? 10 : 1;
        } else {
            break;
        }
    }
    for (const struct unit *unit = units; count > 0 && unit->name; unit++) {
        __int128 value = (digits * unit->factor + scale - 1) / scale;
        if (is_word(text, unit->name) && value <= INT64_MAX) {
            *ret = (int64_t)value;
            return true;
        }
    }
    return false;
}

/* Largest first, with the form that we print before its other spellings. */
static const struct unit byte_units[] = {
    {"Ti", 1024 * GiB},
    {"TiB", 1024 * GiB},
    {"T", 1000000000000},
    {"TB", 1000000000000},
    {"Gi", GiB},
    {"GiB", GiB},
    {"G", 1000000000},
    {"GB", 1000000000},
    {"Mi", MiB},
    {"MiB", MiB},
    {"M", 1000000},
    {"MB", 1000000},
    {"Ki", KiB},
    {"KiB", KiB},
    {"k", 1000},
    {"kB", 1000},
    {"", 1},
    {"B", 1},
    {NULL, 0},
};
static const struct unit milli_units[] = {{"", 1000}, {"m", 1}, {NULL, 0}};

bool text_to_bytes(const char *text, int64_t *ret)
{
    return read_quantity(text, byte_units, ret);
}

bool text_to_millis(const char *text, int64_t *ret)
{
    return read_quantity(text, milli_units, ret);
}

static char *write_quantity(int64_t value, const struct unit *unit, char *out)
{
    while (value % unit->factor != 0)
        unit++;
    snprintf(out, QUANTITY_TEXT_SIZE, "%" PRId64 "%s", value / unit->factor,
             value ? unit->name : "");
    return out;
}

char *text_from_bytes(int64_t bytes, char out[QUANTITY_TEXT_SIZE])
{
    return write_quantity(bytes, byte_units, out);
}

char *text_from_millis(int64_t millis, char out[QUANTITY_TEXT_SIZE])
{
    return write_quantity(millis, milli_units, out);
}

char *text_from_int(int64_t value, char out[QUANTITY_TEXT_SIZE])
{
    snprintf(out, QUANTITY_TEXT_SIZE, "%" PRId64, value);
    return out;
}
