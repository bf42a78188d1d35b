/* What a pod is made of. Two pods with equal specs can stand in for each other. */
#pragma once

#include "common/base.h"

struct pod_spec {
    int64_t cpu_millis;
    int64_t memory_bytes;
    int64_t disk_bytes;
    const char *isolation;
    const char *image;
};
