/* What `emberpod config` saves: a JSON object of texts, in the user's configuration directory. */
#pragma once

#include "common/json.h"

#define PREFERENCE_NAMES "url, api-key and ca-file"

/* NULL for a user without a home. */
const char *preferences_path(struct arena *arena);

/* "api-key" for "API_KEY" and the like, or NULL if there is no such setting. */
const char *preferences_name(const char *typed);
/* Checks `value`, and puts it in `saved` under a name from preferences_name(). */
MUST_CHECK int preferences_set(cJSON *saved, const char *name, const char *value,
                               struct error *err);

/* Empty if there is no file. It lives in `arena`. */
MUST_CHECK int preferences_load(struct arena *arena, cJSON **ret, struct error *err);
MUST_CHECK int preferences_save(const cJSON *saved, struct error *err);
