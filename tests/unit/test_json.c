#include "unit.h"

#include "common/buffer.h"
#include "common/fields.h"

/* What is wrong with `text`, or "" if nothing is. */
static const char *fault_of(struct slice text)
{
    static struct error err;
    cleanup_arena struct arena arena = {0};
    cJSON *json;
    return json_parse(&arena, text, &json, &err) < 0 ? err.message : "";
}

static void json_is_accepted(void **state)
{
    const char *cases[] = {
        "{}",
        " [1, -0.5e+3, true, null]\r\n",
        "\xEF\xBB\xBF{\"a\": 1}",
        "\"\\ud83d\\ude00 é\"",
        "{\"a\": 1, \"A\": 2}",
    };
    FOR_EACH_CASE(each, cases)
        assert_string_equal(fault_of(slice_of(*each)), "");
}

static void what_cjson_lets_through_is_refused_with_its_cause(void **state)
{
    const struct {
        struct slice text;
        const char *fault;
    } cases[] = {
        {BYTES("\"a\\u0000b\""), "\\u0000"},
        {BYTES("\"a\\uZZZZb\""), "no valid escape"},
        {BYTES("\"\\ud83d\""), "surrogate"},
        {BYTES("\"\xFF\""), "not UTF-8"},
        {BYTES("\"a\nb\""), "line break"},
        {BYTES("{}junk"), "more text follows the value (at byte 3)"},
        {BYTES("{}\0"), "more text"},
        {BYTES("01"), "more text"},
        {BYTES("[1.]"), "expected a digit"},
        {BYTES("[1,]"), "expected a value"},
        {BYTES("{'a': 1}"), "double quotes"},
        {BYTES("{\"a\": 1"), "ends too soon"},
        {BYTES(""), "ends too soon"},
        {BYTES("[{\"b\": 1, \"a\": 2, \"\\u0062\": 3}]"), "\"b\" appears twice"},
    };
    FOR_EACH_CASE(each, cases)
        assert_contains(fault_of(each->text), each->fault);
}

static const char *fault_of_repeats(const char *open, size_t count, const char *middle,
                                    const char *close)
{
    cleanup_buffer struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_append_text(&text, open);
    buffer_append_text(&text, middle);
    for (size_t i = 0; i < count; i++)
        buffer_append_text(&text, close);
    return fault_of(buffer_slice(&text));
}

static void depth_and_size_have_limits(void **state)
{
    assert_string_equal(fault_of_repeats("[", JSON_MOST_DEPTH, "1", "]"), "");
    assert_contains(fault_of_repeats("[", JSON_MOST_DEPTH + 1, "1", "]"), "nesting");
    assert_contains(fault_of_repeats("1", 64, "", ""), "63 characters");

    struct buffer values = {0};
    for (int i = 0; i < JSON_MOST_VALUES; i++)
        buffer_append_text(&values, i ? ",0" : "[0");
    buffer_append_text(&values, "]");
    assert_contains(fault_of(buffer_slice(&values)), "more than 100000 values");
    buffer_clear(&values);
}

/* json_parse() aborts if cJSON refuses a text that our own check has passed. */
static void whatever_passes_our_check_survives_a_round_trip(void **state)
{
    static const char sample[] =
        "{\"a\":[1,-2.5e3,true,null],\"b\":\"x\\n\\ud83d\\ude00\\u00e9\",\"c\":{}}";
    static const char noise[] = "{}[]\",:\\ud0189.eE+- \t\xC3\xA9";
    uint64_t seed = 3;
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        for (size_t edits = 1 + seeded_random(&seed, 2); edits > 0; edits--)
            text[seeded_random(&seed, sizeof text - 1)] = noise[seeded_random(&seed, sizeof noise)];

        struct arena arena = {0};
        struct error err;
        cJSON *json;
        if (json_parse(&arena, (struct slice){text, sizeof text - 1}, &json, &err) == 0) {
            assert_string_equal(fault_of(json_print(&arena, json)), "");
            accepted++;
        }
        arena_clear(&arena);
    }
    assert_in_range(accepted, 500, 15000);
}

static void integers_keep_every_digit_and_keys_their_case(void **state)
{
    struct arena arena = {0};
    struct error err;
    cJSON *json = json_new_object(&arena);
    json_add_int(json, "big", 9007199254740993);
    json_add_int(json, "round", 1000000000000000);
    struct slice text = json_print(&arena, json);
    assert_string_equal(text.data, "{\"big\":9007199254740993,\"round\":1000000000000000}");

    assert_int_equal(json_parse(&arena, text, &json, &err), 0);
    assert_int_equal(json_get_int(json, "round", -1), 1000000000000000);
    assert_int_equal(json_get_int(json, "ROUND", -1), -1);
    assert_int_equal(json_get_int(json, "big", -1), -1); /* a double cannot hold it */
    arena_clear(&arena);
}

static int read_anything(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    return 0;
}

static void an_empty_value_does_not_fill_a_required_field(void **state)
{
    const struct field fields[] = {
        {"url", FIELD_CUSTOM, .is_required = true, .read = read_anything}, {0}};
    const char *const bodies[] = {"{\"url\":\"\"}", "{\"url\":{}}", "{\"url\":[]}",
                                  "{\"url\":false}"};
    FOR_EACH_CASE(body, bodies) {
        cleanup_arena struct arena arena = {0};
        struct error err;
        cJSON *json = NULL;
        const char *url = NULL;
        assert_int_equal(json_parse(&arena, slice_of(*body), &json, &err), 0);
        assert_int_equal(fields_read(fields, (struct field_source){json}, &arena, &url, &err),
                         ERROR_REFUSED);
        assert_contains(err.message, "url is required");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_accepted),
        cmocka_unit_test(what_cjson_lets_through_is_refused_with_its_cause),
        cmocka_unit_test(depth_and_size_have_limits),
        cmocka_unit_test(whatever_passes_our_check_survives_a_round_trip),
        cmocka_unit_test(integers_keep_every_digit_and_keys_their_case),
        cmocka_unit_test(an_empty_value_does_not_fill_a_required_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
