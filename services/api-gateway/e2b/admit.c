#include "admit.h"

#include <ctype.h>

#include "ops/account/access.h"
#include "ops/account/authenticate.h"
#include "protocol/errors.h"

#include "../client.h"
#include "../input.h"
#include "pass.h"
#include "signed_url.h"

static int admit(struct e2b_request *request, struct error *err)
{
    struct e2b_caller *caller = &request->caller;
    struct claimant claimant = {caller->credential, caller->grant,
                                client_address_of(request->exchange)};
    int r = authenticate_claimant(request->arena, claimant, &caller->key, err);
    if (r < 0)
        return r;
    request->exchange->budget_holder = caller->key.actor.org_id;
    return access_count_request(&caller->key, err);
}

/* Older SDKs take only the prefix and hex digits, so a key may come with its bytes spelt that way.
 */
static const char *unwrap_key(struct arena *arena, const char *given)
{
    const char *hex = after_prefix(given, E2B_KEY_PREFIX);
    if (!hex || !*hex || strlen(hex) % 2 || hex[strspn(hex, "0123456789abcdefABCDEF")])
        return given;
    char *key = arena_alloc(arena, strlen(hex) / 2 + 1);
    for (char *next = key; *hex; hex += 2, next++) {
        *next = (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16);
        if (!isprint((unsigned char)*next))
            return given;
    }
    return key;
}

int admit_by_key(struct e2b_request *request, struct error *err)
{
    request->caller.credential =
        unwrap_key(request->arena, input_credential(request->exchange) ?: "");
    int r = admit(request, err);
    if (r == 0 && request->caller.key.token)
        return error_api(err, ERROR_UNAUTHORIZED,
                         "E2B's routes take an API key, not a login's token");
    return r;
}

static const struct ticket_grant *grant_in(struct http_exchange *exchange, enum pass_kind kind,
                                           const char *sandbox_id)
{
    const char *text =
        http_header(exchange, kind == PASS_ACCESS ? "x-access-token" : E2B_TRAFFIC_HEADER);
    return sandbox_id ? pass_read(&exchange->arena, kind, sandbox_id, text) : NULL;
}

static int admit_by(struct e2b_request *request, const struct ticket_grant *grant,
                    struct error *err)
{
    if (!grant)
        return error_api(
            err, ERROR_UNAUTHORIZED,
            "the sandbox's access token is missing or wrong; connect to the sandbox again");
    request->caller.grant = grant;
    request->sandbox_id = grant->sandbox_id;
    return admit(request, err);
}

int admit_by_pass(struct e2b_request *request, struct error *err)
{
    return admit_by(request, grant_in(request->exchange, PASS_ACCESS, request->sandbox_id), err);
}

int admit_by_either_pass(struct e2b_request *request, struct error *err)
{
    const struct ticket_grant *grant =
        grant_in(request->exchange, PASS_TRAFFIC, request->sandbox_id);
    return grant ? admit_by(request, grant, err) : admit_by_pass(request, err);
}

int admit_to_files(struct e2b_request *request, struct error *err)
{
    if (http_header(request->exchange, "x-access-token"))
        return admit_by_pass(request, err);
    const struct ticket_grant *grant = NULL;
    int r = signed_url_find_grant(request->exchange, request->sandbox_id, &grant, err);
    return r < 0 ? r : admit_by(request, grant, err);
}

static int check_ports(struct claimant claimant, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct api_key key;
    int r = authenticate_claimant(&arena, claimant, &key, err);
    if (r != 0 || (r = access_check_scope(&key, op_port_connect.scope, err)) != 0)
        return r;
    struct sandbox sandbox;
    r = sandbox_lookup(&arena, claimant.grant->sandbox_id, LOOKUP_CACHED, &sandbox, err);
    return r != 0 ? r : access_check_role(&key, &sandbox, op_port_connect.role, err);
}

const struct ticket_grant *admit_to_ports(struct http_exchange *exchange, const char *sandbox_id)
{
    struct claimant claimant = {NULL, grant_in(exchange, PASS_TRAFFIC, sandbox_id),
                                client_address_of(exchange)};
    return claimant.grant && check_ports(claimant, &(struct error){0}) == 0 ? claimant.grant : NULL;
}

int admit_to_ports_again(const struct ticket_grant *grant, struct error *err)
{
    err->kind = NULL;
    int r = check_ports((struct claimant){.grant = grant, .is_again = true}, err);
    return r < 0 && (authenticate_has_refused(err) || err->kind == &ERROR_FORBIDDEN) ? r : 0;
}
