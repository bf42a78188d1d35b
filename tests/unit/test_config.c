#include "unit.h"

#include "common/config.h"
#include "common/net.h"

static int64_t size;
static bool flag;
static int level;
static const char *secret;

static const struct setting settings[] = {
    {"TEST_SIZE", SETTING_BYTES, &size, "1Ki", "A size.", .min = 1, .max = MiB},
    {"TEST_FLAG", SETTING_BOOL, &flag, "false", "A flag."},
    {"TEST_LEVEL", SETTING_CHOICE, &level, "low", "A level.",
     .choices = (const char *const[]){"low", "high", NULL}},
    {"TEST_SECRET", SETTING_TEXT, &secret, NULL, "A secret.", .min = 8},
    {0},
};

static int load_with(const char *name, const char *value, struct error *err)
{
    setenv("TEST_SECRET", "long enough\r\n", true);
    setenv(name, value, true);
    int r = config_load(settings, err);
    unsetenv(name);
    return r;
}

static void spaces_and_letter_case_make_no_difference(void **state)
{
    struct error err;
    assert_int_equal(load_with("TEST_FLAG", " Yes\r", &err), 0);
    assert_true(flag);
    assert_string_equal(secret, "long enough");
    assert_int_equal(load_with("TEST_LEVEL", "HIGH ", &err), 0);
    assert_int_equal(level, 1);
    assert_int_equal(load_with("TEST_SIZE", "  ", &err), 0);
    assert_int_equal(size, 1024);
}

static void a_bad_setting_is_named(void **state)
{
    const char *cases[][3] = {
        {"TEST_SIZE", "big", "TEST_SIZE is \"big\", but must be a size such as 512Mi"},
        {"TEST_SIZE", "2Mi", "TEST_SIZE is \"2Mi\", but must be at most 1048576"},
        {"TEST_SIZE", "0", "TEST_SIZE is \"0\", but must be at least 1"},
        {"TEST_FLAG", "maybe", "TEST_FLAG is \"maybe\", but must be true or false"},
        {"TEST_LEVEL", "mid", "TEST_LEVEL is \"mid\", but must be one of: low, high"},
        {"TEST_SECRET", "", "TEST_SECRET is not set. A secret."},
        {"TEST_SECRET", "hunter2", "TEST_SECRET must have at least 8 characters"},
    };
    FOR_EACH_CASE(each, cases) {
        struct error err;
        assert_true(load_with((*each)[0], (*each)[1], &err) < 0);
        assert_string_equal(err.message, (*each)[2]);
    }
}

static void urls_give_their_parts(void **state)
{
    const char *cases[][2] = {
        {"redis://localhost", "redis - - localhost:6379 "},
        {" REDIS://localhost:7000/2/\n", "redis - - localhost:7000 /2"},
        {"redis://me:p%40ss%25@[::1]/", "redis me p@ss% [::1]:6379 "},
        {"redis://:a@b/c:d@localhost", "redis - a@b/c:d localhost:6379 "},
        {"unix://:secret@/run/r.sock", "unix - secret unix:/run/r.sock "},
        {"unix:///run/me@home/r.sock", "unix - - unix:/run/me@home/r.sock "},
        {"localhost:6379", "it does not start with a scheme and ://"},
        {"redis://:100%@localhost", "its user or password has a % that is not written %25"},
        {"redis://localhost:99999", "its host or port is not valid"},
        {"redis://", "its host or port is not valid"},
    };
    FOR_EACH_CASE(each, cases) {
        struct arena arena = {0};
        struct error err;
        struct url url;
        const char *outcome =
            url_parse(&arena, (*each)[0], 6379, &url, &err) != 0
                ? err.message
                : arena_printf(&arena, "%s %s %s %s %s", url.scheme, url.user ?: "-",
                               url.password ?: "-", url.address, url.path);
        assert_string_equal(outcome, (*each)[1]);
        arena_clear(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_and_letter_case_make_no_difference),
        cmocka_unit_test(a_bad_setting_is_named),
        cmocka_unit_test(urls_give_their_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
