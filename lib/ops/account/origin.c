#include "ops/account/origin.h"

#include <ctype.h>

#include "common/map.h"
#include "common/text.h"
#include "ops/settings.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

static struct map allowed;

/* 0 if `text` does not start with a name or an address. */
static size_t host_size(const char *text)
{
    if (*text != '[')
        return strspn(text, LETTERS_AND_DIGITS "-._");
    size_t size = 1 + strspn(text + 1, "0123456789abcdef:.");
    return size > 1 && text[size] == ']' ? size + 1 : 0;
}

const char *origin_normalize(struct arena *arena, const char *text)
{
    char *origin = text_lower(arena_copy(arena, text_trim(slice_of(text))));

    size_t scheme_size = strspn(origin, LETTERS_AND_DIGITS "+-.");
    const char *host = after_prefix(origin + scheme_size, "://");
    if (!scheme_size || !host || !host_size(host))
        return NULL;

    char *host_end = origin + (host - origin) + host_size(host);
    char *rest = host_end;
    long usual_port = after_prefix(origin, "http:")    ? 80
                      : after_prefix(origin, "https:") ? 443
                                                       : -1;
    long port = usual_port;
    if (*rest == ':' && isdigit((unsigned char)rest[1]))
        port = strtol(rest + 1, &rest, 10);
    if (port > UINT16_MAX || (*rest && !streq(rest, "/")))
        return NULL;
    *host_end = '\0';
    return port == usual_port ? origin : arena_printf(arena, "%s:%ld", origin, port);
}

int origin_configure(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    for (char *rest = arena_strdup(&arena, ops_config.allowed_origins); rest;) {
        const char *item = strsep(&rest, ",");
        const char *origin = origin_normalize(&arena, item);
        if (origin)
            map_put(&allowed, origin, &allowed);
        else if (text_trim(slice_of(item)).size)
            return error_text(
                err, -EINVAL,
                "CORS_ORIGIN holds \"%s\", but each item between its commas must be " ORIGIN_ADVICE,
                item);
    }
    return 0;
}

bool origin_is_allowed(const char *origin)
{
    return map_get(&allowed, origin);
}
