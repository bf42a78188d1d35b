#include "network.h"

#include "ops/egress/operations.h"
#include "ops/egress/policy.h"
#include "ops/tunnel/settings.h"
#include "protocol/errors.h"

#include "handlers.h"

#define ALL_TRAFFIC "0.0.0.0/0"

static const struct e2b_gap gaps[] = {
    {"rules", "bind a secret to the host at /api/v1/secrets"},
    {"egressProxy", "sandboxes leave through the installation's own proxy"},
    {"dnsServers", "the egress proxy looks names up"},
    {"maskRequestHost", "a server always sees the host localhost"},
    {"httpsPorts", "a server must speak plain HTTP"},
    {0},
};

static bool is_everything(const cJSON *rule)
{
    return cJSON_IsString(rule) && streq(rule->valuestring, ALL_TRAFFIC);
}

static int read_list(const cJSON *network, const char *key, const cJSON **ret, struct error *err)
{
    const cJSON *list = json_get_given(network, key);
    if (list && !cJSON_IsArray(list))
        return error_field(err, key, "%s must be a list", key);
    *ret = list && list->child ? list : NULL;
    return 0;
}

/* In E2B, whatever is not denied is allowed, and allowOut wins. Here, deny wins. */
static int read_policy(const cJSON *network, const cJSON *has_internet, cJSON *policy,
                       struct error *err)
{
    const cJSON *allowed = NULL;
    const cJSON *denied = NULL;
    int r = e2b_refuse_gaps(network, gaps, err) ?: read_list(network, "allowOut", &allowed, err)
                ?: read_list(network, "denyOut", &denied, err);
    if (r < 0)
        return r;
    if (has_internet && !cJSON_IsNull(has_internet) && !cJSON_IsBool(has_internet))
        return error_field(err, "allow_internet_access",
                           "allow_internet_access must be true or false");

    bool denies_all = cJSON_IsFalse(has_internet);
    const cJSON *rule;
    cJSON_ArrayForEach(rule, denied)
        denies_all |= is_everything(rule);
    if (allowed && denied && !denies_all)
        return error_api(err, ERROR_FEATURE_DISABLED,
                         "Emberpod does not support allowOut as exceptions to part of the "
                         "internet: put " ALL_TRAFFIC " in denyOut, or leave allowOut out");
    json_add_text(policy, "default", denies_all ? "deny" : "allow");
    json_add_reference(policy, "allow", allowed);
    json_add_reference(policy, "deny", denies_all ? NULL : denied);
    return 0;
}

int network_read_for_create(struct e2b_request *request, cJSON *create, enum port_access *ret,
                            struct error *err)
{
    const cJSON *network = json_get_given(request->input.object, "network");
    if (network && !cJSON_IsObject(network))
        return error_field(err, "network", "network must be an object");
    if (cJSON_IsFalse(json_get(network, "exposeLocalhostPorts")))
        return error_api(
            err, ERROR_FEATURE_DISABLED,
            "Emberpod does not support hiding the ports on localhost: set allowPublicTraffic to false");

    cJSON *policy = json_new_object(request->arena);
    int r =
        read_policy(network, json_get(request->input.object, "allow_internet_access"), policy, err);
    if (r < 0)
        return r;
    if (cJSON_GetArraySize(policy) > 1 || streq(json_get_text(policy, "default", ""), "deny"))
        json_add_reference(create, "egress", policy);
    const cJSON *is_public = json_get_given(network, "allowPublicTraffic");
    *ret = !is_public || cJSON_IsTrue(is_public) ? PORTS_PUBLIC : PORTS_PRIVATE;
    return 0;
}

int e2b_update_network(struct e2b_request *request, struct error *err)
{
    const cJSON *network = request->input.object;
    cJSON *policy = json_new_object(request->arena);
    return read_policy(network, json_get(network, "allow_internet_access"), policy, err)
               ?: e2b_call(request, &op_egress_set, policy, NULL, err);
}

int network_find_port_access(struct e2b_request *request, enum port_access *ret, struct error *err)
{
    const cJSON *found = NULL;
    int r = e2b_call(request, &op_tunnel_list, NULL, &found, err);
    if (r < 0)
        return r;
    *ret = PORTS_CLOSED;
    const cJSON *tunnel;
    cJSON_ArrayForEach(tunnel, json_get(found, "tunnels"))
        if (json_get(tunnel, "all_ports"))
            *ret = cJSON_IsTrue(json_get(tunnel, "public")) ? PORTS_PUBLIC : PORTS_PRIVATE;
    return 0;
}

int network_open_ports(struct e2b_request *request, enum port_access access, struct error *err)
{
    if (access == PORTS_CLOSED || !tunnel_config.domain ||
        !e2b_may_call(request, &op_tunnel_create))
        return 0;
    cJSON *input = json_new_object(request->arena);
    json_add_bool(input, "all_ports", true);
    json_add_bool(input, "public", access == PORTS_PUBLIC);
    return e2b_call(request, &op_tunnel_create, input, NULL, err);
}

int network_describe(struct e2b_request *request, cJSON *out, struct error *err)
{
    enum port_access access = PORTS_CLOSED;
    const cJSON *policy = NULL;
    int r = network_find_port_access(request, &access, err);
    if (r == 0 && egress_refuse_if_off(&(struct error){0}) == 0)
        r = e2b_call(request, &op_egress_get, NULL, &policy, err);
    if (r < 0)
        return r;

    bool denies_all = streq(json_get_text(policy, "default", "deny"), "deny");
    const cJSON *allowed = json_get(policy, "allow");
    cJSON *denied = cJSON_Duplicate(json_get(policy, "deny"), true) ?: cJSON_CreateArray();
    if (denies_all)
        cJSON_AddItemToArray(denied, cJSON_CreateString(ALL_TRAFFIC));
    json_add_bool(out, "allowInternetAccess", !denies_all || cJSON_GetArraySize(allowed) > 0);
    cJSON *network = json_add_object(out, "network");
    json_add_reference(network, "allowOut", allowed);
    json_add(network, "denyOut", denied);
    json_add_bool(network, "allowPublicTraffic", access == PORTS_PUBLIC);
    return 0;
}
