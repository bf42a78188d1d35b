#include "deployment.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "common/net.h"
#include "common/text.h"
#include "preferences.h"
#include "stack/manifest.h"

/* Without the white space around it. NULL if it is unset or blank. */
static const char *read_variable(struct arena *arena, const char *name)
{
    struct slice value = text_trim(slice_of(getenv(name) ?: ""));
    return value.size > 0 ? arena_copy(arena, value) : NULL;
}

bool deployment_could_be_key(const char *text)
{
    while (isgraph((unsigned char)*text))
        text++;
    return !*text;
}

bool deployment_is_confidential(const char *url)
{
    cleanup_arena struct arena arena = {0};
    struct url parts;
    struct in_addr address;
    if (url_parse(&arena, url, 80, &parts, &(struct error){0}) < 0)
        return false;
    if (inet_pton(AF_INET, parts.name, &address) == 1 &&
        ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
        return true;
    return streq(parts.scheme, "https") || strcasecmp(parts.name, "localhost") == 0 ||
           streq(parts.name, "::1");
}

static int use_preferences(struct arena *arena, struct deployment *found, struct error *err)
{
    cJSON *saved = NULL;
    int r = preferences_load(arena, &saved, err);
    if (r < 0 || !(found->url = json_get_text(saved, "url", NULL)))
        return r;
    found->source = preferences_path(arena);
    found->ca_file = found->ca_file ?: json_get_text(saved, "ca-file", NULL);
    found->key = found->key ?: json_get_text(saved, "api-key", NULL);
    if (!found->key)
        return error_text(err, -EINVAL, "there is no key for %s. Run: emberpod config set api-key",
                          found->url);
    return 0;
}

static int use_local_stack(struct arena *arena, const char *dir, struct deployment *found,
                           struct error *err)
{
    struct stack stack;
    struct manifest manifest;
    found->is_local = true;
    int r = manifest_find(arena, dir, &stack, &manifest, err);
    if (r < 0)
        return r;
    found->url = manifest.url;
    found->key = found->key ?: stack.secrets.api_key;
    found->source = arena_printf(arena, "the local stack in %s", stack.dir);
    return 0;
}

int deployment_find(struct arena *arena, const char *dir, struct deployment *ret, struct error *err)
{
    *ret = (struct deployment){
        .url = dir ? NULL : read_variable(arena, "EMBERPOD_URL"),
        .key = dir ? NULL : read_variable(arena, "EMBERPOD_API_KEY"),
        .ca_file = read_variable(arena, "SSL_CERT_FILE"),
        .source = "EMBERPOD_URL",
    };
    /* Neither the local stack's key nor a saved one must travel to some other server. */
    if (ret->url && !ret->key)
        return error_text(err, -EINVAL, "EMBERPOD_URL is set, but EMBERPOD_API_KEY is not");
    if (ret->key && !deployment_could_be_key(ret->key))
        return error_text(err, -EINVAL, "EMBERPOD_API_KEY holds a character that no key has");

    bool is_chosen = dir || ret->url || read_variable(arena, "EMBERPOD_DIR");
    int r = is_chosen ? 0 : use_preferences(arena, ret, err);
    return r < 0 || ret->url ? r : use_local_stack(arena, dir, ret, err);
}
