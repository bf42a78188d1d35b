#include "ops/tunnel/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "common/net.h"
#include "common/text.h"

#define LONGEST_LABEL 63
/* A name has 253 bytes, and a tunnel adds a label. */
#define LONGEST_DOMAIN (253 - LONGEST_LABEL - 1)

struct tunnel_config tunnel_config;
static const char *base_url;
static struct arena config_arena;

const struct setting tunnel_settings[] = {
    {"TUNNEL_BASE_URL", SETTING_TEXT, &base_url, "",
     "Where clients reach tunnels, such as https://*.example.dev. Every name under that domain is a tunnel, and never the API. Unset, tunnels are off."},
    {"MAX_TUNNELS_PER_SANDBOX", SETTING_INT, &tunnel_config.most_per_sandbox, "32",
     "How many tunnels one sandbox may have at once.", .min = 1, .max = 1000},
    {"MAX_TUNNEL_CONNECTIONS", SETTING_INT, &tunnel_config.most_connections, "256",
     "How many requests and WebSockets this gateway carries to one sandbox's tunnels at once.",
     .min = 1, .max = 512},
    {0},
};

static char *copy_in_lower_case(struct arena *arena, struct slice text)
{
    return text_lower(arena_copy(arena, text));
}

/* Without its port, and without the dot that may end a full name. */
static struct slice name_in(const char *host)
{
    struct slice name = {host, strcspn(host, ":")};
    name.size -= name.size > 0 && host[name.size - 1] == '.';
    return name;
}

static int check_domain(const char *domain, struct error *err)
{
    if (strlen(domain) > LONGEST_DOMAIN)
        return error_text(err, -EINVAL, "its domain is over %d characters", LONGEST_DOMAIN);
    for (const char *label = domain;; label++) {
        size_t size = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-");
        if (size == 0 || size > LONGEST_LABEL || (label[size] && label[size] != '.'))
            return error_text(err, -EINVAL, "its host is not a domain name");
        if (!label[size] && isdigit((unsigned char)*label))
            return error_text(err, -EINVAL, "its host is an IP address, which has no subdomains");
        label += size;
        if (!*label)
            return 0;
    }
}

static int64_t default_port(void)
{
    return streq(tunnel_config.scheme, "https") ? 443 : 80;
}

static int read_base_url(struct error *err)
{
    struct url url;
    int r = url_parse(&config_arena, base_url, 80, &url, err);
    if (r < 0)
        return r;
    if (!streq(url.scheme, "http") && !streq(url.scheme, "https"))
        return error_text(err, -EINVAL, "its scheme must be http or https");
    if (url.user || url.password || *url.path)
        return error_text(err, -EINVAL, "it may have no user and no path");

    const char *host = after_prefix(url.host, "*.") ?: url.host;
    tunnel_config.scheme = url.scheme;
    tunnel_config.domain = copy_in_lower_case(&config_arena, name_in(host));
    tunnel_config.port = default_port();
    if ((r = check_domain(tunnel_config.domain, err)) < 0)
        return r;
    const char *colon = strchr(host, ':');
    if (colon && (!text_to_int(colon + 1, &tunnel_config.port) || tunnel_config.port == 0))
        return error_text(err, -EINVAL, "its port is not valid");
    return 0;
}

int tunnel_configure(struct error *err)
{
    if (!base_url || read_base_url(err) == 0)
        return 0;
    return error_text(err, -EINVAL, "TUNNEL_BASE_URL: %s; write it as https://*.example.dev",
                      err->message);
}

const char *tunnel_origin(struct arena *arena, const char *label)
{
    const char *origin =
        arena_printf(arena, "%s://%s.%s", tunnel_config.scheme, label, tunnel_config.domain);
    return tunnel_config.port == default_port()
               ? origin
               : arena_printf(arena, "%s:%" PRId64, origin, tunnel_config.port);
}

const char *tunnel_label_of(struct arena *arena, const char *host)
{
    const char *domain = tunnel_config.domain;
    struct slice name = name_in(host);
    if (!domain || name.size <= strlen(domain))
        return NULL;
    struct slice label = {host, name.size - strlen(domain) - 1};
    if (host[label.size] != '.' || strncasecmp(host + label.size + 1, domain, strlen(domain)) != 0)
        return NULL;
    return copy_in_lower_case(arena, label);
}
