/* Redis has no empty lists, so a mailbox's first element is not a message. */
#include "store/mailbox.h"

#include "store/internal.h"

static int run(struct arena *arena, const char *name, const char *script, const char *first,
               const char *second, const redisReply **ret, struct error *err)
{
    const char *key = arena_printf(arena, "mailbox:%s:%s", store.namespace, name);
    return redis_call(store.redis, arena, REDIS_COMMAND("EVAL", script, "1", key, first, second),
                      ret, err);
}

/* The script gives 0 if the mailbox is gone, and -1 if it is full. */
static int change(const char *name, const char *script, const char *first, const char *second,
                  struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const redisReply *reply;
    int r = run(&arena, name, script, first, second, &reply, err);
    if (r < 0)
        return r;
    return reply->integer == 0 ? -ENOENT : reply->integer < 0 ? -ENOSPC : 0;
}

int mailbox_open(const char *name, struct error *err)
{
    return change(name,
                  "redis.call('RPUSH', KEYS[1], '') return redis.call('PEXPIRE', KEYS[1], ARGV[1])",
                  INT_TEXT(MAILBOX_LEASE_MS), NULL, err);
}

int mailbox_renew(const char *name, int64_t lease_ms, struct error *err)
{
    return change(name, "return redis.call('PEXPIRE', KEYS[1], ARGV[1])", INT_TEXT(lease_ms), NULL,
                  err);
}

int mailbox_put(const char *name, const char *message, int64_t most, struct error *err)
{
    static const char script[] =
        "if redis.call('LLEN', KEYS[1]) > tonumber(ARGV[2]) then return -1 end\n"
        "return redis.call('RPUSHX', KEYS[1], ARGV[1])";
    return change(name, script, message, INT_TEXT(most), err);
}

int mailbox_take(struct arena *arena, const char *name, const char ***ret, struct error *err)
{
    static const char script[] = "local all = redis.call('LRANGE', KEYS[1], 0, -1)\n"
                                 "redis.call('LTRIM', KEYS[1], 0, 0)\n"
                                 "return all";
    const redisReply *reply;
    int r = run(arena, name, script, NULL, NULL, &reply, err);
    if (r < 0)
        return r;
    if (reply->elements == 0)
        return -ENOENT;
    *ret = arena_alloc(arena, reply->elements * sizeof **ret);
    for (size_t i = 1; i < reply->elements; i++)
        (*ret)[i - 1] = reply->element[i]->str;
    return 0;
}

int mailbox_close(const char *name, struct error *err)
{
    return change(name, "return redis.call('DEL', KEYS[1])", NULL, NULL, err);
}
