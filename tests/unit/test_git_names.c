#include "unit.h"

#include "ops/git/names.h"

static void a_host_that_git_would_read_as_another_is_refused(void **state)
{
    static const char *const urls[] = {"https://a.example../b", "https://7./b", "https://./b"};
    cleanup_arena struct arena arena = {0};
    struct git_url url;
    FOR_EACH_CASE(text, urls)
        assert_false(git_url_parse(&arena, *text, &url));

    assert_true(git_url_parse(&arena, "https://A.example./b/", &url));
    assert_string_equal(url.text, "https://a.example/b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_git_would_read_as_another_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
