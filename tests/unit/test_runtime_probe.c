#include "unit.h"

#include "runtime/local/probe.h"

#define UID_MAP "bwrap: setting up uid map: Permission denied\n"
#define LOOPBACK "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted\n"
#define NO_PERMISSION "bwrap: No permissions to create new namespace, likely because\n"
#define NO_SPACE "bwrap: Creating new namespace failed: nesting depth exceeded (ENOSPC)\n"
#define MASKED_PROC "bwrap: Can't mount proc on /newroot/proc: Operation not permitted\n"

static void assert_advises(struct probe_facts facts, const char *advice)
{
    struct error err;
    facts.bwrap_path = "/usr/bin/bwrap";
    probe_diagnose(&facts, &err);
    if (!strstr(err.message, advice))
        fail_msg("\"%s\" is not in: %s", advice, err.message);
}

static void each_refusal_gets_its_own_fix(void **state)
{
    assert_advises((struct probe_facts){UID_MAP, .apparmor_restricts = true},
                   "/usr/bin/bwrap flags=(unconfined) { userns, }");
    assert_advises((struct probe_facts){LOOPBACK, .apparmor_restricts = true}, "apparmor_parser");
    assert_advises((struct probe_facts){NO_PERMISSION, .clone_is_off = true},
                   "kernel.unprivileged_userns_clone=1");
    assert_advises((struct probe_facts){NO_SPACE, .namespaces_are_zero = true}, "turned off");
    assert_advises((struct probe_facts){NO_PERMISSION, .in_container = true}, "seccomp=unconfined");
    assert_advises((struct probe_facts){MASKED_PROC, .in_container = true},
                   "systempaths=unconfined");
    assert_advises((struct probe_facts){NO_SPACE, .in_container = true}, "outside any sandbox");
}

static void other_faults_are_not_blamed_on_namespaces(void **state)
{
    assert_advises((struct probe_facts){"bwrap: Unknown option --disable-userns\n",
                                        .apparmor_restricts = true},
                   "0.8 or later");
    assert_advises((struct probe_facts){"bwrap: Can't find source path /a/b: Permission denied\n",
                                        .closed_directory = "/a", .in_container = true},
                   "chmod o+x '/a'");
    assert_advises((struct probe_facts){"bwrap: Out of memory\n", .in_container = true},
                   "\"bwrap: Out of memory\". bubblewrap cannot start");
}

static void long_output_leaves_room_for_the_whole_fix(void **state)
{
    char output[2000] = "namespace";
    memset(output + strlen(output), '.', 1900);
    assert_advises((struct probe_facts){output, .apparmor_restricts = true},
                   "apparmor_parser -r /etc/apparmor.d/emberpod-bwrap");
    assert_advises((struct probe_facts){output, .in_container = true}, "unprivileged_userns=0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_gets_its_own_fix),
        cmocka_unit_test(other_faults_are_not_blamed_on_namespaces),
        cmocka_unit_test(long_output_leaves_room_for_the_whole_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
