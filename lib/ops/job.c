#include "ops/job.h"

#include "protocol/errors.h"
#include "store/job_lease.h"

int job_save(struct job *job, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    return job_set_progress(&job->fence, json_print(&arena, job->progress).data, err);
}

void job_note_text(struct job *job, const char *key, const char *text)
{
    json_set_text(job->progress, key, text);
}

void job_note_int(struct job *job, const char *key, int64_t value)
{
    json_set(job->progress, key, cJSON_CreateNumber((double)value));
}

int job_postpone(struct job *job, int64_t delay_ms)
{
    job->postponed_ms = delay_ms;
    return JOB_POSTPONED;
}

struct journal job_journal(const struct job *job, const char *action, const char *sandbox_id,
                           const cJSON *details)
{
    return (struct journal){
        .event = {job->actor, sandbox_id, action, .details = details},
        .fence = job->fence,
    };
}

static int give_input(struct call *call, int64_t limit, struct field_source *ret, struct error *err)
{
    *ret = (struct field_source){call->input};
    return 0;
}

/* Input and results are built with raw numbers, which the getters would not see. */
static int reread(struct arena *arena, const cJSON *json, cJSON **ret, struct error *err)
{
    return json_parse(arena, json ? json_print(arena, json) : slice_of("{}"), ret, err);
}

int job_call(struct job *job, struct call *call, struct error *err)
{
    struct arena *arena = call->arena = call->arena ?: job->arena;
    int r = job_load_caller(arena, &job->actor, &call->caller, err);
    if (r == -ENOENT)
        return error_api(err, ERROR_FORBIDDEN, "the user who asked for this is no longer a member");
    if (r == 0 && call->caller.is_suspended)
        return error_api(err, ERROR_ORGANIZATION_SUSPENDED, "this organization is suspended");
    cJSON *input = NULL;
    if ((r = r ?: reread(arena, call->input, &input, err)) < 0)
        return r;

    call->input = input;
    call->read_input = give_input;
    call->fence = job->fence;
    if ((r = operation_dispatch(call, err)) < 0)
        return r;
    return call->replayed_result
               ? json_parse(arena, slice_of(call->replayed_result), &call->result, err)
               : reread(arena, call->result, &call->result, err);
}
