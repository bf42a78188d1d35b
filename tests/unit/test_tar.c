/* The tar codec against itself and against damage. test_file_archive.py holds it to other tars. */
#include "unit.h"

#include <stdio.h>

#include "common/arena.h"
#include "common/tar_header.h"

/* Every event as text, so that two readings can be compared. */
static void describe(struct buffer *out, const struct tar_member *member)
{
    buffer_printf(out, "\n%c %s -> %s %jd %o %jd\n", member->type, member->name, member->link,
                  (intmax_t)member->size, member->mode, (intmax_t)member->modified.tv_sec);
}

static int read_all(struct slice archive, uint64_t *seed, struct buffer *out, struct error *err)
{
    CLEANUP(tar_reader_clear) struct tar_reader reader = {0};
    int64_t owed = 0;
    assert(archive.data || !archive.size);
    for (size_t done = 0; done < archive.size;) {
        size_t size = 1 + seeded_random(seed, MIN(archive.size - done, 1500));
        /* A block of its own, so that ASan sees a read past it. */
        cleanup_free char *piece = memcpy(xmalloc(size), archive.data + done, size);
        struct slice input = {piece, size};
        done += size;
        for (int event; (event = tar_read(&reader, &input, err)) != TAR_NEEDS_INPUT;) {
            if (event < 0)
                return event;
            if (event == TAR_MEMBER) {
                describe(out, &reader.member);
                owed = reader.member.size;
            } else if (event == TAR_CONTENT) {
                buffer_append(out, reader.content.data, reader.content.size);
                owed -= (int64_t)reader.content.size;
            }
            assert_true(event == TAR_MEMBER_END ? owed == 0 : owed >= 0);
        }
        assert_int_equal(input.size, 0);
    }
    return tar_check_end(&reader, err);
}

static char *random_text(struct arena *arena, uint64_t *seed, size_t size)
{
    char *text = arena_alloc(arena, size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = "ab =\n\xFF\xC3\xA9"[seeded_random(seed, 8)];
    return text;
}

/* Names lie around the sizes at which a field overflows and a record's size gains a digit. */
static void make_archive(uint64_t *seed, struct buffer *archive, struct buffer *expected)
{
    static const enum tar_type types[] = {TAR_FILE,          TAR_FILE,      TAR_DIRECTORY,
                                          TAR_SYMBOLIC_LINK, TAR_HARD_LINK, TAR_FIFO};
    static const size_t lengths[] = {1, 92, 980};
    static const int64_t times[] = {0, 1700000000, -1, INT64_C(1) << 33};
    cleanup_arena struct arena arena = {0};
    for (size_t count = 1 + seeded_random(seed, 4); count > 0; count--) {
        enum tar_type type = types[seeded_random(seed, ARRAY_SIZE(types))];
        bool is_link = type == TAR_SYMBOLIC_LINK || type == TAR_HARD_LINK;
        size_t length = lengths[seeded_random(seed, ARRAY_SIZE(lengths))] + seeded_random(seed, 16);
        struct tar_member member = {
            .type = type,
            .name = random_text(&arena, seed, length),
            .link = random_text(&arena, seed, is_link ? length : 0),
            .size = type == TAR_FILE ? (int64_t)seeded_random(seed, 5) * 256 : 0,
            .mode = seeded_random(seed, 010000),
            .uid = 1U << seeded_random(seed, 32),
            .modified = {times[seeded_random(seed, ARRAY_SIZE(times))]},
        };
        const char *content = random_text(&arena, seed, member.size);
        tar_append_header(archive, &member);
        buffer_append_text(archive, content);
        tar_append_padding(archive, member.size);

        member.name = arena_printf(&arena, "%s%s", member.name, type == TAR_DIRECTORY ? "/" : "");
        describe(expected, &member);
        buffer_append_text(expected, content);
    }
    tar_append_end(archive);
}

static void test_round_trips_and_cuts(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        cleanup_buffer struct buffer archive = {0};
        cleanup_buffer struct buffer expected = {0};
        cleanup_buffer struct buffer seen = {0};
        struct error err;
        make_archive(&seed, &archive, &expected);
        assert_int_equal(read_all(buffer_slice(&archive), &seed, &seen, &err), 0);
        assert_string_equal(buffer_text(&seen), buffer_text(&expected));

        struct slice cut = {archive.data, seeded_random(&seed, archive.size - TAR_BLOCK_SIZE)};
        assert_int_equal(read_all(cut, &seed, &seen, &err), -EBADMSG);
    }
}

static void mend_checksum(char *block)
{
    struct tar_header *header = (struct tar_header *)block;
    if (memcmp(header->magic, TAR_MAGIC, sizeof TAR_MAGIC) == 0)
        snprintf(header->checksum, sizeof header->checksum, "%07o",
                 (unsigned)tar_checksum(*header) & 0777777);
}

/* With the checksums mended, so that the damage reaches what lies behind them. */
static void test_damage_is_read_alike_however_it_is_cut(void **state)
{
    static const size_t fields[] = {0, 100, 124, 130, 136, 156, 157, 345};
    static const char bytes[] = "0179 \0\n=-./xLKgS5\x80\xFF";
    uint64_t seed = 2;
    int refusals = 0;
    for (int round = 0; round < 4000; round++) {
        cleanup_buffer struct buffer archive = {0};
        cleanup_buffer struct buffer first = {0};
        cleanup_buffer struct buffer second = {0};
        make_archive(&seed, &archive, &first);
        first.size = 0;
        for (int hit = 0; hit < 3; hit++) {
            char *block = archive.data +
                          seeded_random(&seed, archive.size / TAR_BLOCK_SIZE - 2) * TAR_BLOCK_SIZE;
            size_t at = seeded_random(&seed, 2) ? fields[seeded_random(&seed, ARRAY_SIZE(fields))]
                                                : seeded_random(&seed, 40);
            block[at] = bytes[seeded_random(&seed, sizeof bytes - 1)];
            mend_checksum(block);
        }
        struct error err;
        int r = read_all(buffer_slice(&archive), &seed, &first, &err);
        assert_int_equal(read_all(buffer_slice(&archive), &seed, &second, &err), r);
        assert_int_equal(first.size, second.size);
        assert_memory_equal(buffer_text(&first), buffer_text(&second), first.size);
        refusals += r < 0;
    }
    assert_in_range(refusals, 400, 3600);
}

static void test_bytes_after_the_end_are_placed_by_their_block(void **state)
{
    char archive[8 * TAR_BLOCK_SIZE] = {[3 * TAR_BLOCK_SIZE + 7] = 'x'};
    for (uint64_t seed = 1, round = 0; round < 20; round++) {
        cleanup_buffer struct buffer seen = {0};
        struct error err;
        assert_int_equal(read_all((struct slice){archive, sizeof archive}, &seed, &seen, &err),
                         -EBADMSG);
        assert_contains(err.message, "after the mark of its end, before byte 2048");
    }
}

static void test_sizes_past_the_octal_field(void **state)
{
    cleanup_buffer struct buffer archive = {0};
    tar_append_header(&archive, &(struct tar_member){TAR_FILE, "pax", "", .size = 9 * GiB});
    CLEANUP(tar_reader_clear) struct tar_reader reader = {0};
    struct slice input = buffer_slice(&archive);
    assert_int_equal(tar_read(&reader, &input, &(struct error){0}), TAR_MEMBER);
    assert_int_equal(reader.member.size, 9 * GiB);

    char *block = archive.data + archive.size - TAR_BLOCK_SIZE;
    memcpy(block + offsetof(struct tar_header, size), "\x80\0\0\0\0\0\0\x03\0\0\0\x01", 12);
    mend_checksum(block);
    tar_reader_clear(&reader);
    input = (struct slice){block, TAR_BLOCK_SIZE};
    assert_int_equal(tar_read(&reader, &input, &(struct error){0}), TAR_MEMBER);
    assert_int_equal(reader.member.size, 12 * GiB + 1);
}

static int read_with_size(const char size[12])
{
    cleanup_buffer struct buffer archive = {0};
    tar_append_header(&archive, &(struct tar_member){TAR_FILE, "a", ""});
    memcpy(archive.data + offsetof(struct tar_header, size), size, 12);
    mend_checksum(archive.data);
    CLEANUP(tar_reader_clear) struct tar_reader reader = {0};
    struct slice input = buffer_slice(&archive);
    return tar_read(&reader, &input, &(struct error){0});
}

static void test_a_binary_number_has_at_most_18_digits(void **state)
{
    assert_int_equal(read_with_size("\x80\0\0\0\x0D\xE0\xB6\xB3\xA7\x63\xFF\xFF"), TAR_MEMBER);
    assert_int_equal(read_with_size("\x80\0\0\0\x0D\xE0\xB6\xB3\xA7\x64\0\0"), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_round_trips_and_cuts),
        cmocka_unit_test(test_damage_is_read_alike_however_it_is_cut),
        cmocka_unit_test(test_bytes_after_the_end_are_placed_by_their_block),
        cmocka_unit_test(test_sizes_past_the_octal_field),
        cmocka_unit_test(test_a_binary_number_has_at_most_18_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
