/* This machine's files, streamed to the API with a PUT. Calls suspend, and give its reply. */
#pragma once

#include "../api_client.h"

/* `source` is "-" for standard input. */
MUST_CHECK int upload_file(struct api_client *api, const char *path, const char *source,
                           cJSON **ret, struct error *err);
/* What is in `source`, as a tar stream. Links stay links, and special files are left out. */
MUST_CHECK int upload_directory(struct api_client *api, const char *path, const char *source,
                                cJSON **ret, struct error *err);
