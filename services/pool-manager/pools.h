/*
 * Keeps the warm pools full, while this replica is the leader. The lease only saves work: a pool's
 * size is enforced where its rows are inserted, so two leaders do no harm.
 */
#pragma once

#include "common/config.h"
#include "common/json.h"

extern const struct setting pools_settings[];

void pools_start(void);

/* Whether each pool has been full or has stalled since the start, or is not ours to fill. */
bool pools_have_settled(void);
/* Adds `leader` and `pools`. False if one has stalled. */
bool pools_describe(cJSON *health);
