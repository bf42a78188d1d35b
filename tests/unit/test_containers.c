#include "unit.h"

#include "common/map.h"
#include "common/text.h"

static void a_buffer_is_a_queue(void **state)
{
    struct buffer buffer = {0};
    uint64_t seed = 5;
    size_t appended = 0;
    size_t consumed = 0;
    for (int round = 0; round < 3000; round++) {
        for (size_t count = seeded_random(&seed, 700); count > 0; count--)
            buffer_append(&buffer, &(unsigned char){appended++ % 251}, 1);
        size_t count = seeded_random(&seed, MIN(buffer.size, 800) + 1);
        for (size_t i = 0; i < count; i++)
            assert_int_equal((unsigned char)buffer.data[i], consumed++ % 251);
        buffer_consume(&buffer, count);
        buffer_trim(&buffer);
    }
    assert_int_equal(buffer.size, appended - consumed);
    assert_true(buffer.capacity < appended / 10);
    buffer_clear(&buffer);
}

static void a_map_agrees_with_an_array(void **state)
{
    struct map map = {.free_value = free};
    char *expected[300] = {0};
    uint64_t seed = 6;
    for (int round = 0; round < 10000; round++) {
        size_t key = seeded_random(&seed, ARRAY_SIZE(expected));
        assert_ptr_equal(map_get(&map, INT_TEXT(key)), expected[key]);
        expected[key] = seeded_random(&seed, 3) ? xstrdup("value") : NULL;
        if (expected[key])
            map_put(&map, INT_TEXT(key), expected[key]);
        else
            map_remove(&map, INT_TEXT(key));
    }
    map_clear(&map);
}

static void a_full_cache_drops_what_was_put_longest_ago(void **state)
{
    struct map cache = {.limit = 2};
    map_put(&cache, "a", "1");
    map_put(&cache, "b", "2");
    map_put(&cache, "a", "3");
    map_put(&cache, "c", "4");
    assert_string_equal(map_get(&cache, "a"), "3");
    assert_null(map_get(&cache, "b"));
    assert_string_equal(map_get(&cache, "c"), "4");
    map_clear(&cache);
}

static bool is_empty(const void *text)
{
    return !*(const char *)text;
}

static void spent_entries_make_room_for_others(void **state)
{
    struct map map = {.is_spent = is_empty};
    for (int64_t key = 0; key < 10000; key++)
        map_put(&map, INT_TEXT(key), key % 100 ? "" : "kept");
    assert_in_range(map.entries.count, 100, 256);
    for (int64_t key = 0; key < 10000; key += 100)
        assert_string_equal(map_get(&map, INT_TEXT(key)), "kept");
    map_clear(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_a_queue),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_full_cache_drops_what_was_put_longest_ago),
        cmocka_unit_test(spent_entries_make_room_for_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
