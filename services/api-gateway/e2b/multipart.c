#include "multipart.h"

#include <strings.h>

#include "common/buffer.h"

#define LONGEST_BOUNDARY 200
#define LARGEST_PART_HEAD (16 * KiB)
#define LINE_END "\r\n"
#define HEAD_END "\r\n\r\n"
#define DISPOSITION LINE_END "content-disposition:"

struct multipart {
    struct source content;
    struct arena *arena;
    struct source *body;
    struct slice delimiter;
    struct buffer unread;
    bool is_at_delimiter;
};

/* Browsers and HTTP libraries write a quote or a line end in a name as if in a URL. */
static char next_quoted(const char **text)
{
    static const char *const escapes[][2] = {
        {"\\\\", "\\"}, {"\\\"", "\""}, {"%22", "\""}, {"%0A", "\n"}, {"%0D", "\r"}};
    for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
        const char *after = after_prefix(*text, escapes[i][0]);
        if (after) {
            *text = after;
            return *escapes[i][1];
        }
    }
    return *(*text)++;
}

static void read_value(const char **text, struct buffer *out)
{
    if (**text != '"') {
        size_t size = strcspn(*text, "; \t");
        buffer_append(out, *text, size);
        *text += size;
        return;
    }
    for ((*text)++; **text && **text != '"';)
        buffer_append(out, &(char){next_quoted(text)}, 1);
}

/* Of a header such as `form-data; name="file"`. NULL if it has none. */
static const char *parameter_of(struct arena *arena, const char *header, const char *wanted)
{
    while ((header = strchr(header, ';'))) {
        header += 1 + strspn(header + 1, " \t");
        size_t size = strcspn(header, "=;");
        bool is_wanted = size == strlen(wanted) && strncasecmp(header, wanted, size) == 0;
        header += size + (header[size] == '=');
        cleanup_buffer struct buffer value = {0};
        read_value(&header, &value);
        if (is_wanted)
            return arena_copy(arena, buffer_slice(&value));
    }
    return NULL;
}

static int read_more(struct multipart *form, struct error *err)
{
    struct slice piece;
    int r = form->body->read(form->body, &piece, err);
    if (r < 0)
        return r;
    if (piece.size == 0)
        return error_api(err, ERROR_VALIDATION, "the form ends before its last boundary");
    buffer_append(&form->unread, piece.data, piece.size);
    return 0;
}

static const char *find(const struct multipart *form, struct slice needle)
{
    return memmem(form->unread.data, form->unread.size, needle.data, needle.size);
}

static int read_content(struct source *source, struct slice *ret, struct error *err)
{
    struct multipart *form = container_of(source, struct multipart, content);
    struct buffer *unread = &form->unread;
    *ret = slice_of("");
    while (!form->is_at_delimiter) {
        const char *delimiter = find(form, form->delimiter);
        /* The last bytes may be the start of one. */
        size_t size = delimiter ? (size_t)(delimiter - unread->data)
                                : unread->size - MIN(unread->size, form->delimiter.size);
        if (delimiter || size) {
            *ret = (struct slice){unread->data, size};
            form->is_at_delimiter = delimiter;
            buffer_consume(unread, size + (delimiter ? form->delimiter.size : 0));
            break;
        }
        int r = read_more(form, err);
        if (r < 0)
            return r;
    }
    return 0;
}

static void release(void *form)
{
    buffer_clear(&((struct multipart *)form)->unread);
}

int multipart_open(struct arena *arena, const char *content_type, struct source *body,
                   struct multipart **ret, struct error *err)
{
    const char *boundary = parameter_of(arena, content_type, "boundary") ?: "";
    if (!*boundary || strlen(boundary) > LONGEST_BOUNDARY)
        return error_api(err, ERROR_VALIDATION, "Content-Type needs a boundary of up to %d bytes",
                         LONGEST_BOUNDARY);
    struct multipart *form = *ret = arena_alloc(arena, sizeof *form);
    *form = (struct multipart){
        {read_content}, arena, body, slice_of(arena_printf(arena, LINE_END "--%s", boundary))};
    arena_defer(arena, release, form);
    /* So that the first boundary looks like the others. */
    buffer_append_text(&form->unread, LINE_END);
    return 0;
}

static int read_head(struct multipart *form, struct form_part *ret, struct error *err)
{
    const char *end;
    while (!(end = find(form, slice_of(HEAD_END))) && form->unread.size <= LARGEST_PART_HEAD) {
        int r = read_more(form, err);
        if (r < 0)
            return r;
    }
    if (!end || end - form->unread.data > LARGEST_PART_HEAD)
        return error_api(err, ERROR_VALIDATION, "a part's headers are over 16 KiB");

    cleanup_arena struct arena arena = {0};
    struct slice head = {form->unread.data, end - form->unread.data};
    char *disposition = strcasestr(arena_copy(&arena, head), DISPOSITION);
    if (!disposition || memchr(head.data, '\0', head.size))
        return error_api(err, ERROR_VALIDATION, "a part needs a Content-Disposition, without NUL");
    disposition += strlen(DISPOSITION);
    disposition[strcspn(disposition, LINE_END)] = '\0';
    *ret = (struct form_part){parameter_of(form->arena, disposition, "name") ?: "",
                              parameter_of(form->arena, disposition, "filename"), &form->content};
    buffer_consume(&form->unread, head.size + strlen(HEAD_END));
    form->is_at_delimiter = false;
    return 0;
}

/* A connection whose request was not read to its end cannot be used again. */
static int pass_over(struct source *source, struct error *err)
{
    struct slice piece;
    int r;
    while ((r = source->read(source, &piece, err)) == 0 && piece.size)
        continue;
    return r;
}

int multipart_next(struct multipart *form, struct form_part *ret, struct error *err)
{
    int r = pass_over(&form->content, err);
    while (r == 0 && form->unread.size < strlen("--"))
        r = read_more(form, err);
    if (r != 0)
        return r;
    if (memcmp(form->unread.data, "--", strlen("--")) != 0)
        return read_head(form, ret, err);
    *ret = (struct form_part){0};
    return pass_over(form->body, err);
}
