#include "scope.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../files.h"
#include "common/clock.h"
#include "common/text.h"

#define MOVE_TIMEOUT_MS 5000

/* Whether v2 is the only hierarchy, and our group's name ends like this. */
static bool is_in_group(const char *ending)
{
    cleanup_fd int fd = open("/proc/self/cgroup", O_RDONLY | O_CLOEXEC);
    cleanup_buffer struct buffer text = {0};
    if (fd < 0 || file_read_all(fd, 64 * KiB, &text) < 0 ||
        !after_prefix(buffer_text(&text), "0::"))
        return false;
    cleanup_free char *line_end = xasprintf("%s\n", ending);
    return strstr(buffer_text(&text), line_end);
}

static bool ask_systemd(const char *unit)
{
    /* clang-format off */
    const char *argv[] = {
        "busctl", geteuid() == 0 ? "--system" : "--user", "--quiet", "--timeout=5", "call",
        "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
        "StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "3",
        "PIDs", "au", "1", INT_TEXT(getpid()),
        "Delegate", "b", "true",
        "CollectMode", "s", "inactive-or-failed",
        "0", NULL,
    };
    /* clang-format on */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    pid_t pid;
    int status = -1;
    if (posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ) == 0)
        waitpid(pid, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

void scope_enter(void)
{
    /* A service's group is its operator's choice, with their limits, so we never leave one. */
    cleanup_free char *unit = xasprintf("emberpod-%d.scope", getpid());
    if (!is_in_group(".scope") || !ask_systemd(unit))
        return;

    /* systemd answers once it has queued the move. */
    deadline_t deadline = deadline_in(MOVE_TIMEOUT_MS);
    while (!is_in_group(unit) && !deadline_passed(deadline))
        usleep(2000);
}
