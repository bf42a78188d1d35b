#include "description.h"

#include "common/text.h"
#include "ops/account/authenticate.h"
#include "ops/tunnel/settings.h"
#include "store/pass.h"

#include "pass.h"

#define BASE_TEMPLATE "base"
/* The first with which the SDKs use all their features. */
#define ENVD_VERSION "0.6.4"

bool description_is_default_template(const char *name)
{
    return !*name || streq(name, BASE_TEMPLATE) || streq(name, "code-interpreter-v1");
}

static int64_t mebibytes_of(const cJSON *sandbox, const char *key)
{
    int64_t bytes = 0;
    return text_to_bytes(json_get_text(sandbox, key, ""), &bytes) ? bytes / MiB : 0;
}

static void add_identity(const cJSON *sandbox, cJSON *out)
{
    const char *template = json_get_text(sandbox, "template", BASE_TEMPLATE);
    int64_t millis = 0;
    json_add_text(out, "sandboxID", json_get_text(sandbox, "sandbox_id", ""));
    json_add_text(out, "templateID", template);
    json_add_text(out, "alias", template);
    json_add_text(out, "clientID", "emberpod");
    json_add_text(out, "envdVersion", ENVD_VERSION);
    json_add_int(out, "cpuCount",
                 text_to_millis(json_get_text(sandbox, "cpus", ""), &millis) ? howmany(millis, 1000)
                                                                             : 0);
    json_add_int(out, "memoryMB", mebibytes_of(sandbox, "memory"));
}

void description_add_listing(const cJSON *sandbox, cJSON *out)
{
    bool is_paused = streq(json_get_text(sandbox, "status", ""), "paused");
    const cJSON *expiry = json_get(sandbox, "expires_at");
    add_identity(sandbox, out);
    json_add_int(out, "diskSizeMB", mebibytes_of(sandbox, "ephemeral_storage"));
    json_add_text(out, "state", is_paused ? "paused" : "running");
    json_add_reference(out, "metadata", json_get(sandbox, "metadata"));
    json_add_reference(out, "startedAt", json_get(sandbox, "created_at"));
    json_add_reference(out, "endAt", is_paused ? json_get(sandbox, "paused_at") : expiry);
    json_add(out, "expiresAt", is_paused ? cJSON_Duplicate(expiry, false) : cJSON_CreateNull());
    json_add(out, "pausedRetentionSeconds", cJSON_CreateNull());
    json_add_array(out, "volumeMounts");
}

/* Never left out, since the SDKs would then make up host names under E2B's own domain. */
const char *description_domain(struct arena *arena)
{
    return tunnel_config.domain ? strchr(tunnel_origin(arena, ""), '.') + 1
                                : "tunnels-are-off.invalid";
}

int description_add_connection(struct e2b_request *request, const cJSON *sandbox, cJSON *out,
                               struct error *err)
{
    char hash[SHA256_HEX_SIZE];
    const struct ticket_grant grant = {api_key_hash(request->caller.credential, hash),
                                       json_get_text(sandbox, "sandbox_id", "")};
    add_identity(sandbox, out);
    json_add_text(out, "domain", description_domain(request->arena));
    json_add_text(out, "envdAccessToken", pass_issue(request->arena, PASS_ACCESS, &grant));
    json_add_text(out, "trafficAccessToken", pass_issue(request->arena, PASS_TRAFFIC, &grant));
    return pass_note(grant.sandbox_id, request->caller.key.actor.key_id, err);
}

int64_t description_time(const cJSON *object, const char *key)
{
    int64_t unix_ms = 0;
    return clock_parse(json_get_text(object, key, ""), &unix_ms) ? unix_ms : 0;
}

void description_add_next_token(struct e2b_request *request, const cJSON *page, const char *token)
{
    if (cJSON_IsTrue(json_get(json_get(page, "pagination"), "has_more")))
        http_add_header(request->exchange, "x-next-token", arena_strdup(request->arena, token));
}
