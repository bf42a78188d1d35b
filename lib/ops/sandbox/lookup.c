#include "ops/sandbox/lookup.h"

#include "common/crypto.h"
#include "common/map.h"
#include "protocol/errors.h"
#include "store/notice.h"

/* Bounds the harm of a notice that its sender could not send. */
#define TRUSTED_MS 1000
#define MOST_CACHED_SANDBOXES 20000

struct cached_sandbox {
    struct arena arena;
    struct sandbox sandbox;
    deadline_t trusted_until;
};

static void cached_sandbox_free(void *value)
{
    struct cached_sandbox *cached = value;
    arena_clear(&cached->arena);
    free(cached);
}

static struct map cache = {.limit = MOST_CACHED_SANDBOXES, .free_value = cached_sandbox_free};
static uint64_t notice_count;

static void on_notice(const char *id)
{
    notice_count++;
    if (!id) {
        map_for_each(entry, &cache)
            ((struct cached_sandbox *)entry->value)->trusted_until = 0;
        return;
    }
    struct cached_sandbox *cached = map_get(&cache, id);
    if (cached)
        cached->trusted_until = 0;
}

void sandbox_lookup_start(void)
{
    notice_listen(NOTICE_SANDBOX_CHANGED, on_notice);
}

static void keep(const struct sandbox *sandbox, bool is_trusted)
{
    if (sandbox->state == SANDBOX_TERMINATED) {
        map_remove(&cache, sandbox->id);
        return;
    }
    struct cached_sandbox *cached = xzalloc(sizeof *cached);
    cached->sandbox = sandbox_copy(&cached->arena, sandbox);
    cached->trusted_until = is_trusted ? deadline_in(TRUSTED_MS) : 0;
    map_put(&cache, sandbox->id, cached);
}

void sandbox_remember(const struct sandbox *sandbox)
{
    /* A load that is in flight may have read the record before this change. */
    notice_count++;
    keep(sandbox, sandbox->revision == 0);
}

static bool has_expired(const struct sandbox *sandbox)
{
    return sandbox->state == SANDBOX_RUNNING && sandbox->expires_at <= clock_unix_ms();
}

int sandbox_lookup(struct arena *arena, const char *id, enum lookup_freshness freshness,
                   struct sandbox *ret, struct error *err)
{
    if (!crypto_could_be_id(id))
        return -ENOENT;

    const struct cached_sandbox *cached = map_get(&cache, id);
    if (!cached || freshness == LOOKUP_FRESH || deadline_passed(cached->trusted_until) ||
        !notice_is_listening() || has_expired(&cached->sandbox)) {
        uint64_t notices_before = notice_count;
        int r = sandbox_load(arena, id, ret, err);
        if (r == 0)
            keep(ret, notice_count == notices_before);
        if (r == 0 || r == -ENOENT || !(cached = map_get(&cache, id)))
            return r;
    }
    *ret = sandbox_copy(arena, &cached->sandbox);
    return 0;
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
