/* The soft limits: disk always, and memory where no cgroup holds it. Every call blocks. */
#pragma once

#include "runtime/local/pod.h"

/* Goes on past a pod that it cannot evict, and reports the last such failure. */
MUST_CHECK int police_pods(const struct host *host, struct error *err);

/* Kills the pod's largest processes until it fits, and evicts it if that is not enough. */
MUST_CHECK int police_memory(struct pod *pod, int64_t limit, struct error *err);
