/* Finds out whether this machine can run a sandbox, and if not, what would fix it. */
#pragma once

#include "runtime/local/host.h"

/* Runs `true` in a sandbox that leaves nothing behind. Blocks. */
MUST_CHECK int probe_host(const struct host *host, struct error *err);

/* What is known after a probe has failed. */
struct probe_facts {
    const char *output; /* bubblewrap's */
    const char *bwrap_path;
    const char *closed_directory; /* as root: one on the way to ours that others cannot search */
    bool apparmor_restricts;      /* kernel.apparmor_restrict_unprivileged_userns is 1 */
    bool clone_is_off;            /* kernel.unprivileged_userns_clone is 0 */
    bool namespaces_are_zero;     /* user.max_user_namespaces is 0 */
    bool in_container;
};

/* Puts the cause and the commands that fix it in `err`. */
void probe_diagnose(const struct probe_facts *facts, struct error *err);
