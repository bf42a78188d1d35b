#include "store/pool.h"

#include <inttypes.h>

#include "common/clock.h"
#include "store/internal.h"

/* For this long after a pop or a push, a rebuild leaves the pod alone: its row may lag behind. */
#define SETTLING_MS 2000

bool pool_reuses_pods;

const struct setting pool_reuse_settings[] = {
    {"WARM_POOL_REUSE_PODS", SETTING_BOOL, &pool_reuses_pods, "false",
     "Whether a sandbox's pod is wiped and offered to the same organization again."},
    {0},
};

const char *pool_of_organization(struct arena *arena, const char *shape, const char *org_id)
{
    return arena_printf(arena, "%s:%s", shape, org_id);
}

static const char *available_key(struct arena *arena, const char *profile)
{
    return arena_printf(arena, "warm-pool:%s:available:%s", store.namespace, profile);
}

static const char *named_key(struct arena *arena, const char *name)
{
    return arena_printf(arena, "warm-pool:%s:%s", store.namespace, name);
}

static const char *member_of(struct arena *arena, const struct pod_endpoint *pod)
{
    return arena_printf(arena, "%s %" PRId64 " %s", pod->id, pod->epoch, pod->address);
}

static void note_move(struct arena *arena, const char *member)
{
    redis_send(store.redis,
               REDIS_COMMAND("ZADD", named_key(arena, "moved"), INT_TEXT(clock_unix_ms()), member));
}

int pool_pop(struct arena *arena, const char *profile, struct pooled_pod *ret, struct error *err)
{
    const redisReply *reply;
    int r = redis_call(store.redis, arena, REDIS_COMMAND("ZPOPMIN", available_key(arena, profile)),
                       &reply, err);
    if (r < 0)
        return r;
    if (reply->elements == 0)
        return -ENOENT;

    /* A rebuild that comes in between puts the pod back, which costs a later claim one refused
     * bind. A script would close that gap, and cost every claim more. */
    note_move(arena, reply->element[0]->str);
    char *rest = reply->element[0]->str;
    ret->pod.id = strsep(&rest, " ");
    ret->pod.epoch = strtoll(strsep(&rest, " ") ?: "0", NULL, 10);
    ret->pod.address = rest ?: "";
    ret->created_at = strtoll(reply->element[1]->str, NULL, 10);
    return 0;
}

void pool_push(const char *profile, const struct pooled_pod *pooled)
{
    cleanup_arena struct arena arena = {0};
    const char *member = member_of(&arena, &pooled->pod);
    note_move(&arena, member);
    redis_send(store.redis, REDIS_COMMAND("ZADD", available_key(&arena, profile),
                                          INT_TEXT(pooled->created_at), member));
}

void pool_forget(const struct pod_record *record)
{
    cleanup_arena struct arena arena = {0};
    if (record->pool && record->pod.address)
        redis_send(store.redis, REDIS_COMMAND("ZREM", available_key(&arena, record->pool),
                                              member_of(&arena, &record->pod)));
}

int pool_list_some(struct arena *arena, const char ***ret, struct error *err)
{
    static char cursor[24] = "0";
    const redisReply *reply;
    int r =
        redis_call(store.redis, arena, REDIS_COMMAND("SCAN", cursor, "COUNT", "200"), &reply, err);
    if (r < 0)
        return r;
    copy_string(cursor, sizeof cursor, reply->element[0]->str);

    const redisReply *keys = reply->element[1];
    const char *prefix = available_key(arena, "");
    const char **next = *ret = arena_alloc(arena, (keys->elements + 1) * sizeof **ret);
    for (size_t i = 0; i < keys->elements; i++) {
        const char *name = after_prefix(keys->element[i]->str, prefix);
        if (name)
            *next++ = name;
    }
    return 0;
}

int pool_rebuild(const char *profile, const struct pod_list *ready, int64_t read_after,
                 struct error *err)
{
    static const char script[] =
        "redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', ARGV[1])\n"
        "local ready = cjson.decode(ARGV[2])\n"
        "for _, pod in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do\n"
        "  if not ready[pod] and not redis.call('ZSCORE', KEYS[2], pod) then redis.call('ZREM', KEYS[1], pod) end\n"
        "end\n"
        "for pod, created_at in pairs(ready) do\n"
        "  if not redis.call('ZSCORE', KEYS[2], pod) then redis.call('ZADD', KEYS[1], created_at, pod) end\n"
        "end";
    cleanup_arena struct arena arena = {0};
    cJSON *members = json_new_object(&arena);
    for (const struct pod_record *record = ready->items; record < ready->items + ready->count;
         record++)
        if (streq(record->pool, profile))
            json_add_int(members, member_of(&arena, &record->pod), record->created_at);

    return redis_call(store.redis, NULL,
                      REDIS_COMMAND("EVAL", script, "2", available_key(&arena, profile),
                                    named_key(&arena, "moved"), INT_TEXT(read_after - SETTLING_MS),
                                    json_print(&arena, members).data),
                      NULL, err);
}

int pool_lead(const char *candidate, int64_t lease_ms, bool *ret_is_leader, struct error *err)
{
    static const char script[] =
        "if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end\n"
        "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])\n"
        "return 1";
    cleanup_arena struct arena arena = {0};
    const redisReply *reply;
    int r = redis_call(store.redis, &arena,
                       REDIS_COMMAND("EVAL", script, "1", named_key(&arena, "leader"), candidate,
                                     INT_TEXT(lease_ms)),
                       &reply, err);
    if (r == 0)
        *ret_is_leader = reply->integer == 1;
    return r;
}

int pool_resign(const char *candidate, struct error *err)
{
    static const char script[] =
        "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";
    cleanup_arena struct arena arena = {0};
    return redis_call(store.redis, NULL,
                      REDIS_COMMAND("EVAL", script, "1", named_key(&arena, "leader"), candidate),
                      NULL, err);
}
