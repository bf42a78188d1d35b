/* The worker's part in a pause. The sandbox's turn fences it, so it keeps no progress of its own.
 */
#include "ops/checkpoint/checkpoint.h"
#include "ops/sandbox/lease.h"
#include "ops/sandbox/operations.h"
#include "ops/sandbox/pausing.h"
#include "protocol/errors.h"

/* Fails with -ESTALE if this pause is over. */
static int load(const struct job *job, struct sandbox *ret, struct error *err)
{
    int r = sandbox_load(job->arena, json_get_text(job->input, "sandbox_id", ""), ret, err);
    if (r < 0)
        return r == -ENOENT ? -ESTALE : r;
    bool is_ours = ret->turn == json_get_int(job->input, "turn", 0);
    return is_ours && ret->state == SANDBOX_RUNNING && ret->pause_phase == PAUSE_SAVING ? 0
                                                                                        : -ESTALE;
}

static int save(const struct job *job, const struct sandbox *sandbox, struct checkpoint *ret,
                const char **ret_spent_ids, struct error *err)
{
    int r =
        sandbox_renew(sandbox->id, sandbox->turn, clock_unix_ms() + pause_config.timeout_ms, err);
    if (r < 0)
        return r;
    cleanup_lease struct lease lease = {sandbox->id, sandbox->turn, pause_config.timeout_ms};
    lease_keep(&lease);
    struct checkpoint_order order = {sandbox, job->actor, CHECKPOINT_OF_PAUSE,
                                     .includes_env = true};
    return pausing_freeze(job->arena, sandbox, ret_spent_ids, err)
               ?: checkpoint_save(job->arena, &order, ret, err);
}

/* A checkpoint may pass over a file and say so, but after a pause that file would be gone. */
static int check_whole(const struct job *job, const struct checkpoint *saved, struct error *err)
{
    cJSON *notes;
    int r = json_parse(job->arena, slice_of(saved->notes), &notes, err);
    if (r < 0)
        return r;
    const cJSON *lost = json_get(notes, "first_lost");
    if (!lost)
        return 0;
    return error_api(err, ERROR_SANDBOX_INVALID_STATE,
                     "a path cannot be saved (%s); move or delete %.300s",
                     json_get_text(lost, "reason", ""), json_get_text(lost, "path", ""));
}

static int save_and_commit(const struct job *job, struct error *err)
{
    struct sandbox sandbox;
    struct checkpoint saved = {0};
    const char *spent_ids = NULL;
    int r = load(job, &sandbox, err) ?: save(job, &sandbox, &saved, &spent_ids, err);
    if (r != 0)
        return r;

    TASK_SHIELD();
    r = check_whole(job, &saved, err);
    /* Again, for the answer to show its policy and roles as they are now. */
    r = r ?: load(job, &sandbox, err) ?: pausing_commit(&sandbox, saved.id, spent_ids, &job->actor, err);
    /* If only the answer to the commit was lost, the sandbox's row protects the new one. */
    const char *spare = r == 0 ? sandbox.checkpoint_id : saved.id;
    if (spare)
        checkpoint_discard(saved.org_id, spare);
    return r;
}

static int give_up(struct job *job, const struct error *cause, struct error *err)
{
    struct sandbox sandbox;
    int r = load(job, &sandbox, err) ?: pausing_undo(&sandbox, cause, err);
    return r == -ESTALE ? 0 : r;
}

static int run(struct job *job, struct error *err)
{
    int r = save_and_commit(job, err);
    if (r == 0 || r == -ESTALE)
        return 0;
    /* The store has had its retries, and the workload is frozen for as long as we go on. */
    if (err->kind == &ERROR_STORAGE_UNAVAILABLE && !task_is_cancelled()) {
        const struct error cause = *err;
        return give_up(job, &cause, err);
    }
    return r;
}

const struct job_kind job_sandbox_pause = {
    .name = PAUSE_JOB,
    .run = run,
    .give_up = give_up,
    .most_attempts = 6,
    .first_retry_ms = 250,
};
