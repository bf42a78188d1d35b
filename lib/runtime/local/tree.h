/*
 * Measures and deletes directory trees that a workload made: of any depth, with any modes, and
 * with symbolic links, which are never followed. Every call blocks.
 */
#pragma once

#include <sys/stat.h>

#include "common/map.h"

/* Space on disk, with each file counted once. Zeroed, it is ready. */
struct usage {
    int64_t bytes;
    struct map counted;
};

void usage_add(struct usage *usage, const struct stat *status);
void usage_done(struct usage *usage);

/* Adds what lies in the directory `name`, but stops once there is more than `enough`. */
int tree_measure(int dir_fd, const char *name, int64_t enough, struct usage *usage);

/* Deletes all that lies in the directory `name`. Nothing may be writing there. */
MUST_CHECK int tree_empty(int dir_fd, const char *name);
