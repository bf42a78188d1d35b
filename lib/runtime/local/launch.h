/* Starts a pod. */
#pragma once

#include "runtime/local/pod.h"

/* Blocks until bubblewrap is executing.
 * Whatever a failure or a crash leaves, pod_destroy() finds. */
MUST_CHECK int local_launch_pod(const struct host *host, const struct pod_launch *launch,
                                struct error *err);
