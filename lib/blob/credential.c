#include "blob/credential.h"

#include "common/log.h"
#include "common/token_file.h"

#define LARGEST_FILE (32 * KiB)
#define PAUSE_AFTER_FAILURE_MS 5000

static struct credential copy_of(struct arena *arena, const struct credential *credential)
{
    return (struct credential){arena_strdup(arena, credential->id),
                               arena_strdup(arena, credential->secret),
                               arena_strdup(arena, credential->token), credential->expires_at};
}

static bool is_usable(const struct credential_source *source)
{
    return !source->renew || clock_unix_ms() < source->current.expires_at;
}

static int check(const struct credential *fresh, struct error *err)
{
    if (fresh->expires_at <= clock_unix_ms())
        return error_text(err, -EIO, "they have no expiry, or one that this clock has passed");
    if (strpbrk(fresh->id ?: "", "\r\n") || strpbrk(fresh->token ?: "", "\r\n"))
        return error_text(err, -EIO, "they do not fit in a header");
    return 0;
}

static void renew(struct credential_source *source)
{
    /* Others may be waiting for it. */
    TASK_SHIELD();
    cleanup_arena struct arena arena = {0};
    struct credential fresh = {0};
    source->is_renewing = true;
    struct error err = {0};
    source->failure = source->renew(&arena, &fresh, &err) ?: check(&fresh, &err);
    source->is_renewing = false;
    task_wake_all(&source->waiters);

    int64_t now = clock_unix_ms();
    if (source->failure < 0) {
        source->why = err;
        source->renew_at = now + PAUSE_AFTER_FAILURE_MS;
        if (is_usable(source))
            log_warn("the storage's credentials were not renewed", LOG_ERROR(&err));
        return;
    }
    arena_clear(&source->arena);
    source->current = copy_of(&source->arena, &fresh);
    source->renew_at = now + (fresh.expires_at - now) / 2;
}

int credential_get(struct credential_source *source, struct arena *arena, struct credential *ret,
                   struct error *err)
{
    bool is_due = source->renew && (!is_usable(source) || clock_unix_ms() >= source->renew_at);
    if (is_due && !source->is_renewing)
        renew(source);
    else if (!is_usable(source) && task_wait(&source->waiters, NO_DEADLINE) < 0)
        return error_set(err, -ECANCELED, "wait for credentials");

    if (source->failure < 0 && !is_usable(source))
        return error_text(err, -EACCES, "get credentials: %s", source->why.message);
    *ret = copy_of(arena, &source->current);
    return 0;
}

void credential_distrust(struct credential_source *source)
{
    source->current.expires_at = 0;
}

int credential_from_oauth(const cJSON *answer, struct credential *ret, struct error *err)
{
    const char *token = json_get_text(answer, "access_token", NULL);
    if (!token)
        return error_text(err, -EIO, "the answer has no access_token");
    int64_t seconds = MIN(MAX(json_get_int(answer, "expires_in", 0), 0), INT32_MAX);
    *ret = (struct credential){.token = token, .expires_at = clock_unix_ms() + 1000 * seconds};
    return 0;
}

int credential_read_file(const char *setting, const char *path, struct arena *arena,
                         const char **ret, struct error *err)
{
    int r = token_file_read(path, LARGEST_FILE, arena, ret);
    return r < 0 ? error_text(err, -EACCES, "%s: read %s: %s", setting, path, strerror(-r)) : 0;
}
