/*
 * The statement that inserts the sandbox names it in the request, under this job's fence. So a try
 * that starts again looks there first, and makes another only if that one never ran.
 */
#include "ops/queue/join.h"
#include "ops/queue/operations.h"
#include "ops/queue/request.h"
#include "ops/sandbox/describe.h"
#include "ops/sandbox/end.h"
#include "ops/secret/vault.h"
#include "protocol/errors.h"

#define CREATED 201
#define START_POLL_MS 250

/* Fails with -ENOENT if the request has ceased to be this job's. */
static int load_request(const struct job *job, struct queued_request *ret, struct error *err)
{
    int r = queue_load(job->arena, json_get_text(job->input, "request_id", ""), ret, err);
    return r == 0 && !streq(ret->job_id ?: "", job->fence.job_id) ? -ENOENT : r;
}

static int load_sandbox(const struct job *job, const struct queued_request *request,
                        struct sandbox *ret, struct error *err)
{
    return request->sandbox_id ? sandbox_load(job->arena, request->sandbox_id, ret, err) : -ENOENT;
}

static int complete(const struct job *job, struct queued_request *request, const cJSON *sandbox,
                    struct error *err)
{
    request->status = "completed";
    request->sandbox_id = json_get_text(sandbox, "sandbox_id", NULL);
    request->response = json_print(job->arena, sandbox).data;
    request->response_status = CREATED;
    return request_conclude(request, job->fence, err);
}

static int open_input(const struct job *job, const struct queued_request *request, cJSON **ret,
                      struct error *err)
{
    const char *sealed;
    int r = queue_load_input(job->arena, request->id, &sealed, err);
    if (r == -EKEYREVOKED)
        return error_api(err, ERROR_AUTH_INVALID_API_KEY,
                         "the API key or the login that queued this request has ended");
    r = r
            ?: vault_open_json(job->arena, request->actor.org_id,
                               request_seal_label(job->arena, request->id), sealed, ret, err);
    if (r == 0)
        cJSON_DeleteItemFromObjectCaseSensitive(*ret, "wait");
    return r;
}

/* As it would be for a caller who had not waited. After any other failure the job runs again. */
static bool is_an_answer(const struct error *failure)
{
    return failure->kind &&
           (failure->kind->status < 500 || failure->kind == &ERROR_SANDBOX_START_FAILED);
}

static int create(struct job *job, struct queued_request *request, struct error *err)
{
    cJSON *input = NULL;
    int r = open_input(job, request, &input, err);
    struct call call = {&op_sandbox_create, .input = input, .queued_request_id = request->id};
    if ((r = r ?: job_call(job, &call, err)) == 0)
        return complete(job, request, call.result, err);

    const char *waits_for = queue_reason_to_wait(err);
    if (waits_for)
        return queue_put_back(request, waits_for,
                              streq(waits_for, WAITS_FOR_CAPACITY) ? queue_config.retry_ms : 0,
                              &job->fence, err);
    if (!is_an_answer(err))
        return r;
    request_set_failure(job->arena, request, "failed", err);
    return request_conclude(request, job->fence, err);
}

static int go_on(struct job *job, struct queued_request *request, struct error *err)
{
    struct sandbox earlier;
    int r = load_sandbox(job, request, &earlier, err);
    if (r < 0 && r != -ENOENT)
        return r;
    if (r == 0 && earlier.startup_metrics) {
        cJSON *described = json_new_object(job->arena);
        sandbox_describe(&earlier, described);
        return complete(job, request, described, err);
    }
    /* Its starter may be alive, and draining. If not, the reaper ends it. */
    if (r == 0 && earlier.state == SANDBOX_CREATING)
        return job_postpone(job, START_POLL_MS);
    if (request->expires_at > clock_unix_ms())
        return create(job, request, err);
    request_set_expired(job->arena, request);
    return request_conclude(request, job->fence, err);
}

static int run(struct job *job, struct error *err)
{
    struct queued_request request;
    int r = load_request(job, &request, err);
    if (r < 0 || request.finished_at)
        return r == -ENOENT ? 0 : r;
    if ((r = go_on(job, &request, err)) == 0)
        request_nudge_queues();
    return r;
}

/* Nobody will be told of a sandbox that this try has made. */
static int end_sandbox(const struct job *job, const struct queued_request *request,
                       struct error *err)
{
    struct sandbox sandbox;
    int r = load_sandbox(job, request, &sandbox, err);
    if (r < 0 || sandbox.state == SANDBOX_TERMINATED)
        return r == -ENOENT ? 0 : r;
    return sandbox_end_unasked(&sandbox, "stopped", "its queued request was given up", err);
}

static int give_up(struct job *job, const struct error *cause, struct error *err)
{
    struct queued_request request;
    int r = load_request(job, &request, err);
    if (r < 0 || streq(request.status, "completed"))
        return r == -ENOENT ? 0 : r;
    if ((r = end_sandbox(job, &request, err)) < 0 || request.finished_at)
        return r;
    request_set_failure(job->arena, &request, "failed", cause);
    return request_conclude(&request, job->fence, err);
}

const struct job_kind job_queue_try = {
    .name = "queue.try",
    .run = run,
    .give_up = give_up,
    .concurrency = 32,
};
