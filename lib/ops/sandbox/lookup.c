#include "ops/sandbox/lookup.h"

#include "common/cache.h"
#include "common/crypto.h"
#include "protocol/errors.h"
#include "store/notice.h"

/* Bounds the harm of a notice that its sender could not send. */
#define TRUSTED_MS 1000
#define MOST_CACHED_SANDBOXES 20000

static void copy_strings(struct arena *arena, void *record)
{
    *(struct sandbox *)record = sandbox_copy(arena, record);
}

static bool has_expired(const struct sandbox *sandbox)
{
    bool will_pause = sandbox->pauses_on_expiry || sandbox->pause_phase != PAUSE_NONE;
    bool can_expire =
        sandbox->state == SANDBOX_PAUSED || (sandbox->state == SANDBOX_RUNNING && !will_pause);
    return can_expire && sandbox->expires_at <= clock_unix_ms();
}

/* A call on any other is refused from the record alone, so no agent can show that it is stale. */
static bool leads_to_agent(const struct sandbox *sandbox)
{
    return sandbox->state == SANDBOX_RUNNING && !has_expired(sandbox);
}

static bool is_spent(const void *record, int64_t age_ms)
{
    return !leads_to_agent(record);
}

static struct cache cache = {MOST_CACHED_SANDBOXES, sizeof(struct sandbox), copy_strings, is_spent};
/* Not in a service that listens for other notices. */
static bool hears_of_changes;

static void on_notice(const char *id)
{
    cache_doubt(&cache, id);
}

void sandbox_lookup_start(void)
{
    notice_listen(NOTICE_SANDBOX_CHANGED, on_notice);
    hears_of_changes = true;
}

static void keep(const struct sandbox *sandbox, struct cache_moment read_at)
{
    if (sandbox->state == SANDBOX_TERMINATED)
        cache_remove(&cache, sandbox->id);
    else
        cache_put(&cache, sandbox->id, sandbox, read_at);
}

void sandbox_remember(const struct sandbox *sandbox)
{
    struct cache_moment before = cache_now(&cache);
    /* A load that is in flight may have read the record before this change. */
    cache_doubt(&cache, sandbox->id);
    /* Only a new record cannot have been changed again by someone else. */
    keep(sandbox, sandbox->revision == 0 ? cache_now(&cache) : before);
}

/* Any other is about to change. */
static bool is_settled(const struct sandbox *sandbox)
{
    return leads_to_agent(sandbox) && sandbox->pause_phase == PAUSE_NONE;
}

int sandbox_lookup(struct arena *arena, const char *id, enum lookup_freshness freshness,
                   struct sandbox *ret, struct error *err)
{
    if (!crypto_could_be_id(id))
        return -ENOENT;
    if (freshness == LOOKUP_CACHED && hears_of_changes &&
        notice_is_listening(NOTICE_SANDBOX_CHANGED) &&
        cache_get(&cache, arena, id, TRUSTED_MS, ret) && is_settled(ret))
        return 0;

    struct cache_moment asked_at = cache_now(&cache);
    int r = sandbox_load(arena, id, ret, err);
    if (r == 0)
        keep(ret, asked_at);
    else if (r != -ENOENT && cache_get(&cache, arena, id, CACHE_ANY_AGE, ret) &&
             leads_to_agent(ret))
        return 0;
    return r;
}

int sandbox_refuse_if_ended(const struct sandbox *sandbox, struct error *err)
{
    if (sandbox->state != SANDBOX_TERMINATED && !has_expired(sandbox))
        return 0;
    const char *reason = sandbox->end_reason ?: "expired";
    int r = error_api(err, ERROR_SANDBOX_NOT_FOUND, "sandbox %s has ended (%s)%s%s", sandbox->id,
                      reason, sandbox->end_detail ? ": " : "", sandbox->end_detail ?: "");
    error_details(err, "{\"reason\":\"%.60s\"}", reason);
    return r;
}
