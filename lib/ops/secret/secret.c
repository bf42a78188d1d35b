#include "ops/secret/secret.h"

#include <fnmatch.h>

#include "common/text.h"
#include "ops/secret/vault.h"
#include "protocol/errors.h"
#include "store/secret_access.h"

#define LONGEST_NAME 128
#define LONGEST_HOST 253
#define LONGEST_LABEL 63
#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

bool secret_could_be_name(const char *text)
{
    size_t size = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_CASE DIGITS "_-.");
    return size > 0 && size <= LONGEST_NAME && !text[size] && *text != '.';
}

int secret_refuse_unknown(const char *name, struct error *err)
{
    if (!secret_could_be_name(name))
        return error_api(err, ERROR_SECRET_NOT_FOUND,
                         "no secret has that name; names hold only letters, digits, _, - and .");
    return error_api(err, ERROR_SECRET_NOT_FOUND,
                     "there is no secret %s; letter case counts, and GET /secrets lists them",
                     name);
}

bool secret_has_expired(const struct secret *secret)
{
    return secret->expires_at && secret->expires_at <= clock_unix_ms();
}

bool secret_next_line(const char **lines, struct slice *ret)
{
    const char *end = strchr(*lines, '\n');
    if (!end)
        return false;
    *ret = (struct slice){*lines, end - *lines};
    *lines = end + 1;
    return true;
}

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, FNM_NOESCAPE) == 0;
}

static bool matches_metadata(struct arena *arena, char *pattern, const char *metadata)
{
    const char *key = strsep(&pattern, "=");
    cJSON *json;
    return pattern && metadata &&
           json_parse(arena, slice_of(metadata), &json, &(struct error){0}) == 0 &&
           matches(pattern, json_get_text(json, key, NULL));
}

static bool matches_sandbox(struct slice line, const struct sandbox *sandbox)
{
    cleanup_arena struct arena arena = {0};
    char *pattern = arena_copy(&arena, line);
    const char *rest;
    if ((rest = after_prefix(pattern, "user:")))
        return matches(rest, sandbox->owner_id);
    if ((rest = after_prefix(pattern, "template:")))
        return matches(rest, sandbox->template);
    if ((rest = after_prefix(pattern, "metadata.")))
        return matches_metadata(&arena, (char *)rest, sandbox->metadata);
    return matches(pattern, sandbox->id);
}

bool secret_suits(const struct secret *secret, const struct sandbox *sandbox)
{
    struct slice line;
    for (const char *lines = secret->patterns; secret_next_line(&lines, &line);)
        if (matches_sandbox(line, sandbox))
            return true;
    return !*secret->patterns;
}

/* 0 if it is not a DNS name. */
static size_t count_labels(const char *name)
{
    for (size_t count = 1;; count++) {
        size_t size = strspn(name, LOWER_CASE DIGITS "-_");
        if (size == 0 || size > LONGEST_LABEL || (name[size] && name[size] != '.'))
            return 0;
        if (!name[size])
            return count;
        name += size + 1;
    }
}

static void drop_last(char *text, char unwanted)
{
    char *last = strrchr(text, unwanted);
    if (last && !last[1])
        *last = '\0';
}

const char *secret_parse_host(struct arena *arena, const char *text)
{
    char *port = text_lower(arena_copy(arena, text_trim(slice_of(text))));
    port = (char *)after_prefix(port, "https://") ?: port;
    drop_last(port, '/');
    char *host = strsep(&port, ":");
    drop_last(host, '.');

    const char *domain = after_prefix(host, "*.");
    if (strlen(host) > LONGEST_HOST || count_labels(domain ?: host) < (domain ? 2 : 1))
        return NULL;
    if (!port)
        return host;
    int64_t number;
    if (port[strspn(port, DIGITS)] || !text_to_int(port, &number) || number < 1 ||
        number > UINT16_MAX)
        return NULL;
    return arena_printf(arena, "%s:%d", host, (int)number);
}

static bool covers(struct slice entry, struct slice host, int port)
{
    const char *colon = memchr(entry.data, ':', entry.size);
    if (colon && strtol(colon + 1, NULL, 10) != port)
        return false;
    size_t size = colon ? (size_t)(colon - entry.data) : entry.size;
    if (*entry.data != '*')
        return size == host.size && memcmp(entry.data, host.data, size) == 0;
    size_t suffix = size - 1;
    return host.size > suffix &&
           memcmp(entry.data + 1, host.data + host.size - suffix, suffix) == 0;
}

bool secret_is_bound_to(const struct secret *secret, const char *host, int port)
{
    struct slice entry;
    for (const char *lines = secret->hosts; secret_next_line(&lines, &entry);)
        if (covers(entry, slice_of(host), port))
            return true;
    return false;
}

/* With its hosts, so that not even a write to Postgres can send a value elsewhere. */
static const char *label_of(struct arena *arena, const struct secret *secret)
{
    return arena_printf(arena, "secret:%s%s%s", secret->name, *secret->hosts ? "\n" : "",
                        secret->hosts);
}

int secret_seal(struct arena *arena, struct secret *secret, const char *value, struct error *err)
{
    secret->bytes = (int64_t)(strlen(secret->name) + strlen(value));
    return vault_seal(arena, secret->org_id, label_of(arena, secret), slice_of(value),
                      &secret->sealed, err);
}

int secret_open(struct arena *arena, const struct secret *secret, struct slice *ret,
                struct error *err)
{
    int r = vault_open(arena, secret->org_id, label_of(arena, secret), secret->sealed, ret, err);
    if (r < 0 && err->kind == &ERROR_SECRET_DAMAGED)
        return error_api(err, ERROR_SECRET_DAMAGED,
                         "secret %s is damaged in the database; set its value again, or delete it",
                         secret->name);
    return r;
}

struct event secret_access_event(struct arena *arena, const struct secret *secret,
                                 const struct actor *actor, const char *sandbox_id,
                                 const char *reason, const char *host)
{
    cJSON *details = json_new_object(arena);
    json_add_text(details, "secret_id", secret->id);
    json_add_text(details, "name", secret->name);
    json_add_text(details, "reason", reason);
    json_add_text(details, "host", host);
    json_add_bool(details, "bound", secret_is_bound(secret));
    return (struct event){*actor, sandbox_id, SECRET_ACCESS_ACTION, .details = details};
}
