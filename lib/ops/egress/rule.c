#include "ops/egress/rule.h"

#include "common/text.h"

#define LONGEST_NAME 253
#define LONGEST_LABEL 63
#define LONGEST_RULE 2048
#define DIGITS "0123456789"
#define SEPARATORS ", \t\r\n"

/* These give what is wrong with their input, or NULL. */

static const char *check_name(const char *name)
{
    if (!*name)
        return "it has no host";
    if (strlen(name) > LONGEST_NAME)
        return "a name has at most 253 characters";
    for (const char *label = name;; label++) {
        size_t size = strspn(label, "abcdefghijklmnopqrstuvwxyz" DIGITS "-_");
        if ((unsigned char)label[size] >= 0x80)
            return "write an international name in its xn-- form";
        if (label[size] == '*')
            return "a wildcard can only be a whole first label, as in *.example.com";
        if (label[size] && label[size] != '.')
            return "a name holds only letters, digits, dots, hyphens and underscores";
        if (size == 0 || size > LONGEST_LABEL)
            return "each part of a name has 1 to 63 characters";
        if (!label[size])
            return strspn(label, DIGITS) == size ? "it is not a valid address" : NULL;
        label += size;
    }
}

static bool read_port(const char *text, int *ret)
{
    int64_t port;
    if (text[strspn(text, DIGITS)] || !text_to_int(text, &port) || port < 1 || port > UINT16_MAX)
        return false;
    *ret = (int)port;
    return true;
}

static const char *read_ports(char *text, struct egress_rule *rule)
{
    if (streq(text, "*")) {
        rule->first_port = 1;
        rule->last_port = UINT16_MAX;
        return NULL;
    }
    const char *first = strsep(&text, "-");
    bool is_valid = read_port(first, &rule->first_port) &&
                    read_port(text ?: first, &rule->last_port) &&
                    rule->first_port <= rule->last_port;
    return is_valid ? NULL
                    : "after the colon comes a port from 1 to 65535, two such as 80-89, or *";
}

static char *lower_copy(struct arena *arena, const char *text)
{
    return text_lower(arena_copy(arena, text_trim(slice_of(text))));
}

/* Cuts what follows the host's colon off, and gives it; or NULL. */
static char *cut_ports(char *text)
{
    char *after_address = strpbrk(text, "]/");
    char *colon = strchr(after_address ?: text, ':');
    if (!colon || (!after_address && strchr(colon + 1, ':')))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static void cut_trailing_dot(char *host)
{
    size_t size = strlen(host);
    /* "*." is more likely a wildcard whose name is missing than a way to say every host. */
    if (size > 1 && host[size - 1] == '.' && !streq(host, "*."))
        host[size - 1] = '\0';
}

static int refuse(const char *text, const char *what, const char *fault, struct error *err)
{
    struct slice shown = {text, MIN(strlen(text), 100)};
    shown.size -= utf8_unfinished_tail(shown);
    return error_api(err, ERROR_VALIDATION, "\"%.*s\" is not %s: %s", (int)shown.size, shown.data,
                     what, fault);
}

int egress_target_parse(struct arena *arena, const char *authority, int default_port,
                        struct egress_target *ret, struct error *err)
{
    char *host = lower_copy(arena, authority);
    const char *port = cut_ports(host);
    cut_trailing_dot(host);
    struct egress_target target = {.host = host, .port = default_port};
    target.is_literal = target.has_address = address_parse(host, &target.address);
    if (target.is_literal)
        target.host = address_format(&target.address, arena_alloc(arena, ADDRESS_TEXT_SIZE));

    const char *fault = target.is_literal ? NULL : check_name(host);
    if (!fault && (port && *port ? !read_port(port, &target.port) : !default_port))
        fault = "it needs a port from 1 to 65535";
    if (fault)
        return refuse(authority, "a host", fault, err);
    *ret = target;
    return 0;
}

const char *egress_target_text(struct arena *arena, const struct egress_target *target)
{
    return arena_printf(arena, strchr(target->host, ':') ? "[%s]:%d" : "%s:%d", target->host,
                        target->port);
}

/* Even a mistyped one: dropped as a path, it would leave a rule for one address of the range. */
static bool is_prefix_length(const char *host, const char *rest)
{
    cleanup_free char *before = xasprintf("%.*s", (int)(rest - host), host);
    return *rest == '/' && rest[1] && address_parse(before, &(struct address){0});
}

/* Leaves the host and any port of a pasted URL, with or without its scheme. */
static char *strip_url(char *text, bool *ret_needs_port)
{
    char *after_scheme = strstr(text, "://");
    *ret_needs_port = after_scheme && !after_prefix(text, "http") && !after_prefix(text, "ws");
    char *host = after_scheme ? after_scheme + strlen("://") : text;
    char *path = host + strcspn(host, "/?#");
    if (after_scheme || !is_prefix_length(host, path))
        *path = '\0';
    char *at = strrchr(host, '@');
    return at ? at + 1 : host;
}

static const char *read_host(char *host, struct egress_rule *rule)
{
    cut_trailing_dot(host);
    if (streq(host, "*")) {
        rule->kind = EGRESS_ANY_HOST;
        return NULL;
    }
    if (address_range_parse(host, &rule->range)) {
        rule->kind = EGRESS_RANGE;
        return NULL;
    }
    if (strpbrk(host, "/:["))
        return "it is not a valid address, or a range such as 192.0.2.0/24";
    rule->name = host + (after_prefix(host, "*.") != NULL);
    rule->kind = *rule->name == '.' ? EGRESS_SUBDOMAINS : EGRESS_NAME;
    return check_name(rule->name + (rule->kind == EGRESS_SUBDOMAINS));
}

static const char *host_text(struct arena *arena, const struct egress_rule *rule)
{
    if (rule->kind != EGRESS_RANGE)
        return arena_printf(arena, "%s%s", rule->kind == EGRESS_NAME ? "" : "*", rule->name ?: "");
    char text[ADDRESS_TEXT_SIZE];
    bool is_ipv4 = address_is_ipv4(&rule->range.first);
    address_format(&rule->range.first, text);
    if (rule->range.prefix_bits < 128)
        return arena_printf(arena, "%s/%d", text, rule->range.prefix_bits - (is_ipv4 ? 96 : 0));
    return arena_printf(arena, is_ipv4 || !rule->first_port ? "%s" : "[%s]", text);
}

static const char *rule_text(struct arena *arena, const struct egress_rule *rule)
{
    const char *host = host_text(arena, rule);
    if (!rule->first_port)
        return host;
    if (rule->first_port == rule->last_port)
        return arena_printf(arena, "%s:%d", host, rule->first_port);
    if (rule->first_port == 1 && rule->last_port == UINT16_MAX)
        return arena_printf(arena, "%s:*", host);
    return arena_printf(arena, "%s:%d-%d", host, rule->first_port, rule->last_port);
}

int egress_rule_parse(struct arena *arena, const char *text, struct egress_rule *ret,
                      struct error *err)
{
    if (strlen(text) > LONGEST_RULE)
        return error_api(err, ERROR_VALIDATION, "a rule has at most %d characters", LONGEST_RULE);
    bool needs_port;
    char *whole = lower_copy(arena, text);
    /* What follows a URL's host is dropped, and with it would go any further rules. */
    bool has_several = strpbrk(whole, SEPARATORS);
    char *host = strip_url(whole, &needs_port);
    /* Not `text`, since a URL may hold a password. */
    const char *shown = arena_strdup(arena, host);
    char *ports = cut_ports(host);

    struct egress_rule rule = {0};
    const char *fault = read_host(host, &rule) ?: ports ? read_ports(ports, &rule) : NULL;
    if (has_several)
        fault = "a rule has no commas or spaces, so give each a string of its own";
    if (!fault && needs_port && !ports)
        fault = "a URL that is not HTTP's needs its port";
    if (fault)
        return refuse(shown, "a rule", fault, err);
    rule.text = rule_text(arena, &rule);
    *ret = rule;
    return 0;
}

int egress_rules_parse(struct arena *arena, const char *text, struct egress_rules *ret,
                       struct error *err)
{
    char *rest = arena_strdup(arena, text ?: "");
    struct egress_rules rules = {arena_alloc(arena, (strlen(rest) / 2 + 1) * sizeof *rules.items)};
    for (const char *word; (word = strsep(&rest, SEPARATORS));) {
        int r = *word ? egress_rule_parse(arena, word, &rules.items[rules.count++], err) : 0;
        if (r < 0)
            return r;
    }
    *ret = rules;
    return 0;
}

bool egress_rule_has_port(const struct egress_rule *rule, int port)
{
    return !rule->first_port || (port >= rule->first_port && port <= rule->last_port);
}

static bool has_host(const struct egress_rule *rule, const struct egress_target *target)
{
    if (rule->kind == EGRESS_RANGE) {
        struct address behind = address_behind(&target->address);
        return target->has_address && (address_range_has(&rule->range, &target->address) ||
                                       address_range_has(&rule->range, &behind));
    }
    if (rule->kind == EGRESS_SUBDOMAINS) {
        size_t size = strlen(target->host);
        size_t suffix_size = strlen(rule->name);
        return size > suffix_size && streq(target->host + size - suffix_size, rule->name);
    }
    return rule->kind == EGRESS_ANY_HOST || streq(target->host, rule->name);
}

bool egress_rule_matches(const struct egress_rule *rule, const struct egress_target *target)
{
    return egress_rule_has_port(rule, target->port) && has_host(rule, target);
}

const struct egress_rule *egress_rules_find(const struct egress_rules *rules,
                                            const struct egress_target *target)
{
    for (size_t i = 0; i < rules->count; i++)
        if (egress_rule_matches(&rules->items[i], target))
            return &rules->items[i];
    return NULL;
}
