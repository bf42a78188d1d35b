#include "ops/sso/provider.h"

#include "common/base64.h"
#include "common/crypto.h"
#include "common/fetch.h"
#include "common/log.h"
#include "common/text.h"
#include "ops/sso/id_token.h"
#include "ops/sso/settings.h"
#include "protocol/errors.h"

#define DISCOVERY_PATH "/.well-known/openid-configuration"
#define DISCOVERY_TRUSTED_MS 300000
#define PATIENCE_MS 10000
#define LARGEST_ANSWER (256 * KiB)

struct endpoints {
    const char *issuer;
    const char *authorization;
    const char *token;
    const char *keys;
    const char *userinfo; /* may be NULL */
};

/* The cause is the operator's to mend, so it goes to the log. */
static int refuse_as_unavailable(const char *url, const char *cause, struct error *err)
{
    log_warn("the identity provider failed", LOG_TEXT("url", url), LOG_TEXT("cause", cause));
    return error_api(err, ERROR_UNAVAILABLE,
                     "the identity provider is not answering as it should; the gateway's log says "
                     "more");
}

/* A GET, or a POST if there is a `form`. `authorization` is a header's line, or NULL. */
static int ask(struct arena *arena, const char *url, const char *authorization, const char *form,
               const cJSON **ret, struct error *err)
{
    const struct fetch_request request = {
        .method = form ? "POST" : "GET",
        .url = url,
        .headers = (const char *const[]){"Accept: application/json",
                                         form ? "Content-Type: application/x-www-form-urlencoded"
                                              : authorization,
                                         form ? authorization : NULL, NULL},
        .body = form ? slice_of(form) : (struct slice){0},
        .most_unread_bytes = LARGEST_ANSWER,
        .route.authority.path = sso_config.ca_file,
    };
    cleanup_fetch struct fetch fetch = {0};
    fetch_start(&fetch, &request);
    if (fetch_finish(&fetch, deadline_in(PATIENCE_MS), err) < 0)
        return refuse_as_unavailable(url, err->message, err);

    cJSON *answer = NULL;
    int status = fetch_status(&fetch);
    if (json_parse(arena, buffer_slice(&fetch.received), &answer, err) == 0 && status == 200 &&
        cJSON_IsObject(answer)) {
        *ret = answer;
        return 0;
    }
    const char *code = json_get_text(answer, "error", "no JSON object");
    if (streq(code, "invalid_grant"))
        return error_api(err, ERROR_UNAUTHORIZED,
                         "the identity provider refused the code, which works once; start again");
    return refuse_as_unavailable(url, arena_printf(arena, "status %d, %.60s", status, code), err);
}

static const char *without_suffix(struct arena *arena, const char *text, const char *suffix)
{
    struct slice kept = slice_of(text);
    if (kept.size >= strlen(suffix) && streq(text + kept.size - strlen(suffix), suffix))
        kept.size -= strlen(suffix);
    return arena_copy(arena, kept);
}

/* NULL if all is well. */
static const char *read_endpoints(struct arena *arena, const cJSON *document, const char *issuer,
                                  struct endpoints *ret)
{
    *ret = (struct endpoints){
        json_get_text(document, "issuer", ""),
        json_get_text(document, "authorization_endpoint", ""),
        json_get_text(document, "token_endpoint", ""),
        json_get_text(document, "jwks_uri", ""),
        json_get_text(document, "userinfo_endpoint", NULL),
    };
    if (!streq(without_suffix(arena, ret->issuer, "/"), issuer))
        return arena_printf(arena, "its issuer is \"%.200s\", not OIDC_ISSUER", ret->issuer);
    bool is_safe = sso_url_is_safe(ret->authorization) && sso_url_is_safe(ret->token) &&
                   sso_url_is_safe(ret->keys) && (!ret->userinfo || sso_url_is_safe(ret->userinfo));
    return is_safe ? NULL : "an endpoint is missing, or is not https";
}

static int discover(struct arena *arena, struct endpoints *ret, struct error *err)
{
    static struct arena kept_arena;
    static const cJSON *kept;
    static deadline_t kept_until;

    const char *issuer =
        without_suffix(arena, without_suffix(arena, sso_config.issuer, DISCOVERY_PATH), "/");
    const char *url = arena_printf(arena, "%s" DISCOVERY_PATH, issuer);
    bool is_kept = !deadline_passed(kept_until);
    const cJSON *document = is_kept ? json_copy(arena, kept) : NULL;
    int r = is_kept ? 0 : ask(arena, url, NULL, NULL, &document, err);
    if (r < 0)
        return r;
    const char *fault = read_endpoints(arena, document, issuer, ret);
    if (fault)
        return refuse_as_unavailable(url, fault, err);
    if (!is_kept) {
        arena_clear(&kept_arena);
        kept = json_copy(&kept_arena, document);
        kept_until = deadline_in(DISCOVERY_TRUSTED_MS);
    }
    return 0;
}

int provider_login_url(struct arena *arena, const struct sso_attempt *attempt, const char **ret,
                       struct error *err)
{
    struct endpoints endpoints;
    int r = discover(arena, &endpoints, err);
    if (r != 0)
        return r;

    uint8_t digest[SHA256_SIZE];
    crypto_sha256((struct slice[]){slice_of(attempt->verifier)}, 1, digest);
    cleanup_buffer struct buffer query = {0};
    text_append_parameter(&query, "response_type", "code");
    text_append_parameter(&query, "client_id", sso_config.client_id);
    text_append_parameter(&query, "redirect_uri", sso_config.redirect_url);
    text_append_parameter(&query, "scope", "openid email profile");
    text_append_parameter(&query, "state", attempt->state);
    text_append_parameter(&query, "nonce", attempt->nonce);
    buffer_append_text(&query, "&code_challenge_method=S256&code_challenge=");
    base64url_append(&query, (struct slice){(const char *)digest, sizeof digest});
    *ret = arena_printf(arena, "%s%c%s", endpoints.authorization,
                        strchr(endpoints.authorization, '?') ? '&' : '?', buffer_text(&query));
    return 0;
}

static const char *basic_authorization(struct arena *arena)
{
    cleanup_buffer struct buffer pair = {0};
    text_append_percent_encoded(&pair, sso_config.client_id);
    buffer_append_text(&pair, ":");
    text_append_percent_encoded(&pair, sso_config.client_secret);
    cleanup_buffer struct buffer encoded = {0};
    base64_append(&encoded, buffer_slice(&pair));
    return arena_printf(arena, "Authorization: Basic %s", buffer_text(&encoded));
}

static int spend_code(struct arena *arena, const char *url, const char *code, const char *verifier,
                      const cJSON **ret, struct error *err)
{
    cleanup_buffer struct buffer form = {0};
    text_append_parameter(&form, "grant_type", "authorization_code");
    text_append_parameter(&form, "code", code);
    text_append_parameter(&form, "code_verifier", verifier);
    text_append_parameter(&form, "redirect_uri", sso_config.redirect_url);
    if (sso_config.client_secret && sso_config.client_auth == SSO_SECRET_IN_HEADER)
        return ask(arena, url, basic_authorization(arena), buffer_text(&form), ret, err);
    text_append_parameter(&form, "client_id", sso_config.client_id);
    if (sso_config.client_secret)
        text_append_parameter(&form, "client_secret", sso_config.client_secret);
    return ask(arena, url, NULL, buffer_text(&form), ret, err);
}

/* A provider may keep the email out of the ID token. This replaces `claims`. */
static int ask_userinfo(struct arena *arena, const char *url, const cJSON *tokens,
                        const cJSON **claims, struct error *err)
{
    const char *subject = json_get_text(*claims, "sub", "");
    const char *token = json_get_text(tokens, "access_token", "");
    if (!*token || strpbrk(token, "\r\n"))
        return refuse_as_unavailable(url, "there is no access token to ask with", err);
    int r =
        ask(arena, url, arena_printf(arena, "Authorization: Bearer %s", token), NULL, claims, err);
    if (r == 0 && !streq(json_get_text(*claims, "sub", ""), subject))
        return error_api(err, ERROR_UNAUTHORIZED,
                         "the identity provider's userinfo is of another subject");
    return r;
}

static int read_person(const cJSON *claims, const char *issuer, struct sso_person *ret,
                       struct error *err)
{
    /* Some providers put it in quotes. */
    bool is_verified = cJSON_IsTrue(json_get(claims, "email_verified")) ||
                       streq(json_get_text(claims, "email_verified", ""), "true");
    const char *email = json_get_text(claims, "email", NULL);
    if (!email || !is_verified)
        return error_api(err, ERROR_FORBIDDEN,
                         "the identity provider has no verified email for you; verify one there");
    *ret = (struct sso_person){
        .identity = {.sso_issuer = issuer, .sso_subject = json_get_text(claims, "sub", "")},
        .email = email,
        .first_name = json_get_text(claims, "given_name", NULL),
        .last_name = json_get_text(claims, "family_name", NULL),
    };
    return 0;
}

int provider_redeem(struct arena *arena, const struct sso_attempt *attempt, const char *code,
                    struct sso_person *ret, struct error *err)
{
    struct endpoints endpoints;
    int r = discover(arena, &endpoints, err);
    if (r != 0)
        return r;

    const cJSON *tokens = NULL;
    const cJSON *claims = NULL;
    struct id_token_terms terms = {NULL, endpoints.issuer, sso_config.client_id, attempt->nonce};
    r = spend_code(arena, endpoints.token, code, attempt->verifier, &tokens, err);
    /* Afresh for each login, so that a new key works at once and a withdrawn one does not. */
    r = r ?: ask(arena, endpoints.keys, NULL, NULL, &terms.keys, err);
    r = r ?: id_token_check(arena, json_get_text(tokens, "id_token", ""), &terms, &claims, err);
    if (r == 0 && endpoints.userinfo &&
        !(json_get(claims, "email") && json_get(claims, "email_verified")))
        r = ask_userinfo(arena, endpoints.userinfo, tokens, &claims, err);
    return r ?: read_person(claims, endpoints.issuer, ret, err);
}
