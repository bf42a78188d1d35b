/* Bodies of the API, streamed to this machine. Calls suspend. */
#pragma once

#include "../api_client.h"

/*
 * To the file `destination`, which changes only once all has come, or with "-" to standard output.
 * A new file gets `mode`. Adds `size` to `result`.
 */
MUST_CHECK int download_file(struct api_client *api, const char *path, const char *destination,
                             mode_t mode, cJSON *result, struct error *err);
/* A tar stream, into a directory that is made if need be. Also adds `entries` and `skipped`. */
MUST_CHECK int download_directory(struct api_client *api, const char *path, const char *destination,
                                  cJSON *result, struct error *err);
