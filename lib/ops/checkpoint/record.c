#include "ops/checkpoint/record.h"

#include <inttypes.h>

#include "blob/blob.h"
#include "common/crypto.h"
#include "common/log.h"
#include "ops/checkpoint/settings.h"
#include "ops/secret/vault.h"
#include "protocol/errors.h"

int checkpoint_check_enabled(struct error *err)
{
    struct blob_store *blobs;
    return blob_configured_store(&blobs, err);
}

void checkpoint_name_anew(struct arena *arena, struct checkpoint *checkpoint)
{
    checkpoint->id = crypto_random_id("ckp", arena_alloc(arena, ID_SIZE), ID_SIZE);
}

static const char *label_of(struct arena *arena, const struct checkpoint *checkpoint)
{
    return arena_printf(arena, "checkpoint-env:%s", checkpoint->id);
}

int checkpoint_seal_environment(struct arena *arena, struct checkpoint *checkpoint,
                                const cJSON *env, struct error *err)
{
    checkpoint->has_environment = true;
    return vault_seal(arena, checkpoint->org_id, label_of(arena, checkpoint),
                      json_print(arena, env), &checkpoint->environment, err);
}

int checkpoint_environment(struct arena *arena, const struct checkpoint *checkpoint,
                           const cJSON **ret, struct error *err)
{
    cJSON *env = NULL;
    int r = 0;
    if (checkpoint->environment)
        r = vault_open_json(arena, checkpoint->org_id, label_of(arena, checkpoint),
                            checkpoint->environment, &env, err);
    if (r == 0)
        *ret = env;
    return r;
}

int checkpoint_refuse_unknown(const char *id, struct error *err)
{
    return error_api(err, ERROR_CHECKPOINT_NOT_FOUND, "there is no checkpoint \"%.64s\"", id);
}

int checkpoint_refuse_quota(struct error *err)
{
    int64_t limit = checkpoint_config.most_per_org;
    int r = error_api(err, ERROR_LIMIT_EXCEEDED,
                      "an organization may keep %" PRId64
                      " checkpoints (MAX_CHECKPOINTS_PER_ORG); delete one first",
                      limit);
    error_details(err, "{\"limit\":%" PRId64 "}", limit);
    return r;
}

int checkpoint_load(struct arena *arena, const char *org_id, const char *id, struct checkpoint *ret,
                    struct error *err)
{
    int r = crypto_could_be_id(id) ? checkpoint_select(arena, org_id, id, ret, err) : -ENOENT;
    return r == -ENOENT ? checkpoint_refuse_unknown(id, err) : r;
}

void checkpoint_discard(const char *org_id, const char *id)
{
    struct error err;
    int r = checkpoint_delete(org_id, id, NULL, &err);
    if (r < 0 && r != -ENOENT && r != -EBUSY)
        log_warn("a checkpoint is left to the collector", LOG_TEXT("checkpoint_id", id),
                 LOG_ERROR(&err));
}
