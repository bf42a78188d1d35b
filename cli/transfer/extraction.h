/*
 * Unpacks a tar stream from a sandbox, which is hostile. Nothing is written outside the directory
 * or through a link. Links that lead out, devices and FIFOs are left out with a warning, and owners
 * and set-id bits are dropped. Calls block.
 */
#pragma once

#include "common/tar.h"
#include "draft.h"
#include "progress.h"

/* Set the first two, and zero the rest. */
struct extraction {
    int root_fd;
    struct progress *progress;
    int64_t entries;
    int64_t bytes;
    int64_t skipped;

    struct tar_reader reader;
    struct draft draft;
    int parent_fd; /* of the member at hand, or 0 */
    char *name;    /* the last part of its path */
};

MUST_CHECK int extraction_feed(struct extraction *extraction, struct slice bytes,
                               struct error *err);
/* Fails if the archive was cut short. */
MUST_CHECK int extraction_finish(struct extraction *extraction, struct error *err);
void extraction_clear(struct extraction *extraction);
#define cleanup_extraction CLEANUP(extraction_clear)
