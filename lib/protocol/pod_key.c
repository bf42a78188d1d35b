#include "protocol/pod_key.h"

static const char *master_secret;

const struct setting pod_key_settings[] = {
    {"EXEC_AGENT_HMAC_SECRET", SETTING_TEXT, &master_secret, NULL,
     "The secret from which each agent's key derives; 32 characters or more.", .min = 32},
    {0},
};

void pod_key_derive(const char *pod_id, uint8_t out[POD_KEY_SIZE])
{
    link_derive_pod_key(master_secret, pod_id, out);
}
