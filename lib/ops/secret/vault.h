/*
 * Seals bytes with AES-256-GCM, so that they open only for the same organization and label. What is
 * sealed here is covered by key rotation, wherever it is stored.
 *
 * A service that uses it lists `vault_settings`. Sealing and opening may suspend, and may ask
 * Postgres. Their errors are fit for a client: FEATURE_DISABLED without SECRET_ENCRYPTION_KEY,
 * WRONG_ENCRYPTION_KEY with another than the install's, and SECRET_DAMAGED.
 */
#pragma once

#include "common/arena.h"
#include "common/config.h"
#include "common/json.h"

extern const struct setting vault_settings[];

/* In place of an organization's id, for what belongs to the whole install. */
#define VAULT_INSTALL ""

bool vault_is_configured(void);
/* Fails with FEATURE_DISABLED, naming the setting, unless it is. */
MUST_CHECK int vault_require(struct error *err);

/* Gives versioned ASCII text, in `arena`. A label starts with its kind: "checkpoint-env:ID". */
MUST_CHECK int vault_seal(struct arena *arena, const char *org_id, const char *label,
                          struct slice plain, const char **ret, struct error *err);
/* The bytes are terminated, and are wiped when `arena` is cleared. */
MUST_CHECK int vault_open(struct arena *arena, const char *org_id, const char *label,
                          const char *sealed, struct slice *ret, struct error *err);
/* For what was sealed as JSON. The tree lives in `arena`, and is not wiped. */
MUST_CHECK int vault_open_json(struct arena *arena, const char *org_id, const char *label,
                               const char *sealed, cJSON **ret, struct error *err);
