/* The master secret from which each pod's key derives. Only the exec proxy and the pool manager
 * hold it. */
#pragma once

#include "common/config.h"
#include "protocol/link.h"

extern const struct setting pod_key_settings[];

void pod_key_derive(const char *pod_id, uint8_t out[POD_KEY_SIZE]);
