#include <inttypes.h>

#include "common/tar_header.h"

#define LARGEST_EXTENSION MiB
#define GOES_ON 100

static int refuse(const struct tar_reader *reader, const char *reason, struct error *err)
{
    return error_text(err, -EBADMSG, "the archive %s, before byte %" PRId64, reason,
                      reader->position);
}

static int refuse_sparse(struct error *err)
{
    return error_text(err, -EBADMSG, "the archive has a sparse file; make it without --sparse");
}

/* For a first block that is no header. */
static int refuse_format(struct slice start, struct error *err)
{
    static const char *const formats[][2] = {
        {"\x1F\x8B", "gzip"},         {"BZh", "bzip2"},  {"\xFD\x37zXZ", "xz"},
        {"\x28\xB5\x2F\xFD", "zstd"}, {"PK\3\4", "zip"}, {"\x04\x22\x4D\x18", "lz4"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        size_t size = strlen(formats[i][0]);
        if (start.size >= size && memcmp(start.data, formats[i][0], size) == 0)
            return error_text(err, -EBADMSG,
                              "the archive is compressed with %s; send a plain tar stream",
                              formats[i][1]);
    }
    return error_text(err, -EBADMSG, "the archive %s",
                      start.size ? "does not start with a whole tar header" : "has no bytes");
}

static bool read_base_256(const unsigned char *field, size_t size, int64_t *ret)
{
    int64_t value = (field[0] & 0x3F) - (field[0] & 0x40);
    for (size_t i = 1; i < size; i++)
        if (__builtin_mul_overflow(value, 256, &value) ||
            __builtin_add_overflow(value, field[i], &value))
            return false;
    *ret = value;
    /* No more than the 18 digits that a pax record may have. */
    return value > -1000000000000000000 && value < 1000000000000000000;
}

static bool read_number(const char *field, size_t size, int64_t *ret)
{
    if (field[0] & 0x80)
        return read_base_256((const unsigned char *)field, size, ret);
    size_t i = 0;
    while (i < size && field[i] == ' ')
        i++;
    for (*ret = 0; i < size && field[i] >= '0' && field[i] <= '7'; i++)
        *ret = *ret * 8 + (field[i] - '0');
    return i == size || field[i] == ' ' || field[i] == '\0';
}

/* Takes the digits at the front. False if there are none, or too many. */
static bool take_decimal(const char **text, int64_t *ret)
{
    size_t size = strspn(*text, "0123456789");
    *ret = size > 0 && size <= 18 ? strtoll(*text, NULL, 10) : -1;
    *text += size;
    return *ret >= 0;
}

static bool read_time(const char *text, struct timespec *ret)
{
    bool is_negative = *text == '-';
    text += is_negative;
    int64_t seconds;
    if (!take_decimal(&text, &seconds))
        return false;
    long nanoseconds = 0;
    if (*text == '.')
        for (long unit = 100000000; *++text >= '0' && *text <= '9'; unit /= 10)
            nanoseconds += unit * (*text - '0');
    *ret = !is_negative  ? (struct timespec){seconds, nanoseconds}
           : nanoseconds ? (struct timespec){-seconds - 1, 1000000000 - nanoseconds}
                         : (struct timespec){-seconds, 0};
    return *text == '\0';
}

static bool set_name(struct buffer *name, const char *text)
{
    name->size = 0;
    buffer_append_text(name, text);
    return name->size <= TAR_LONGEST_NAME;
}

/* Records that say nothing that we keep, such as owners and extended attributes, are passed over.
 */
static bool apply_record(struct tar_reader *reader, const char *record, size_t size)
{
    bool is_text = strlen(record) == size;
    const char *value;
    if ((value = after_prefix(record, "path=")))
        return is_text && set_name(&reader->name, value);
    if ((value = after_prefix(record, "linkpath=")))
        return is_text && set_name(&reader->link, value);
    if ((value = after_prefix(record, "size=")))
        return reader->has_size = take_decimal(&value, &reader->member.size) && !*value;
    if ((value = after_prefix(record, "mtime=")))
        return reader->has_time = read_time(value, &reader->member.modified);
    return true;
}

static int apply_records(struct tar_reader *reader, char *records, size_t left, struct error *err)
{
    for (int64_t size; left > 0; records += size, left -= size) {
        const char *record = records;
        if (!take_decimal(&record, &size) || (size_t)size > left || *record++ != ' ' ||
            record >= records + size || records[size - 1] != '\n')
            return refuse(reader, "has a damaged pax record", err);
        records[size - 1] = '\0';
        if (after_prefix(record, "GNU.sparse."))
            return refuse_sparse(err);
        if (!apply_record(reader, record, records + size - 1 - record))
            return refuse(reader, "has a pax record whose value is damaged or too long", err);
    }
    return 0;
}

static int apply_extension(struct tar_reader *reader, struct error *err)
{
    char *text = buffer_text(&reader->gathered);
    char type = reader->extension_type;
    if (type == TAR_PAX_RECORDS)
        return apply_records(reader, text, reader->gathered.size, err);
    if ((type == 'L' || type == 'K') &&
        !set_name(type == 'L' ? &reader->name : &reader->link, text))
        return refuse(reader, "has a name that is too long", err);
    return 0;
}

static void take_names(struct tar_reader *reader, const struct tar_header *header)
{
    /* GNU's headers have another magic, and other things where the prefix would be. */
    bool has_prefix = header->prefix[0] && memcmp(header->magic, TAR_MAGIC, sizeof TAR_MAGIC) == 0;
    if (reader->name.size == 0)
        buffer_printf(&reader->name, "%.*s%s%.*s", has_prefix ? (int)sizeof header->prefix : 0,
                      header->prefix, has_prefix ? "/" : "", (int)sizeof header->name,
                      header->name);
    if (reader->link.size == 0)
        buffer_printf(&reader->link, "%.*s", (int)sizeof header->link, header->link);
    reader->member.name = buffer_text(&reader->name);
    reader->member.link = buffer_text(&reader->link);
}

static int begin_member(struct tar_reader *reader, const struct tar_header *header, int64_t size,
                        struct error *err)
{
    struct tar_member *member = &reader->member;
    int64_t mode;
    int64_t seconds;
    take_names(reader, header);
    if (!read_number(header->mode, sizeof header->mode, &mode) ||
        !read_number(header->modified, sizeof header->modified, &seconds) || !*member->name)
        return refuse(reader, "has a damaged header", err);

    char type = header->type;
    if (type == 'S')
        return refuse_sparse(err);
    if (type != '\0' && (type < '0' || type > '7'))
        return refuse(reader, "has a member of a kind that only GNU tar knows, or none does", err);
    member->type = type == '\0' || type == '7' ? TAR_FILE
                   : type == '4'               ? TAR_DEVICE
                                               : (enum tar_type)type;
    member->size = member->type != TAR_FILE ? 0 : reader->has_size ? member->size : size;
    /* The oldest archives mark a directory only so. */
    if (member->type == TAR_FILE && member->size == 0 && member->name[reader->name.size - 1] == '/')
        member->type = TAR_DIRECTORY;
    if (member->type != TAR_HARD_LINK && member->type != TAR_SYMBOLIC_LINK)
        member->link = "";
    else if (!*member->link)
        return refuse(reader, "has a link to nothing", err);
    member->mode = mode & 07777;
    if (!reader->has_time)
        member->modified = (struct timespec){seconds};

    reader->state = TAR_IN_CONTENT;
    reader->left = member->size;
    return TAR_MEMBER;
}

static bool is_all_zero(struct slice bytes)
{
    return bytes.size == 0 ||
           (bytes.data[0] == '\0' && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0);
}

static int take_header(struct tar_reader *reader, struct error *err)
{
    struct slice block = buffer_slice(&reader->gathered);
    struct tar_header header;
    memcpy(&header, block.data, sizeof header);
    reader->gathered.size = 0;
    if (is_all_zero(block) && !reader->has_extension) {
        reader->state = TAR_AT_END;
        return GOES_ON;
    }

    int64_t checksum;
    int64_t size;
    if (!read_number(header.checksum, sizeof header.checksum, &checksum) ||
        checksum != tar_checksum(header) || !read_number(header.size, sizeof header.size, &size) ||
        size < 0)
        return reader->position == TAR_BLOCK_SIZE ? refuse_format(block, err)
                                                  : refuse(reader, "has a damaged header", err);

    /* Besides those for the next member: records for the whole archive, and its label. */
    if (!header.type || !strchr("xLKgV", header.type))
        return begin_member(reader, &header, size, err);
    if (size > LARGEST_EXTENSION)
        return refuse(reader, "has an extended header of over 1 MiB", err);
    reader->has_extension |= !strchr("gV", header.type);
    reader->extension_type = header.type;
    reader->state = TAR_IN_EXTENSION;
    reader->left = size;
    return GOES_ON;
}

static struct slice take(struct tar_reader *reader, struct slice *input, int64_t most)
{
    struct slice taken = {input->data, MIN(input->size, (size_t)most)};
    *input = (struct slice){input->data + taken.size, input->size - taken.size};
    reader->position += (int64_t)taken.size;
    return taken;
}

static bool gather(struct tar_reader *reader, struct slice *input, int64_t size)
{
    struct slice taken = take(reader, input, size - (int64_t)reader->gathered.size);
    buffer_append(&reader->gathered, taken.data, taken.size);
    return (int64_t)reader->gathered.size == size;
}

static void begin_padding(struct tar_reader *reader)
{
    reader->gathered.size = 0;
    reader->state = TAR_IN_PADDING;
    reader->left = tar_padding(reader->position);
}

static int take_content(struct tar_reader *reader, struct slice *input)
{
    if (reader->left == 0) {
        reader->name.size = reader->link.size = 0;
        reader->has_extension = reader->has_size = reader->has_time = false;
        begin_padding(reader);
        return TAR_MEMBER_END;
    }
    reader->content = take(reader, input, reader->left);
    reader->left -= (int64_t)reader->content.size;
    return reader->content.size ? TAR_CONTENT : TAR_NEEDS_INPUT;
}

static int advance(struct tar_reader *reader, struct slice *input, struct error *err)
{
    switch (reader->state) {
    case TAR_AT_HEADER:
        return gather(reader, input, TAR_BLOCK_SIZE) ? take_header(reader, err) : TAR_NEEDS_INPUT;
    case TAR_IN_EXTENSION: {
        if (!gather(reader, input, reader->left))
            return TAR_NEEDS_INPUT;
        int r = apply_extension(reader, err);
        begin_padding(reader);
        return r ?: GOES_ON;
    }
    case TAR_IN_CONTENT:
        return take_content(reader, input);
    case TAR_IN_PADDING:
        reader->left -= (int64_t)take(reader, input, reader->left).size;
        if (reader->left > 0)
            return TAR_NEEDS_INPUT;
        reader->state = TAR_AT_HEADER;
        return GOES_ON;
    default:
        /* A header that was wiped looks like the end, until more follows. */
        while (input->size > 0)
            if (!is_all_zero(
                    take(reader, input, tar_padding(reader->position) ?: TAR_BLOCK_SIZE))) {
                reader->position += tar_padding(reader->position);
                return refuse(reader, "goes on after the mark of its end", err);
            }
        return TAR_NEEDS_INPUT;
    }
}

int tar_read(struct tar_reader *reader, struct slice *input, struct error *err)
{
    int r;
    while ((r = advance(reader, input, err)) == GOES_ON)
        ;
    return r;
}

int tar_check_end(const struct tar_reader *reader, struct error *err)
{
    if (reader->state == TAR_AT_END)
        return 0;
    if (reader->position < TAR_BLOCK_SIZE)
        return refuse_format(buffer_slice(&reader->gathered), err);
    return error_text(err, -EBADMSG, "the archive is cut short after %" PRId64 " bytes",
                      reader->position);
}

void tar_reader_clear(struct tar_reader *reader)
{
    buffer_clear(&reader->gathered);
    buffer_clear(&reader->name);
    buffer_clear(&reader->link);
    *reader = (struct tar_reader){0};
}
