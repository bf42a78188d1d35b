#include "unit.h"

#include "common/base64.h"
#include "common/text.h"
#include "ops/encoding.h"

#define FFFD "\xEF\xBF\xBD"

static void quantities_are_read_as_people_type_them(void **state)
{
    const struct {
        bool (*parse)(const char *, int64_t *);
        const char *text;
        int64_t value; /* -1: refused */
    } cases[] = {
        {text_to_bytes, "512Mi", 536870912},
        {text_to_bytes, " 512 mib\r\n", 536870912},
        {text_to_bytes, "2G", 2000000000},
        {text_to_bytes, "2GB", 2000000000},
        {text_to_bytes, "512mb", 512000000},
        {text_to_bytes, "1.5Gi", 1610612736},
        {text_to_bytes, "4096", 4096},
        {text_to_bytes, "", -1},
        {text_to_bytes, "Gi", -1},
        {text_to_bytes, "-1Gi", -1},
        {text_to_bytes, "1,5Gi", -1},
        {text_to_bytes, "1.2.3", -1},
        {text_to_bytes, "9999999999Ti", -1},
        {text_to_bytes, "1000000000000000000000000000000", -1},
        {text_to_millis, "2", 2000},
        {text_to_millis, "0.25", 250},
        {text_to_millis, ".5", 500},
        {text_to_millis, "500m", 500},
        {text_to_millis, "0.0001", 1},
        {text_to_millis, "two", -1},
        {text_to_int, " 42 ", 42},
        {text_to_int, "4 2", -1},
        {text_to_int, "9223372036854775808", -1},
    };
    FOR_EACH_CASE(each, cases) {
        int64_t value = -1;
        assert_int_equal(each->parse(each->text, &value), each->value >= 0);
        assert_int_equal(value, each->value);
    }
}

static void printed_quantities_read_back(void **state)
{
    char text[QUANTITY_TEXT_SIZE];
    assert_string_equal(text_from_bytes(2 * GiB, text), "2Gi");
    assert_string_equal(text_from_bytes(512000000, text), "512M");
    assert_string_equal(text_from_millis(250, text), "250m");

    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        int64_t value = (int64_t)(seeded_random(&seed, 100000) << seeded_random(&seed, 40));
        int64_t back = -1;
        assert_true(text_to_bytes(text_from_bytes(value, text), &back));
        assert_int_equal(back, value);
        assert_true(text_to_millis(text_from_millis(value, text), &back));
        assert_int_equal(back, value);
    }
}

static void any_bytes_become_a_json_string(void **state)
{
    const struct {
        struct slice bytes;
        const char *json;
    } cases[] = {
        {BYTES("a\"\\\n\0\x1b"), "\"a\\\"\\\\\\n\\u0000\\u001b\""},
        {BYTES("é€😀"), "\"é€😀\""},
        {BYTES("\xC0\xAF"), "\"" FFFD FFFD "\""},          /* overlong */
        {BYTES("\xED\xA0\x80"), "\"" FFFD FFFD FFFD "\""}, /* a surrogate */
        {BYTES("\xF4\x90"), "\"" FFFD FFFD "\""},          /* past U+10FFFF */
        {BYTES("\xF0\x9F\x98!"), "\"" FFFD "!\""},         /* cut short */
    };
    FOR_EACH_CASE(each, cases) {
        struct buffer out = {0};
        text_append_json(&out, each->bytes);
        assert_string_equal(buffer_text(&out), each->json);
        buffer_clear(&out);
    }
}

static void encoding_in_pieces_equals_encoding_at_once(void **state)
{
    static const char alphabet[] = "a\n\"\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80\xED\xFF";
    uint64_t seed = 2;
    for (int round = 0; round < 4000; round++) {
        char bytes[40];
        size_t size = seeded_random(&seed, sizeof bytes);
        for (size_t i = 0; i < size; i++)
            bytes[i] = alphabet[seeded_random(&seed, sizeof alphabet)];

        struct encoder encoder = {round % 2 ? ENCODE_TEXT : ENCODE_BASE64};
        struct buffer whole = {0};
        struct buffer pieces = {0};
        (round % 2 ? text_append_escaped : base64_append)(&whole, (struct slice){bytes, size});
        for (size_t done = 0, piece; done < size; done += piece) {
            piece = seeded_random(&seed, MIN(size - done, 5) + 1);
            encoder_append(&encoder, (struct slice){bytes + done, piece}, &pieces);
        }
        encoder_finish(&encoder, &pieces);
        assert_string_equal(buffer_text(&pieces), buffer_text(&whole));
        assert_true(utf8_is_valid(buffer_slice(&pieces)));
        buffer_clear(&whole);
        buffer_clear(&pieces);
    }
}

static void base64_is_decoded_whole_or_refused(void **state)
{
    const char *cases[][2] = {
        {"aGVsbG8=", "hello"},
        {"aGVs\r\nbG8=\n", "hello"},
        {"", ""},
        {"aGVsbG8", NULL},
        {"aGVs-bG8=", NULL},
        {"aGk=aGk=", NULL},
        {"aG*k", NULL},
        {"a===", NULL},
        {"aGVsbG8h", "hello!"},
        {"aGVsb G8h", "hello!"},
        {"aGVs\nbG8h\n", "hello!"},
        {" aGVs", "hel"},
        {"aGVs=", NULL},
        {"aGVsbG8*", NULL},
        {"aGV\xC3", NULL},
        {"aGVs\naG*k", NULL},
    };
    FOR_EACH_CASE(each, cases) {
        struct buffer out = {0};
        assert_int_equal(base64_decode(&out, (*each)[0]), (*each)[1] != NULL);
        assert_string_equal(buffer_text(&out), (*each)[1] ?: "");
        buffer_clear(&out);
    }
}

static void a_stray_byte_is_found_anywhere_in_ascii(void **state)
{
    for (size_t at = 0; at < 27; at++) {
        char text[28];
        memset(text, 'a', sizeof text);
        text[at] = '\xC3';
        assert_false(utf8_is_valid((struct slice){text, sizeof text}));
        text[at + 1] = '\xA9';
        assert_true(utf8_is_valid((struct slice){text, sizeof text}));
        assert_false(utf8_is_valid((struct slice){text, at + 1}));
    }
}

static void a_form_encodes_names_and_values_and_skips_what_has_none(void **state)
{
    cleanup_buffer struct buffer form = {0};
    text_append_parameter(&form, "absent", NULL);
    text_append_parameter(&form, "items[0]", "a b&c=\xC3\xA9/-._~");
    text_append_parameter(&form, "empty", "");
    assert_string_equal(buffer_text(&form), "items%5B0%5D=a%20b%26c%3D%C3%A9%2F-._~&empty=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_as_people_type_them),
        cmocka_unit_test(printed_quantities_read_back),
        cmocka_unit_test(any_bytes_become_a_json_string),
        cmocka_unit_test(encoding_in_pieces_equals_encoding_at_once),
        cmocka_unit_test(base64_is_decoded_whole_or_refused),
        cmocka_unit_test(a_stray_byte_is_found_anywhere_in_ascii),
        cmocka_unit_test(a_form_encodes_names_and_values_and_skips_what_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
