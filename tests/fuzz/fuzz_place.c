/* Hosts, addresses, rules, URLs and images' names: each has one spelling, which reads as itself. */
#include "fuzz.h"

#include "ops/account/origin.h"
#include "ops/egress/rule.h"
#include "ops/git/names.h"
#include "protocol/image_name.h"

static void check_address(const char *text)
{
    struct address address;
    struct address again;
    if (!address_parse(text, &address))
        return;
    assert(address_parse(address_format(&address, (char[ADDRESS_TEXT_SIZE]){0}), &again));
    assert(memcmp(&address, &again, sizeof address) == 0);
}

static void check_target(struct arena *arena, const char *text)
{
    struct egress_target target;
    struct egress_target again;
    struct error err;
    if (egress_target_parse(arena, text, 443, &target, &err) < 0)
        return;
    assert(target.port > 0 && target.port <= 65535 && !strpbrk(target.host, " \t\r\n/@*%"));
    /* An address that passed for a name would escape the rules on ranges. */
    assert(target.is_literal == address_parse(target.host, &(struct address){0}));

    const char *written = egress_target_text(arena, &target);
    assert(egress_target_parse(arena, written, 0, &again, &err) == 0);
    assert(streq(again.host, target.host) && again.port == target.port);
    struct egress_rule rule;
    assert(egress_rule_parse(arena, written, &rule, &err) == 0);
    assert(egress_rule_matches(&rule, &target));
}

static void check_rule(struct arena *arena, const char *text)
{
    struct egress_rule rule;
    struct egress_rule again;
    struct error err;
    if (egress_rule_parse(arena, text, &rule, &err) < 0)
        return;
    assert(egress_rule_parse(arena, rule.text, &again, &err) == 0 && streq(again.text, rule.text));
    assert(again.kind == rule.kind && again.first_port == rule.first_port &&
           again.last_port == rule.last_port);
}

static void check_git_url(struct arena *arena, const char *text)
{
    struct git_url url;
    struct git_url again;
    if (!git_url_parse(arena, text, &url))
        return;
    assert(after_prefix(url.text, "http") && !strpbrk(url.text, " \t\r\n"));
    assert(strlen(git_url_project(arena, &url)) <= strlen(url.path));
    /* Git is given the text, and the proxy was asked about the host. */
    if (git_url_parse(arena, url.text, &again))
        assert(streq(again.origin, url.origin) && again.port == url.port && !again.had_credentials);
}

void fuzz_one(struct slice input)
{
    cleanup_arena struct arena arena = {0};
    const char *text = arena_copy(&arena, input);
    check_address(text);
    check_target(&arena, text);
    check_rule(&arena, text);
    check_git_url(&arena, text);
    if (git_name_is_valid(text))
        assert(*text != '-' && !strpbrk(text, " \t\r\n:"));

    const char *origin = origin_normalize(&arena, text);
    assert(!origin || streq(origin_normalize(&arena, origin) ?: "", origin));
    if (image_name_check(text, &(struct error){0}) == 0) {
        const char *name = image_name_complete(&arena, text);
        assert(streq(image_name_complete(&arena, name), name));
    }
}
