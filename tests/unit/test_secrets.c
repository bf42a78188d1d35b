#include "unit.h"

#include "common/clock.h"
#include "common/mask.h"
#include "ops/secret/secret.h"

static void feed_in_pieces(struct mask *mask, const char *text, uint64_t *seed, struct buffer *out)
{
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = 1 + seeded_random(seed, MIN(left, (size_t)12));
        mask_feed(mask, (struct slice){text, size}, out);
    }
}

static void masking_in_pieces_equals_masking_at_once(void **state)
{
    static const char *const words[] = {"sk-12345", "5678-token", "sk-", "1234", "5", "\n", "x"};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        cleanup_buffer struct buffer text = {0};
        cleanup_buffer struct buffer out = {0};
        CLEANUP(mask_clear) struct mask mask = {0};
        mask_add(&mask, slice_of(words[0]));
        mask_add(&mask, slice_of(words[1]));
        for (int i = 0; i < 40; i++)
            buffer_append_text(&text, words[seeded_random(&seed, ARRAY_SIZE(words))]);

        feed_in_pieces(&mask, buffer_text(&text), &seed, &out);
        mask_release(&mask, &out);
        assert_string_equal(buffer_text(&out), mask_text(&mask, &mask.arena, text.data));
        assert_null(strstr(out.data, words[0]));
        assert_null(strstr(out.data, words[1]));
        for (size_t i = 0; i < text.size; i++)
            assert_true(out.data[i] == text.data[i] || out.data[i] == '*');
    }
}

static void matches_that_overlap_are_all_masked(void **state)
{
    const struct {
        const char *secret;
        const char *text;
        const char *masked;
    } cases[] = {
        {"abcab", "xabcabcabca", "x********ca"},
        {"abcab", "abcabcabcabcabxabcab", "**************x*****"},
        {"aabaa", "aabaaabaabaa-", "************-"},
        {"aa", "aaaaaba", "*****ba"},
    };
    FOR_EACH_CASE(each, cases) {
        CLEANUP(mask_clear) struct mask mask = {0};
        mask_add(&mask, slice_of(each->secret));
        assert_string_equal(mask_text(&mask, &mask.arena, each->text), each->masked);
    }
}

static void what_is_held_says_nothing_of_the_text(void **state)
{
    const struct {
        const char *fed;
        const char *passed;
    } cases[] = {
        {"a right guess: sk-1", "a right gues"},
        {"a wrong guess: zz-9", "a wrong gues"},
        {"line\nsk", "line\n"},
        {"data: sk-12345\n\n", "data: ********\n\n"},
    };
    FOR_EACH_CASE(each, cases) {
        cleanup_buffer struct buffer out = {0};
        CLEANUP(mask_clear) struct mask mask = {0};
        mask_add(&mask, slice_of("sk-12345"));
        mask_feed(&mask, slice_of(each->fed), &out);
        assert_string_equal(buffer_text(&out), each->passed);
    }
}

static void a_secret_is_bound_to_its_hosts_alone(void **state)
{
    const struct secret secret = {.hosts = "api.one.test\n*.two.test\ngit.three.test:8443\n"};
    const struct {
        const char *host;
        int port;
        bool is_bound;
    } cases[] = {
        {"api.one.test", 443, true},    {"api.one.test", 8443, true},
        {"x.api.one.test", 443, false}, {"xapi.one.test", 443, false},
        {"api.one.test.x", 443, false}, {"api.one.tes", 443, false},
        {"a.two.test", 443, true},      {"a.b.two.test", 443, true},
        {"two.test", 443, false},       {"nottwo.test", 443, false},
        {"git.three.test", 8443, true}, {"git.three.test", 443, false},
        {"git.three.test", 844, false},
    };
    FOR_EACH_CASE(each, cases)
        if (secret_is_bound_to(&secret, each->host, each->port) != each->is_bound)
            fail_msg("%s:%d", each->host, each->port);
}

static void times_are_read_or_refused(void **state)
{
    const struct {
        const char *text;
        int64_t unix_ms; /* -1: refused */
    } cases[] = {
        {"1970-01-01T00:00:01Z", 1000},
        {"1970-01-01t00:00:01.23456789z", 1234},
        {"1970-01-01 05:30:00+05:30", 0},
        {"1970-01-01T00:00:00-01:00", 3600000},
        {"2024-02-29T00:00:00Z", 1709164800000},
        {"2023-02-29T00:00:00Z", -1},
        {"2024-13-01T00:00:00Z", -1},
        {"2024-01-01T24:00:00Z", -1},
        {"2024-01-01T00:60:00Z", -1},
        {"2024-01-01T00:00:00", -1},
        {"2024-01-01T00:00:00Zx", -1},
        {"2024-01-01T00:00:00+24:00", -1},
        {"2024-01-0", -1},
        {"", -1},
    };
    FOR_EACH_CASE(each, cases) {
        int64_t unix_ms = -1;
        if (clock_parse(each->text, &unix_ms) != (each->unix_ms != -1) || unix_ms != each->unix_ms)
            fail_msg("%s", each->text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masking_in_pieces_equals_masking_at_once),
        cmocka_unit_test(matches_that_overlap_are_all_masked),
        cmocka_unit_test(what_is_held_says_nothing_of_the_text),
        cmocka_unit_test(a_secret_is_bound_to_its_hosts_alone),
        cmocka_unit_test(times_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
