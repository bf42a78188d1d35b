#include "sso.h"

#include <strings.h>

#include "common/text.h"
#include "ops/account/token.h"
#include "ops/sso/operations.h"
#include "ops/sso/settings.h"

#include "client.h"
#include "input.h"
#include "routes.h"

#define LOGIN_PATH "/auth/sso/login"
#define SECRET_SIZE 53

struct sso_call {
    struct call call;
    struct http_exchange *exchange;
};

static bool is_secure(void)
{
    return strncasecmp(sso_config.redirect_url ?: "", "https:", strlen("https:")) == 0;
}

/* With this prefix, no other host, such as a tunnel's, can plant one. */
static const char *cookie_name(void)
{
    return is_secure() ? "__Host-emberpod_sso" : "emberpod_sso";
}

static void set_cookie(struct http_exchange *exchange, const char *value, int seconds)
{
    http_add_header(exchange, "set-cookie",
                    arena_printf(&exchange->arena,
                                 "%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Lax%s",
                                 cookie_name(), value, seconds, is_secure() ? "; Secure" : ""));
}

static const char *get_cookie(struct http_exchange *exchange)
{
    for (size_t i = 0; i < exchange->in.header_count; i++) {
        const struct http_header *header = &exchange->in.headers[i];
        if (!streq(header->name, "cookie"))
            continue;
        for (char *rest = arena_strdup(&exchange->arena, header->value); rest;) {
            const char *pair = strsep(&rest, ";");
            const char *value = after_prefix(pair + strspn(pair, " \t"), cookie_name());
            if (value && *value == '=' && value[1])
                return value + 1;
        }
    }
    return NULL;
}

static int read_input(struct call *call, int64_t limit, struct field_source *ret, struct error *err)
{
    return input_read(container_of(call, struct sso_call, call)->exchange, false, limit, ret, err);
}

static int dispatch(struct http_exchange *exchange, const struct operation *operation,
                    const char *secret, const cJSON **ret, struct error *err)
{
    struct sso_call sso = {
        .call = {.operation = operation,
                 .arena = &exchange->arena,
                 .credential = secret,
                 .client_address = client_address_of(exchange),
                 .read_input = read_input},
        .exchange = exchange,
    };
    int r = operation_dispatch(&sso.call, err);
    *ret = sso.call.result;
    return r;
}

static void redirect(struct http_exchange *exchange, const char *url)
{
    http_add_header(exchange, "location", url);
    cJSON *body = json_new_object(&exchange->arena);
    json_add_text(body, "url", url);
    http_reply_json(exchange, 303, body);
}

/* Browsers send a fragment to no server, so it reaches no log. */
static void return_to_page(struct http_exchange *exchange, const cJSON *outcome)
{
    cleanup_buffer struct buffer fragment = {0};
    const cJSON *field;
    cJSON_ArrayForEach(field, outcome)
        text_append_parameter(&fragment, field->string, cJSON_GetStringValue(field));
    redirect(exchange, arena_printf(&exchange->arena, "%s#%s", sso_config.return_url,
                                    buffer_text(&fragment)));
}

static void refuse(struct http_exchange *exchange, const struct error *err)
{
    if (!sso_config.issuer || !sso_config.return_url) {
        http_reply_error(exchange, err);
        return;
    }
    cJSON *outcome = http_describe_error(exchange, err);
    json_add_text(outcome, "status", "failed");
    return_to_page(exchange, outcome);
}

static int begin(struct http_exchange *exchange, struct error *err)
{
    char secret[SECRET_SIZE];
    const cJSON *result;
    int r = dispatch(exchange, &op_sso_begin, crypto_random_id("", secret, sizeof secret), &result,
                     err);
    if (r < 0)
        return r;
    set_cookie(exchange, secret, PROOF_MINUTES * 60);
    redirect(exchange, json_get_text(result, "url", ""));
    return 0;
}

static int finish(struct http_exchange *exchange, struct error *err)
{
    const cJSON *result;
    int r = dispatch(exchange, &op_sso_finish, get_cookie(exchange), &result, err);
    if (r < 0)
        return r;
    set_cookie(exchange, "", 0);
    if (sso_config.return_url)
        return_to_page(exchange, result);
    else
        http_reply_json(exchange, 200, result);
    return 0;
}

static bool is_path(const char *given, const char *path)
{
    const char *rest = after_prefix(given, path);
    return rest && (!*rest || streq(rest, "/"));
}

bool sso_answer(struct http_exchange *exchange)
{
    const char *path = routes_path_within_api(exchange->path) ?: "";
    bool is_start = is_path(path, LOGIN_PATH);
    if (!is_start && !is_path(path, SSO_CALLBACK_PATH))
        return false;

    struct error err;
    if (!streq(exchange->method, "GET")) {
        http_add_header(exchange, "allow", "GET");
        error_describe(&err, &ERROR_METHOD_NOT_ALLOWED, 0, "open this URL in a browser, with GET");
        http_reply_error(exchange, &err);
        return true;
    }
    exchange->route = is_start ? "GET " LOGIN_PATH : "GET " SSO_CALLBACK_PATH;
    http_add_header(exchange, "cache-control", "no-store");
    http_add_header(exchange, "referrer-policy", "no-referrer");
    if ((is_start ? begin : finish)(exchange, &err) < 0)
        refuse(exchange, &err);
    return true;
}
