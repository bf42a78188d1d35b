/* What operations and the dispatcher do with a call: its event, its page, and digests of its input.
 */
#include "common/crypto.h"
#include "common/task.h"
#include "common/text.h"
#include "ops/operation.h"
#include "protocol/errors.h"

static struct event event_of(const struct call *call)
{
    return (struct event){
        .actor = call->caller.actor,
        .sandbox_id = call->sandbox ? call->sandbox->id : NULL,
        .action = call->operation->audit,
        .details = call->event_details,
    };
}

void call_attribute(struct call *call, const char *sandbox_id)
{
    /* Events need no more of it. */
    call->sandbox = arena_alloc(call->arena, sizeof *call->sandbox);
    call->sandbox->id = sandbox_id;
}

struct journal call_journal(struct call *call)
{
    struct journal journal = {.event = event_of(call), .fence = call->fence};
    if (call->fingerprint)
        journal.idempotency = (struct idempotency){call->idempotency_key, call->fingerprint,
                                                   json_print(call->arena, call->result).data};
    call->is_recorded = true;
    return journal;
}

void call_record_now(struct call *call)
{
    struct event event = event_of(call);
    if (!call->is_recorded)
        call->ticket = event_submit(&event);
    call->is_recorded = true;
}

void call_await_record(const struct call *call)
{
    event_await(call->ticket);
}

int call_open_bytes(struct call *call, const struct bytes_head *head, struct error *err)
{
    call_record_now(call);
    call_await_record(call);
    return call->stream->open_bytes(call, head) < 0
               ? error_set(err, -ECANCELED, "open a stream of bytes")
               : 0;
}

void call_describe_page(struct call *call, int64_t limit, int64_t offset, int64_t count,
                        int64_t total)
{
    cJSON *pagination = json_add_object(call->result, "pagination");
    json_add_int(pagination, "total", total);
    json_add_int(pagination, "limit", limit);
    json_add_int(pagination, "offset", offset);
    json_add_bool(pagination, "has_more", offset + count < total);
}

struct digest_job {
    struct slice *parts;
    size_t count;
    uint8_t digest[SHA256_SIZE];
};

static void run_digest(void *argument)
{
    struct digest_job *job = argument;
    crypto_sha256(job->parts, job->count, job->digest);
}

const char *call_digest(const struct call *call, const char *const *parts, size_t count)
{
    struct digest_job job = {arena_alloc(call->arena, count * sizeof *job.parts), count};
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        /* Each part with its terminator, which no part holds; 0xFF is in no UTF-8. */
        const char *part = parts[i] ?: "\xFF";
        job.parts[i] = (struct slice){part, strlen(part) + 1};
        size += job.parts[i].size;
    }
    task_offload_if(size > TASK_LARGE_BYTES, run_digest, &job);

    char *hex = arena_alloc(call->arena, SHA256_HEX_SIZE);
    text_to_hex(job.digest, sizeof job.digest, hex);
    return hex;
}

const char *call_choose_id(const struct call *call, const char *prefix)
{
    if (!call->idempotency_key)
        return crypto_random_id(prefix, arena_alloc(call->arena, ID_SIZE), ID_SIZE);
    const char *identity[] = {call->sandbox->id, call->idempotency_key};
    return arena_printf(call->arena, "%s%.*s", prefix, ID_SIZE - 4,
                        call_digest(call, identity, ARRAY_SIZE(identity)));
}

bool call_was_queued(const struct call *call)
{
    if (!call->operation->may_be_queued)
        return false;
    return call->replayed_result
               ? after_prefix(call->replayed_result, "{\"status\":\"queued\"") != NULL
               : streq(json_get_text(call->result, "status", ""), "queued");
}

bool call_is_by_admin(const struct call *call)
{
    return streq(call->caller.user_role, "admin");
}

void call_record_denial(const struct call *call, const struct error *err)
{
    if (!call->caller.actor.org_id || (err->kind != &ERROR_FORBIDDEN && !call->hidden_sandbox_id))
        return;
    const char *id = call->hidden_sandbox_id
                         ?: call->sandbox ? call->sandbox->id
                                          : call->sandbox_id;
    cJSON *details = json_new_object(call->arena);
    json_add_text(details, "operation", call->operation->name);
    json_add_text(details, "error", err->kind->code);
    json_add_bytes(details, "reason",
                   slice_of(call->hidden_sandbox_id ? "the sandbox is private" : err->message));
    event_submit_lazily(&(struct event){
        .actor = call->caller.actor,
        .sandbox_id = id && crypto_could_be_id(id) ? id : NULL,
        .action = "access.denied",
        .has_failed = true,
        .details = details,
    });
}

void call_record_outcome(struct call *call, int r, const struct error *err)
{
    if (r == ERROR_REFUSED && err->kind)
        call_record_denial(call, err);
    if (!call->operation->audit || call->replayed_result)
        return;
    if (r == 0) {
        call_record_now(call);
    } else if (call->caller.actor.org_id && !(r == -ECANCELED && call->is_recorded)) {
        /* A caller who left may still have changed or seen something. */
        struct event event = event_of(call);
        event.has_failed = true;
        json_add_text(call->event_details, "error",
                      r == -ECANCELED ? "CALLER_LEFT" : (err->kind ?: &ERROR_INTERNAL)->code);
        event_submit_lazily(&event);
    }
    call_await_record(call);
}
