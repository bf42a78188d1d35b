#include "ops/queue/request.h"

#include "common/log.h"
#include "common/metrics.h"
#include "ops/queue/operations.h"

static struct metric wait_seconds = {"emberpod_queue_wait_duration_seconds",
                                     METRIC_HISTOGRAM,
                                     "How long a create was queued, by how the worker ended it.",
                                     {"status"}};

const char *request_seal_label(struct arena *arena, const char *id)
{
    return arena_printf(arena, "queued-request:%s", id);
}

void request_describe(const struct queued_request *request, cJSON *object)
{
    json_add_text(object, "status", request->status);
    json_add_text(object, "request_id", request->id);
    json_add_text(object, "user_id", request->actor.user_id);
    json_add_time(object, "created_at", request->created_at);
    json_add_time(object, "expires_at", request->expires_at);
    if (request->finished_at) {
        json_add_time(object, "finished_at", request->finished_at);
        json_add_int(object, "response_status", request->response_status);
        json_add_raw(object, "response", request->response);
    } else if (request->position) {
        json_add_int(object, "position", request->position);
        json_add_text(object, "waits_for", request->waits_for);
    }
}

void request_set_failure(struct arena *arena, struct queued_request *request, const char *status,
                         const struct error *cause)
{
    cJSON *body = json_new_object(arena);
    cJSON *error = json_add_object(body, "error");
    json_add_text(error, "code", cause->kind->code);
    json_add_bytes(error, "message", slice_of(cause->message));
    json_add_text(error, "request_id", request->id);
    json_add_raw(error, "details", *cause->details ? cause->details : "{}");

    request->status = status;
    request->response = json_print(arena, body).data;
    request->response_status = cause->kind->status;
    request->finished_at = clock_unix_ms();
}

void request_set_expired(struct arena *arena, struct queued_request *request)
{
    struct error cause;
    error_describe(&cause, &ERROR_REQUEST_TIMEOUT, 0,
                   "the request expired in the queue, while %s; ask again, with a longer "
                   "queue_timeout_seconds",
                   streq(request->waits_for, WAITS_FOR_CAPACITY)
                       ? "the runtime was full"
                       : "the organization had as many sandboxes as it may");
    request_set_failure(arena, request, "expired", &cause);
}

int request_conclude(const struct queued_request *request, struct job_fence fence,
                     struct error *err)
{
    bool has_failed = !streq(request->status, "completed");
    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_text(details, "request_id", request->id);
    json_add_text(details, "status", request->status);
    struct journal journal = {
        {request->actor, has_failed ? NULL : request->sandbox_id, "request.end", has_failed,
         details},
        .fence = fence,
    };
    int r = queue_finish(request, &journal, err);
    if (r == 0)
        metric_record(&wait_seconds, (double)(clock_unix_ms() - request->created_at) / 1e3,
                      request->status);
    return r;
}

void request_nudge_queues(void)
{
    struct error err;
    if (job_hurry(QUEUE_ADVANCE_JOB, &err) < 0)
        log_warn("the queues wait for their timer", LOG_ERROR(&err));
}
