#include "criteria.h"

#include "../client/request.h"
#include "../client/view.h"

#define FOUND(is_met, ...) (error_describe(note, NULL, 0, __VA_ARGS__), (is_met) ? 1 : 0)

static const char *text_at(const cJSON *json, const char *path)
{
    return cJSON_GetStringValue(view_find(json, path)) ?: "";
}

static int judge_transport(struct evidence *evidence, struct error *note)
{
    const char *url = evidence->api->url;
    bool has_tls = strncasecmp(url, "https:", strlen("https:")) == 0;
    if (!has_tls && deployment_is_confidential(url))
        return error_text(note, -ENODATA, "over loopback, it does not show how others connect");
    return FOUND(has_tls, "the API is served %s TLS", has_tls ? "over" : "without");
}

/* An address without an @ is refused, so this registers nobody. */
static int judge_registration(struct evidence *evidence, struct error *note)
{
    cJSON *request = json_new_object(evidence->api->arena);
    json_add_text(request, "email", "emberpod grade");
    json_add_text(request, "organization_name", "emberpod grade");
    int r = api_call(evidence->api, "POST", "/register", request, NULL, note);
    if (r != -EACCES && r != -EINVAL)
        return r;
    return FOUND(r == -EACCES,
                 r == -EACCES ? "it is closed" : "anyone who reaches the API may register");
}

static int judge_kernel(struct evidence *evidence, struct error *note)
{
    const char *runtime = text_at(evidence->health, "runtime.name");
    if (!*runtime)
        return error_text(note, -ENODATA, "the server does not name its runtime");
    if (streq(runtime, "local"))
        return FOUND(false, "sandboxes share a kernel with the services and the database");
    static const char *const tiers[] = {"gvisor", "kata", "firecracker"};
    for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
        cleanup_loan struct loan loan = {0};
        cJSON *request = json_new_object(evidence->api->arena);
        json_add_text(request, "isolation", tiers[i]);
        int r = loan_create(&loan, evidence->api, request, note);
        if (r != -ENOTSUP)
            return r < 0 ? r : FOUND(true, "a sandbox started under %s", tiers[i]);
    }
    return FOUND(false, "no tier with a kernel of its own is offered");
}

static int judge_limits(struct evidence *evidence, struct error *note)
{
    const char *cpu = text_at(evidence->health, "runtime.limits.cpu");
    const char *memory = text_at(evidence->health, "runtime.limits.memory");
    if (!*cpu)
        return error_text(note, -ENODATA, "the server does not report its limits");
    return FOUND(streq(cpu, "hard") && streq(memory, "hard"), "cpu: %s, memory: %s", cpu, memory);
}

static int judge_egress(struct evidence *evidence, struct error *note)
{
    cJSON *policy = NULL, *rule;
    int r = api_call(evidence->api, "GET", "/organization/egress", NULL, &policy, note);
    if (r < 0)
        return r;
    bool is_open = !streq(text_at(policy, "default"), "deny");
    cJSON_ArrayForEach(rule, json_get(policy, "allow")) {
        const char *rest = after_prefix(cJSON_GetStringValue(rule) ?: "", "*");
        is_open |= rest && *rest != '.';
    }
    return FOUND(!is_open, "the organization's policy allows %s",
                 is_open ? "any public host" : "only listed hosts");
}

/* Met if no item of the list is bad. */
static int judge_all(struct evidence *evidence, const char *route, const char *list,
                     bool (*is_bad)(const cJSON *item), const char *fault, struct error *note)
{
    cJSON *reply = NULL, *item;
    int r =
        request_list(evidence->api, &(struct api_request){route, .list = list}, NULL, &reply, note);
    if (r < 0)
        return r;
    int count = 0, bad = 0;
    cJSON_ArrayForEach(item, json_get(reply, list)) {
        count++;
        bad += is_bad(item);
    }
    return FOUND(bad == 0, "%s: %d of %d", fault, bad, count);
}

static bool is_lasting_master_key(const cJSON *key)
{
    const cJSON *scope;
    cJSON_ArrayForEach(scope, json_get(key, "scopes"))
        if (streq(cJSON_GetStringValue(scope) ?: "", "*"))
            return !view_find(key, "expires_at");
    return false;
}

static int judge_keys(struct evidence *evidence, struct error *note)
{
    return judge_all(evidence, "GET /api-keys", "api_keys", is_lasting_master_key,
                     "keys with every scope and no expiry", note);
}

static bool is_readable_everywhere(const cJSON *secret)
{
    return streq(text_at(secret, "scope"), "sandbox") &&
           !cJSON_GetArraySize(json_get(secret, "hosts")) &&
           !cJSON_GetArraySize(json_get(secret, "allowed_sandbox_patterns"));
}

static int judge_secrets(struct evidence *evidence, struct error *note)
{
    return judge_all(evidence, "GET /secrets", "secrets", is_readable_everywhere,
                     "secrets that every sandbox can read", note);
}

static bool is_in_plain_text(const cJSON *webhook)
{
    return !deployment_is_confidential(text_at(webhook, "url"));
}

static int judge_webhooks(struct evidence *evidence, struct error *note)
{
    return judge_all(evidence, "GET /webhooks", "webhooks", is_in_plain_text,
                     "webhooks without TLS", note);
}

static int judge_health(struct evidence *evidence, struct error *note)
{
    return FOUND(streq(text_at(evidence->health, "status"), "healthy"), "%s",
                 view_format(evidence->api->arena, "database {database}, redis {redis}",
                             evidence->health, NULL));
}

static int without_trial(const struct evidence *evidence, struct error *note)
{
    return error_text(note, -ENODATA, "no sandbox started: %s", evidence->trial_error.message);
}

static int judge_pool(struct evidence *evidence, struct error *note)
{
    if (!evidence->trial.sandbox)
        return without_trial(evidence, note);
    bool is_warm = cJSON_IsTrue(view_find(evidence->trial.sandbox, "startup_metrics.warm"));
    return FOUND(is_warm, "a create with the defaults was %s", is_warm ? "warm" : "cold");
}

static int judge_storage(struct evidence *evidence, struct error *note)
{
    if (!evidence->trial.sandbox)
        return without_trial(evidence, note);
    TASK_SHIELD();
    cJSON *request = json_new_object(evidence->api->arena), *checkpoint = NULL;
    json_add_text(request, "name", "emberpod grade");
    json_add_bool(request, "include_env", false);
    int r = loan_call(&evidence->trial, "POST", "/checkpoints", request, &checkpoint, note);
    if (r < 0)
        return r == -EACCES ? r : 0;
    cJSON *fields = json_new_object(evidence->api->arena);
    json_add_text(fields, "id", text_at(checkpoint, "id"));
    if (request_call(evidence->api, "DELETE /checkpoints/{id}", fields, NULL, note) < 0)
        return 0;
    return FOUND(true, "a checkpoint was saved and deleted");
}

static int judge_cluster(struct evidence *evidence, struct error *note)
{
    const char *runtime = text_at(evidence->health, "runtime.name");
    if (!*runtime)
        return error_text(note, -ENODATA, "the server does not name its runtime");
    bool is_local = streq(runtime, "local");
    return FOUND(!is_local, "sandboxes run on %s", is_local ? "one machine" : runtime);
}

const struct criterion criteria[] = {
    {"transport", "security", 15, judge_transport,
     "serve it through an ingress, or set gateway.tlsSecret"},
    {"registration", "security", 15, judge_registration, "set REGISTRATION_OPEN=false"},
    {"kernel", "security", 15, judge_kernel, "on Kubernetes, set sandbox.runtimeClasses"},
    {"limits", "security", 10, judge_limits, "`emberpod doctor` says how to get hard ones"},
    {"egress", "security", 5, judge_egress, "emberpod egress set --organization --allow HOST"},
    {"keys", "security", 5, judge_keys, "use keys with --scope or --expires-in-days"},
    {"secrets", "security", 5, judge_secrets, "set them with --host or --scope manual"},
    {"webhooks", "security", 2, judge_webhooks, "emberpod webhook set WEBHOOK --url https://..."},
    {"health", "readiness", 10, judge_health, "see the logs of Postgres and Redis"},
    {"storage", "readiness", 8, judge_storage, "set STORAGE_PROVIDER, and check its bucket"},
    {"pool", "readiness", 5, judge_pool, "give WARM_POOL_PROFILES a pool of the default shape"},
    {"cluster", "readiness", 5, judge_cluster, "emberpod deploy install"},
    {0},
};
