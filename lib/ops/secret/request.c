#include "ops/secret/request.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "common/text.h"
#include "ops/egress/policy.h"
#include "ops/secret/secret.h"

#define LONGEST_VALUE (64 * KiB)
/* A bound value goes into a head, and is looked for in replies, where a short one is everywhere. */
#define SHORTEST_BOUND_VALUE 8
#define LONGEST_BOUND_VALUE (8 * KiB)
#define LATEST_EXPIRY INT64_C(253402300799999)
#define MOST_LINES 32
#define LONGEST_PATTERN 256

#define TEXT_SCHEMA "{\"type\":\"string\"}"
#define LIST_SCHEMA "{\"type\":[\"array\",\"string\"],\"items\":{\"type\":\"string\"}}"

static const char *trimmed(struct arena *arena, const cJSON *value)
{
    return arena_copy(arena, text_trim(slice_of(cJSON_GetStringValue(value) ?: "")));
}

static bool has_control_character(const char *text)
{
    while (*text && !iscntrl((unsigned char)*text))
        text++;
    return *text;
}

static int read_name(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    const char *name = *(const char **)member = trimmed(arena, value);
    if (secret_could_be_name(name))
        return 0;
    return error_field(err, "name",
                       "name must be a variable's, such as API_TOKEN: 1 to 128 letters, digits, _, "
                       "- and ., with no dot first");
}

static int read_value(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    if (!cJSON_IsString(value))
        return error_field(err, "value", "value must be a string; put it in quotes");
    if (strlen(value->valuestring) > LONGEST_VALUE)
        return error_field(err, "value", "value has %zu bytes, over the limit of %" PRId64,
                           strlen(value->valuestring), LONGEST_VALUE);
    *(const char **)member = value->valuestring;
    return 0;
}

static int read_scope(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    static const char *const scopes[] = {SECRET_SCOPE_SANDBOX, SECRET_SCOPE_MANUAL};
    for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
        if (strcasecmp(trimmed(arena, value), scopes[i]) == 0) {
            *(const char **)member = scopes[i];
            return 0;
        }
    }
    return error_field(
        err, "scope",
        "scope must be sandbox, for every new sandbox, or manual, for injection only");
}

static const char *parse_pattern(struct arena *arena, const char *text)
{
    bool lacks_value = after_prefix(text, "metadata.") && !strchr(text, '=');
    bool is_valid = *text && strlen(text) <= LONGEST_PATTERN && !has_control_character(text);
    return is_valid && !lacks_value ? text : NULL;
}

struct list_kind {
    const char *field;
    const char *(*parse)(struct arena *arena, const char *text);
    const char *expected;
};

/* One string stands for a list of one. */
static int read_lines(const struct list_kind *kind, const cJSON *value, struct arena *arena,
                      const char **ret, struct error *err)
{
    bool is_list = cJSON_IsArray(value);
    if (is_list && cJSON_GetArraySize(value) > MOST_LINES)
        return error_field(err, kind->field, "%s has %d items, over the limit of %d", kind->field,
                           cJSON_GetArraySize(value), MOST_LINES);

    cleanup_buffer struct buffer lines = {0};
    const cJSON *item = is_list ? value->child : value;
    for (int i = 0; item; item = is_list ? item->next : NULL, i++) {
        const char *line = kind->parse(arena, trimmed(arena, item));
        if (!line)
            return error_field(err, kind->field, "%s[%d] must be %s", kind->field, i,
                               kind->expected);
        buffer_printf(&lines, "%s\n", line);
    }
    *ret = arena_copy(arena, buffer_slice(&lines));
    return 0;
}

static int read_hosts(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    static const struct list_kind hosts = {
        "hosts", secret_parse_host,
        "a host that speaks HTTPS, in ASCII and without a path: api.example.com, *.example.com or "
        "git.example.com:8443"};
    return read_lines(&hosts, value, arena, member, err);
}

static int read_patterns(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    static const struct list_kind patterns = {
        "allowed_sandbox_patterns", parse_pattern,
        "one line of at most 256 bytes: a sandbox's id, user:ID, template:NAME or "
        "metadata.KEY=VALUE, in which * stands for any text"};
    return read_lines(&patterns, value, arena, member, err);
}

static int read_expiry(const cJSON *value, struct arena *arena, void *member, struct error *err)
{
    int64_t *expires_at = member;
    if (!clock_parse(trimmed(arena, value), expires_at))
        return error_field(err, "expires_at",
                           "expires_at must be a time such as 2030-01-31T12:00:00Z");
    if (*expires_at <= clock_unix_ms() || *expires_at > LATEST_EXPIRY)
        return error_field(err, "expires_at",
                           "expires_at must be in the future, and before the year 10000");
    return 0;
}

#define AT(member) offsetof(struct secret_request, member)

const struct field secret_create_fields[] = {
    {"name", FIELD_CUSTOM, AT(name), true, .read = read_name, .schema = TEXT_SCHEMA},
    {"value", FIELD_CUSTOM, AT(value), true, .read = read_value, .schema = TEXT_SCHEMA},
    {"scope", FIELD_CUSTOM, AT(scope), .read = read_scope,
     .schema = "{\"type\":\"string\",\"enum\":[\"sandbox\",\"manual\"]}"},
    {"hosts", FIELD_CUSTOM, AT(hosts), .read = read_hosts, .schema = LIST_SCHEMA},
    {"allowed_sandbox_patterns", FIELD_CUSTOM, AT(patterns), .read = read_patterns,
     .schema = LIST_SCHEMA},
    {"expires_at", FIELD_CUSTOM, AT(expires_at), .read = read_expiry, .schema = TEXT_SCHEMA},
    {0},
};

static int check_bound_value(const char *value, struct error *err)
{
    if (has_control_character(value))
        return error_field(err, "value",
                           "value goes into a header when the secret has hosts, so it cannot hold "
                           "a line break or another control character");
    if (strlen(value) < SHORTEST_BOUND_VALUE || strlen(value) > LONGEST_BOUND_VALUE)
        return error_field(err, "value",
                           "value must have %d to %" PRId64 " bytes when the secret has hosts",
                           SHORTEST_BOUND_VALUE, LONGEST_BOUND_VALUE);
    return 0;
}

/* Only [] lifts a restriction: "" is what a script sends when its variable is not set. */
static int apply_lines(const cJSON *input, const char *field, const char *given,
                       const char **member, struct error *err)
{
    if (!json_get_given(input, field))
        return 0;
    if (!given && !cJSON_IsArray(json_get(input, field)))
        return error_field(err, field, "%s must be a list of strings; [] stands for none", field);
    *member = given ?: "";
    return 0;
}

/* To ignore `host`, like other unknown fields, would give the value itself to every sandbox. */
static int refuse_misnamed_restriction(const cJSON *input, struct error *err)
{
    static const char *const stems[] = {"allow", "bind", "bound",  "domain",
                                        "expir", "host", "pattern"};
    const cJSON *item;
    cJSON_ArrayForEach(item, input) {
        if (fields_include(secret_create_fields, item->string) || cJSON_IsNull(item))
            continue;
        for (size_t i = 0; i < ARRAY_SIZE(stems); i++)
            if (strcasestr(item->string, stems[i]))
                return error_api(err, ERROR_VALIDATION,
                                 "there is no field %.60s; a secret is restricted by hosts, "
                                 "allowed_sandbox_patterns and expires_at",
                                 item->string);
    }
    return 0;
}

int secret_apply_request(struct arena *arena, const struct secret_request *request,
                         const cJSON *input, struct secret *secret, struct error *err)
{
    const char *value = request->value;
    if (!value)
        return error_field(err, "value", "value must not be empty");

    secret->scope = request->scope ?: secret->scope;
    secret->updated_at = clock_unix_ms();
    int r = refuse_misnamed_restriction(input, err);
    r = r ?: apply_lines(input, "hosts", request->hosts, &secret->hosts, err);
    r = r
            ?: apply_lines(input, "allowed_sandbox_patterns", request->patterns, &secret->patterns,
                           err);
    if (r < 0)
        return r;
    if (json_get_given(input, "expires_at"))
        secret->expires_at = request->expires_at;
    if (!secret_is_bound(secret))
        return secret_seal(arena, secret, value, err);

    /* A header has no white space at its ends, and a key that came from a file often does. */
    value = arena_copy(arena, text_trim(slice_of(value)));
    r = check_bound_value(value, err) ?: egress_refuse_if_off(err);
    return r ?: secret_seal(arena, secret, value, err);
}
