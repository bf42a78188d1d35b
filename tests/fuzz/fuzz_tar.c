/* Archives. Three bytes of the input stand for padding and checksums, which no mutation would find.
 */
#include "fuzz.h"

#include <inttypes.h>

#include "common/tar_header.h"

#define NEXT_FIELD '|'
#define END_OF_HEADER '$'
#define END_OF_CONTENT '~'
#define LARGEST_ARCHIVE (32 * KiB)

static void pad_to(struct buffer *archive, size_t place)
{
    size_t size = place - archive->size % TAR_BLOCK_SIZE;
    memset(buffer_reserve(archive, size), 0, size);
    archive->size += size;
}

static size_t field_after(size_t place)
{
#define AT(field) offsetof(struct tar_header, field)
    static const size_t starts[] = {AT(mode), AT(uid),   AT(size),   AT(modified),
                                    AT(type), AT(magic), AT(prefix), TAR_BLOCK_SIZE};
    const size_t *start = starts;
    while (*start <= place)
        start++;
    return *start;
}

static void expand(struct slice input, struct buffer *archive)
{
    for (size_t i = 0; i < input.size && archive->size < LARGEST_ARCHIVE; i++) {
        char byte = input.data[i];
        if (byte == NEXT_FIELD)
            pad_to(archive, field_after(archive->size % TAR_BLOCK_SIZE));
        else if (byte == END_OF_HEADER || byte == END_OF_CONTENT)
            pad_to(archive, TAR_BLOCK_SIZE);
        else
            buffer_append(archive, &byte, 1);
        if (byte == END_OF_HEADER) {
            struct tar_header *header = (void *)(archive->data + archive->size - TAR_BLOCK_SIZE);
            snprintf(header->checksum, sizeof header->checksum, "%06o",
                     (unsigned)tar_checksum(*header) & 0777777);
        }
    }
}

static void check_rewriting(const struct tar_member *member)
{
    if (member->type == TAR_DIRECTORY || !*member->name)
        return; /* The writer adds a slash. */
    cleanup_buffer struct buffer header = {0};
    tar_append_header(&header, member);
    struct slice rest = buffer_slice(&header);
    struct tar_reader reader = {0};
    assert(tar_read(&reader, &rest, &(struct error){0}) == TAR_MEMBER && rest.size == 0);
    const struct tar_member *again = &reader.member;
    assert(streq(again->name, member->name) && streq(again->link, member->link));
    assert(again->type == member->type && again->size == member->size);
    assert(again->mode == member->mode && again->modified.tv_sec == member->modified.tv_sec);
    tar_reader_clear(&reader);
}

static void note_member(const struct tar_member *member, struct buffer *transcript)
{
    assert(member->size >= 0 && (member->size == 0 || member->type == TAR_FILE));
    assert(strlen(member->name) <= TAR_LONGEST_NAME && strlen(member->link) <= TAR_LONGEST_NAME);
    assert(member->modified.tv_nsec >= 0 && member->modified.tv_nsec < 1000000000);
    buffer_printf(transcript, "%c %s %s %o %" PRId64 " %ld.%ld\n", member->type, member->name,
                  member->link, member->mode, member->size, member->modified.tv_sec,
                  member->modified.tv_nsec);
    check_rewriting(member);
}

static void read_archive(struct slice archive, enum delivery delivery, struct buffer *transcript)
{
    struct tar_reader reader = {0};
    struct error err = {0};
    int64_t content_size = 0;
    int event = 0;
    while (event >= 0 && archive.size) {
        struct slice piece = take_piece(&archive, delivery);
        while ((event = tar_read(&reader, &piece, &err)) > TAR_NEEDS_INPUT) {
            if (event == TAR_MEMBER) {
                note_member(&reader.member, transcript);
                content_size = 0;
            } else if (event == TAR_CONTENT) {
                buffer_append(transcript, reader.content.data, reader.content.size);
                content_size += (int64_t)reader.content.size;
            } else {
                assert(content_size == reader.member.size);
            }
        }
        assert(event < 0 || piece.size == 0);
    }
    if (event < 0 || tar_check_end(&reader, &err) < 0)
        buffer_append_text(transcript, err.message);
    tar_reader_clear(&reader);
}

void fuzz_one(struct slice input)
{
    cleanup_buffer struct buffer archive = {0};
    expand(input, &archive);
    compare_deliveries(buffer_slice(&archive), read_archive);
}
