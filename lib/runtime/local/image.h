/* Images: "host", which is this machine's /usr, and the directories NAME/usr. Every call blocks. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/*
 * Gives the path to put before "/usr", which is "" for the host. `directory` may be NULL. An
 * unknown name is ERROR_VALIDATION, which lists the known ones.
 */
MUST_CHECK int image_find(struct arena *arena, const char *directory, const char *name,
                          const char **ret_root, struct error *err);
