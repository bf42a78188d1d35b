#include "ops/egress/resolver.h"

/* Debian 12's c-ares lacks what later releases want in place of these calls. */
#define CARES_NO_DEPRECATED
#include <ares.h>
#include <uv.h>

#include "common/task.h"
#include "common/text.h"
#include "ops/egress/rule.h"

#define TRY_MS 1500
#define TRIES 3
#define LOOKUP_MS 12000
#define TIMER_MS 100
/* Each is two queries, and a query's id has 16 bits. */
#define MOST_PENDING 16384

static const struct error_kind FAILURE_DNS = {502, "dns"};

static const char *servers_text;

const struct setting resolver_settings[] = {
    {"EGRESS_DNS_SERVERS", SETTING_TEXT, &servers_text, "",
     "Who looks up the names that tenants ask for: 192.0.2.53, [2001:db8::53]:5353. By default, "
     "those of /etc/resolv.conf."},
    {0},
};

static struct {
    ares_channel channel;
    struct list watches;
    size_t pending_count;
    uv_timer_t timer;
} resolver;

struct watch {
    struct list_node node;
    uv_poll_t poll;
    int fd;
};

/* On the heap, since it may outlast the task that waits for it. */
struct lookup {
    bool is_done;
    bool is_abandoned;
    int status;
    struct addresses found;
    struct waiters waiter;
};

static void on_poll(uv_poll_t *poll, int status, int events)
{
    int fd = container_of(poll, struct watch, poll)->fd;
    /* libuv stops watching after an error, such as one server's closed port. */
    if (status < 0)
        uv_poll_start(poll, UV_READABLE, on_poll);
    ares_process_fd(resolver.channel, status < 0 || (events & UV_READABLE) ? fd : ARES_SOCKET_BAD,
                    status < 0 || (events & UV_WRITABLE) ? fd : ARES_SOCKET_BAD);
}

static void on_closed(uv_handle_t *poll)
{
    free(container_of((uv_poll_t *)poll, struct watch, poll));
}

static struct watch *watch_of(int fd)
{
    list_for_each(each, &resolver.watches, struct watch, node)
        if (each->fd == fd)
            return each;
    struct watch *watch = xzalloc(sizeof *watch);
    watch->fd = fd;
    if (uv_poll_init(uv_default_loop(), &watch->poll, fd) < 0)
        abort();
    list_append(&resolver.watches, &watch->node);
    return watch;
}

static void on_socket_state(void *unused, ares_socket_t fd, int reads, int writes)
{
    struct watch *watch = watch_of(fd);
    if (reads || writes) {
        uv_poll_start(&watch->poll, (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0),
                      on_poll);
        return;
    }
    list_remove(&watch->node);
    uv_close((uv_handle_t *)&watch->poll, on_closed);
}

static void on_timer(uv_timer_t *timer)
{
    ares_process_fd(resolver.channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    if (resolver.pending_count == 0)
        uv_timer_stop(timer);
}

static int use_servers(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer list = {0};
    char *rest = arena_strdup(&arena, servers_text);
    for (const char *word; (word = strsep(&rest, ", \t\r\n"));) {
        struct egress_target server;
        if (!*word)
            continue;
        if (egress_target_parse(&arena, word, 53, &server, err) < 0 || !server.is_literal)
            return error_text(err, -EINVAL, "EGRESS_DNS_SERVERS holds %s, which is not an address",
                              word);
        buffer_printf(&list, "%s%s", list.size ? "," : "", egress_target_text(&arena, &server));
    }
    if (!list.size || ares_set_servers_ports_csv(resolver.channel, buffer_text(&list)) != 0)
        return error_text(err, -EINVAL, "EGRESS_DNS_SERVERS must list addresses");
    return 0;
}

int resolver_configure(struct error *err)
{
    /* DNS alone: our own /etc/hosts and search domains are not the tenants'. */
    struct ares_options options = {
        .timeout = TRY_MS, .tries = TRIES, .lookups = "b", .sock_state_cb = on_socket_state};
    int status = ares_init_options(&resolver.channel, &options,
                                   ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS |
                                       ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS)
        return error_text(err, -EINVAL, "set up DNS: %s", ares_strerror(status));
    uv_timer_init(uv_default_loop(), &resolver.timer);
    return servers_text ? use_servers(err) : 0;
}

static const struct ares_addrinfo_node *take_next(const struct ares_addrinfo_node *node, int family,
                                                  struct addresses *found)
{
    while (node && node->ai_family != family)
        node = node->ai_next;
    if (!node)
        return NULL;
    found->count += address_from_socket(node->ai_addr, &found->items[found->count]);
    return node->ai_next;
}

static void on_answer(void *argument, int status, int timeouts, struct ares_addrinfo *answer)
{
    struct lookup *lookup = argument;
    const struct ares_addrinfo_node *ipv4 = answer ? answer->nodes : NULL;
    const struct ares_addrinfo_node *ipv6 = ipv4;
    for (int i = 0; i < MOST_ADDRESSES_OF_A_FAMILY; i++) {
        ipv4 = take_next(ipv4, AF_INET, &lookup->found);
        ipv6 = take_next(ipv6, AF_INET6, &lookup->found);
    }
    if (answer)
        ares_freeaddrinfo(answer);

    resolver.pending_count--;
    lookup->status = status;
    lookup->is_done = true;
    task_wake_all(&lookup->waiter);
    if (lookup->is_abandoned)
        free(lookup);
}

static int explain(int status, struct error *err)
{
    if (status == ARES_SUCCESS || status == ARES_ENOTFOUND || status == ARES_ENODATA)
        return error_api(err, FAILURE_DNS, "that name has no address");
    return error_api(err, FAILURE_DNS, "its name cannot be looked up: %s", ares_strerror(status));
}

int resolver_look_up(const char *name, struct addresses *ret, struct error *err)
{
    /* RFC 6761 says not to ask. */
    if (streq(strrchr(name, '.') ?: "", ".invalid"))
        return explain(ARES_ENOTFOUND, err);
    if (resolver.pending_count >= MOST_PENDING)
        return error_api(err, FAILURE_DNS, "too many names are being looked up; try again");
    struct lookup *lookup = xzalloc(sizeof *lookup);
    cleanup_free char *absolute = xasprintf("%s.", name);
    const struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC};
    if (resolver.pending_count++ == 0)
        uv_timer_start(&resolver.timer, on_timer, TIMER_MS, TIMER_MS);
    ares_getaddrinfo(resolver.channel, absolute, NULL, &hints, on_answer, lookup);

    int r = lookup->is_done ? 0 : task_wait(&lookup->waiter, deadline_in(LOOKUP_MS));
    if (!lookup->is_done) {
        lookup->is_abandoned = true;
        return r == -ECANCELED ? error_set(err, r, "look up a name") : explain(ARES_ETIMEOUT, err);
    }
    r = lookup->found.count ? 0 : explain(lookup->status, err);
    if (r == 0)
        *ret = lookup->found;
    free(lookup);
    return r;
}
