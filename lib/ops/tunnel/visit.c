#include "ops/tunnel/visit.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/map.h"
#include "ops/tunnel/lookup.h"
#include "ops/tunnel/settings.h"
#include "protocol/errors.h"

/* One statement for all tunnels, so that an end needs no notice and holds while Redis is down. */
#define REVIEW_INTERVAL_MS 500
#define EVERY_EDITION 0

struct visit {
    struct list_node of_tunnel;
    struct list_node of_sandbox;
    const struct tunnel *tunnel;
    task_function *function;
    void *argument;

    struct waiters owner;
    bool is_done;
    bool has_tunnel_ended;
};

/* Lists of visits, by id. None is empty. */
static struct map by_tunnel = {.free_value = free};
static struct map by_sandbox = {.free_value = free};

static void join(struct map *lists, const char *id, struct list_node *node)
{
    if (!map_get(lists, id))
        map_put(lists, id, xzalloc(sizeof(struct list)));
    list_append(map_get(lists, id), node);
}

static void leave(struct map *lists, const char *id, struct list_node *node)
{
    const struct list *list = node->owner;
    list_remove(node);
    if (list->count == 0)
        map_remove(lists, id);
}

static void run(void *argument)
{
    struct visit *visit = argument;
    visit->function(visit->argument);
    visit->is_done = true;
    task_wake_all(&visit->owner);
}

static int await_end(struct visit *visit, const struct tunnel *tunnel, struct error *err)
{
    deadline_t expiry = deadline_in(tunnel->expires_at - clock_unix_ms());
    int r = 0;
    while (r == 0 && !visit->is_done && !visit->has_tunnel_ended)
        r = task_wait(&visit->owner, expiry);
    if (visit->is_done)
        return 0;
    return r == -ECANCELED ? error_set(err, r, "visit a tunnel")
                           : tunnel_refuse_unknown(tunnel->id, err);
}

int tunnel_visit(const struct tunnel *tunnel, task_function *function, void *argument,
                 struct error *err)
{
    const struct list *others = map_get(&by_sandbox, tunnel->sandbox_id);
    if (others && (int64_t)others->count >= tunnel_config.most_connections)
        return error_api(err, ERROR_CONCURRENT_LIMIT_EXCEEDED,
                         "this sandbox's tunnels have %" PRId64
                         " requests and WebSockets open, which is the limit "
                         "(MAX_TUNNEL_CONNECTIONS); close some",
                         tunnel_config.most_connections);

    struct visit visit = {.tunnel = tunnel, .function = function, .argument = argument};
    struct task_group task = {0};
    join(&by_tunnel, tunnel->id, &visit.of_tunnel);
    join(&by_sandbox, tunnel->sandbox_id, &visit.of_sandbox);
    task_group_spawn(&task, run, &visit);
    int r = await_end(&visit, tunnel, err);
    task_group_stop(&task);
    leave(&by_tunnel, tunnel->id, &visit.of_tunnel);
    leave(&by_sandbox, tunnel->sandbox_id, &visit.of_sandbox);
    return r;
}

static void end_visits(const char *id, int64_t created_at)
{
    tunnel_forget(id);
    struct list *visits = map_get(&by_tunnel, id);
    if (!visits)
        return;
    list_for_each(visit, visits, struct visit, of_tunnel) {
        if (created_at != EVERY_EDITION && created_at != visit->tunnel->created_at)
            continue;
        visit->has_tunnel_ended = true;
        task_wake_all(&visit->owner);
    }
}

void tunnel_end_visits(const char *id)
{
    end_visits(id, EVERY_EDITION);
}

static void append_visited(struct buffer *editions, struct list *visits)
{
    int64_t last = EVERY_EDITION;
    list_for_each(visit, visits, struct visit, of_tunnel) {
        if (visit->tunnel->created_at != last)
            tunnel_append_edition(editions, visit->tunnel);
        last = visit->tunnel->created_at;
    }
}

static void review(void)
{
    cleanup_buffer struct buffer editions = {0};
    /* Also those without a visit, or an outage of Postgres would bring deleted ones back. */
    tunnel_append_known(&editions);
    map_for_each(entry, &by_tunnel)
        append_visited(&editions, entry->value);
    if (editions.size == 0)
        return;

    cleanup_arena struct arena arena = {0};
    struct tunnel_list ended = {0};
    struct error err;
    if (tunnel_find_ended(&arena, buffer_text(&editions), &ended, &err) < 0) {
        log_debug("known tunnels stand until they can be checked", LOG_ERROR(&err));
        return;
    }
    for (size_t i = 0; i < ended.count; i++)
        end_visits(ended.items[i].id, ended.items[i].created_at);
}

void tunnel_review_visits(void *unused)
{
    while (task_sleep(REVIEW_INTERVAL_MS) == 0)
        review();
}
