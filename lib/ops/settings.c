#include "ops/settings.h"

struct ops_config ops_config;

const struct setting ops_settings[] = {
    {"REGISTRATION_OPEN", SETTING_BOOL, &ops_config.is_registration_open, "false",
     "Whether anyone may call /register."},
    {"ANONYMOUS_REQUESTS_PER_MINUTE", SETTING_INT, &ops_config.anonymous_requests_per_minute, "600",
     "The rate limit that all calls to /register share.", .min = 1, .max = INT32_MAX},
    {"BOOTSTRAP_API_KEY", SETTING_TEXT, &ops_config.bootstrap_key, "",
     "On the first start, makes an admin organization on the plan unlimited with this key.",
     .min = 32},
    {"KEY_OUTAGE_GRACE_MS", SETTING_INT, &ops_config.key_outage_grace_ms, "300000",
     "How long a key that was valid keeps working while Postgres is down."},
    {"MAX_SANDBOXES_PER_ORG", SETTING_INT, &ops_config.max_sandboxes_per_org, "",
     "Caps the concurrent sandboxes of every plan.", .min = 1},
    {"DEFAULT_TIMEOUT", SETTING_INT, &ops_config.default_timeout_seconds, "600",
     "A sandbox's lifetime in seconds, unless it asks for another.", .min = 1},
    {"WARM_POOL_ENABLED", SETTING_BOOL, &ops_config.is_warm_pool_enabled, "true",
     "Whether pods are kept ready, and creates take them."},
    {"MAX_BODY_BYTES", SETTING_BYTES, &ops_config.max_body_bytes, "72Mi",
     "The largest JSON request body.", .min = KiB, .max = GiB},
    {"MAX_OUTPUT_BYTES", SETTING_BYTES, &ops_config.max_output_bytes, "10Mi",
     "How much of stdout, and of stderr, a buffered result holds.", .min = 1, .max = 128 * MiB},
    {"MAX_FILE_READ_BYTES", SETTING_BYTES, &ops_config.max_file_read_bytes, "50Mi",
     "The largest file that can be read as JSON.", .min = 1, .max = GiB},
    {"HEARTBEAT_MS", SETTING_INT, &ops_config.heartbeat_ms, "10000",
     "How often a quiet command shows that it is alive. Three missed mean that its sandbox is unreachable.",
     .min = 10, .max = 600000},
    {"AGENT_RETRY_MS", SETTING_INT, &ops_config.agent_retry_ms, "5000",
     "How long a call keeps trying to reach an agent, or an exec proxy that is restarting."},
    {0},
};
