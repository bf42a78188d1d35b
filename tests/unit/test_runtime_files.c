/* The local runtime's cgroups, trees and images, each on a scratch directory. */
#include "unit.h"

#include <pthread.h>
#include <unistd.h>

#include "protocol/image_name.h"
#include "runtime/local/cgroup.h"
#include "runtime/local/files.h"
#include "runtime/local/image.h"
#include "runtime/local/tree.h"

static struct arena arena;
static struct error err;
static char *scratch;

static int enter_scratch(void **state)
{
    scratch = mkdtemp(arena_strdup(&arena, "/tmp/emberpod-test-XXXXXX"));
    return scratch ? chdir(scratch) : -1;
}

static int remove_scratch(void **state)
{
    int r = chdir("/") || tree_empty(AT_FDCWD, scratch) || rmdir(scratch);
    arena_clear(&arena);
    return r;
}

static void make(const char *path)
{
    assert_int_equal(mkdir(path, 0755), 0);
}

static void put(const char *path, const char *text)
{
    assert_int_equal(files_replace(AT_FDCWD, path, text, 0644), 0);
}

static const char *get(const char *path)
{
    return files_read(&arena, AT_FDCWD, path);
}

static void v1_controllers_are_found_where_they_are_mounted(void **state)
{
    make("cpu,cpuacct");
    make("memory");
    make("memory/job");
    struct cgroups found =
        cgroup_find(&arena, "5:cpuset:/\n4:memory:/box/job\n3:pids:/boxes\n2:cpu,cpuacct:/\n0::/\n",
                    "1 0 0:1 / cpuset rw - cgroup cgroup rw,cpuset\n"
                    "2 0 0:2 / cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
                    "3 0 0:3 /box memory rw - cgroup cgroup rw,memory\n"
                    "4 0 0:4 /box . rw - cgroup cgroup rw,pids\n");

    assert_string_equal(found.of[CGROUP_CPU].path, "cpu,cpuacct");
    assert_string_equal(found.of[CGROUP_MEMORY].path, "memory/job");
    assert_false(found.of[CGROUP_MEMORY].is_v2);
    assert_null(found.of[CGROUP_PIDS].path);

    struct cgroup_meters meters = cgroup_meters(&arena, &found);
    assert_string_equal(meters.cpu, "cpu,cpuacct/cpuacct.usage");
    assert_string_equal(meters.memory, "memory/job/memory.usage_in_bytes");
}

static void v2_groups_go_beside_the_leaf_and_need_enabled_controllers(void **state)
{
    const char *mounts = "1 0 0:1 / . rw - cgroup2 cgroup2 rw,nsdelegate\n";
    make("app.scope");
    put("app.scope/cgroup.procs", "");
    put("app.scope/cgroup.subtree_control", "cpuset memory pids\n");

    struct cgroups found = cgroup_find(&arena, "0::/app.scope/emberpod-services\n", mounts);
    assert_string_equal(found.of[CGROUP_MEMORY].path, "./app.scope");
    assert_string_equal(found.of[CGROUP_PIDS].path, "./app.scope");
    assert_true(found.of[CGROUP_MEMORY].is_v2);
    assert_null(found.of[CGROUP_CPU].path);

    struct cgroup_meters meters = cgroup_meters(&arena, &found);
    assert_string_equal(meters.cpu, "./app.scope/cpu.stat");
    assert_string_equal(meters.memory, "./app.scope/memory.current");
    assert_string_equal(meters.memory_peak, "./app.scope/memory.peak");

    put("app.scope/cgroup.subtree_control", "\n");
    assert_null(cgroup_find(&arena, "0::/app.scope\n", mounts).of[CGROUP_MEMORY].path);
}

static void v2_limits_go_to_one_group(void **state)
{
    const struct cgroup group = {"all/pod", true};
    const struct cgroups groups = {{group, group, group}};
    make("all");
    put("all/cgroup.subtree_control", "");
    assert_int_equal(cgroup_create(&groups, &err), 0);
    assert_string_equal(get("all/cgroup.subtree_control"), "+memory +pids +cpu");

    put("all/pod/memory.max", "");
    put("all/pod/memory.swap.max", "");
    put("all/pod/pids.max", "");
    put("all/pod/cpu.max", "");
    const struct pod_spec spec = {.cpu_millis = 1500, .memory_bytes = MiB};
    assert_int_equal(cgroup_limit(&groups, &spec, 64, &err), 0);
    assert_string_equal(get("all/pod/memory.max"), "1048576");
    assert_string_equal(get("all/pod/memory.swap.max"), "0");
    assert_string_equal(get("all/pod/pids.max"), "64");
    assert_string_equal(get("all/pod/cpu.max"), "150000 100000");

    assert_string_equal(cgroup_door(&arena, &groups, CGROUP_MEMORY), "all/pod/cgroup.procs");
    assert_null(cgroup_door(&arena, &groups, CGROUP_CPU));
    assert_string_equal(cgroup_oom_file(&arena, &groups), "all/pod/memory.events");
}

static void the_parent_group_goes_with_its_last_pod(void **state)
{
    const struct cgroups parents = {{{"all"}}};
    struct cgroups first = cgroup_below(&arena, &parents, "first");
    struct cgroups second = cgroup_below(&arena, &parents, "second");
    assert_int_equal(cgroup_create(&first, &err), 0);
    assert_int_equal(cgroup_create(&second, &err), 0);

    assert_int_equal(cgroup_remove(&first, &err), 0);
    assert_int_equal(access("all/second", F_OK), 0);
    assert_int_equal(cgroup_remove(&second, &err), 0);
    assert_int_equal(access("all", F_OK), -1);
    assert_int_equal(cgroup_remove(&second, &err), 0);
}

static void put_mebibyte(const char *path)
{
    /* Random, or a file system that compresses would store less. */
    char *text = arena_alloc(&arena, MiB + 1);
    for (int i = 0; i < MiB; i++)
        text[i] = (char)(1 + random() % 255);
    put(path, text);
}

static int64_t measure(const char *path)
{
    struct usage usage = {0};
    assert_int_equal(tree_measure(AT_FDCWD, path, INT64_MAX, &usage), 0);
    usage_done(&usage);
    return usage.bytes;
}

static void links_are_neither_followed_nor_counted_twice(void **state)
{
    make("outside");
    make("tree");
    put_mebibyte("outside/kept");
    put_mebibyte("tree/file");
    assert_int_equal(link("tree/file", "tree/twin"), 0);
    assert_int_equal(symlink("../outside", "tree/link"), 0);

    assert_in_range(measure("tree"), MiB, 2 * MiB - 1);
    assert_int_equal(tree_empty(AT_FDCWD, "tree"), 0);
    assert_int_equal(rmdir("tree"), 0);
    assert_int_equal(access("outside/kept", F_OK), 0);
}

static void closed_directories_deeper_than_any_path_are_walked(void **state)
{
    const char *name = "a-name-that-soon-adds-up-to-more-than-a-path-can-hold";
    const int depth = 200;
    for (int i = 0; i < depth; i++) {
        make(name);
        assert_int_equal(chdir(name), 0);
    }
    int64_t directories = measure(scratch);
    put_mebibyte("file");
    for (int i = 0; i < depth; i++)
        assert_int_equal(chdir("..") || chmod(name, 0), 0);

    assert_true(measure(".") >= directories + MiB);
    struct stat status;
    assert_int_equal(stat(name, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0);

    assert_int_equal(tree_empty(AT_FDCWD, "."), 0);
    assert_int_equal(access(name, F_OK), -1);
}

static void *move_to_and_fro(void *is_done)
{
    while (!*(_Atomic bool *)is_done)
        if (rename("a/moving", "b/moving") < 0 || rename("b/moving", "a/moving") < 0)
            abort();
    return NULL;
}

static void a_moving_directory_hides_nothing_else(void **state)
{
    make("a");
    make("b");
    make("a/moving");
    for (int i = 0; i < 8; i++) {
        make(arena_printf(&arena, "a/moving/%d", i));
        make(arena_printf(&arena, "still%d", i));
        put_mebibyte(arena_printf(&arena, "still%d/file", i));
    }

    _Atomic bool is_done = false;
    pthread_t mover;
    assert_int_equal(pthread_create(&mover, NULL, move_to_and_fro, &is_done), 0);
    int whole_scans = 0;
    for (int i = 0; i < 500; i++) {
        struct usage usage = {0};
        whole_scans +=
            tree_measure(AT_FDCWD, ".", INT64_MAX, &usage) == 0 && usage.bytes >= 8 * MiB;
        usage_done(&usage);
    }
    is_done = true;
    pthread_join(mover, NULL);
    assert_int_equal(whole_scans, 500);
}

static void an_image_is_a_plain_name_with_a_usr(void **state)
{
    make("usr");
    make("images");
    make("images/empty");
    make("images/py-3.12");
    make("images/py-3.12/usr");

    struct image image;
    const struct image_places places = {".", "images"};
    assert_int_equal(image_find(&arena, places, "host", &image, &err), 0);
    assert_string_equal(image.root, "");
    assert_int_equal(image_find(&arena, places, "py-3.12", &image, &err), 0);
    assert_string_equal(image.root, "images/py-3.12");

    const char *refused[] = {"empty", "", "..", "py-3.12/../..", "/"};
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
        assert_int_equal(image_find(&arena, places, refused[i], &image, &err), ERROR_REFUSED);
        assert_ptr_equal(err.kind, &ERROR_VALIDATION);
        assert_string_equal(strstr(err.message, "are: "), "are: host, py-3.12");
    }
}

static void an_images_name_has_one_complete_form(void **state)
{
    static const char *const pairs[][2] = {
        {"python", "python:latest"},
        {"docker.io/library/python:3.12", "python:3.12"},
        {"docker.io/team/task", "team/task:latest"},
        {"docker.io/docker.io/team/task", "team/task:latest"},
        {"localhost:5000/task", "localhost:5000/task:latest"},
        {"localhost:5000/task:1@sha256:ab", "localhost:5000/task@sha256:ab"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
        assert_string_equal(image_name_complete(&arena, pairs[i][0]), pairs[i][1]);

    const char *whole = "localhost:5000/team/task:12";
    const char *short_names[] = {"task", "task:12", "team/task", "localhost:5000/team/task"};
    const char *others[] = {"", "ask", "task:1", "task:latest", "team", "localhost", "12"};
    for (size_t i = 0; i < ARRAY_SIZE(short_names); i++)
        assert_true(image_name_is_short_for(short_names[i], whole));
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_false(image_name_is_short_for(others[i], whole));
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, remove_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(v1_controllers_are_found_where_they_are_mounted),
        scratch_test(v2_groups_go_beside_the_leaf_and_need_enabled_controllers),
        scratch_test(v2_limits_go_to_one_group),
        scratch_test(the_parent_group_goes_with_its_last_pod),
        scratch_test(links_are_neither_followed_nor_counted_twice),
        scratch_test(closed_directories_deeper_than_any_path_are_walked),
        scratch_test(a_moving_directory_hides_nothing_else),
        scratch_test(an_image_is_a_plain_name_with_a_usr),
        scratch_test(an_images_name_has_one_complete_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
