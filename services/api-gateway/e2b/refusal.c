#include "refusal.h"

#include "common/log.h"
#include "common/task.h"
#include "common/text.h"
#include "protocol/errors.h"

#define BAD_GATEWAY 502

bool refusal_is_of_absent_sandbox(const struct error *err)
{
    return err->kind == &ERROR_SANDBOX_NOT_FOUND || err->kind == &ERROR_SANDBOX_NOT_RUNNING;
}

static bool is_bad_gateway(enum refusal_form form, const struct error *err)
{
    return form != REFUSE_AS_CONTROL_PLANE && refusal_is_of_absent_sandbox(err);
}

static int status_of(enum refusal_form form, const struct error *err)
{
    return is_bad_gateway(form, err) ? BAD_GATEWAY : (err->kind ?: &ERROR_INTERNAL)->status;
}

static const char *connect_code_of(const struct error *err)
{
    switch (status_of(REFUSE_AS_CONNECT, err)) {
    case 400:
    case 413:
        return "invalid_argument";
    case 401:
        return "unauthenticated";
    case 403:
        return "permission_denied";
    case 404:
        return "not_found";
    case 408:
        return "deadline_exceeded";
    case 409:
        return err->kind == &ERROR_FILE_EXISTS           ? "already_exists"
               : err->kind == &ERROR_PROCESS_NOT_RUNNING ? "not_found"
                                                         : "failed_precondition";
    case 410:
        return "data_loss";
    case 429:
        return "resource_exhausted";
    case 502:
    case 503:
        return "unavailable";
    default:
        return "internal";
    }
}

const char *refusal_message(struct arena *arena, const char *route, enum refusal_form form,
                            const struct error *err)
{
    if (!err->kind) {
        log_error("request failed", LOG_TEXT("route", route), LOG_ERROR(err));
        return arena_printf(arena, "internal error; the log has the cause under %s",
                            task_request_id());
    }
    /* The SDKs look for these words. */
    char *message = arena_printf(
        arena, "%s%s", is_bad_gateway(form, err) ? "a running sandbox was not found: " : "",
        err->message);
    utf8_mend(message);
    return message;
}

cJSON *refusal_describe(struct arena *arena, const char *route, enum refusal_form form,
                        const struct error *err)
{
    cJSON *body = json_new_object(arena);
    if (form == REFUSE_AS_CONNECT)
        json_add_text(body, "code", connect_code_of(err));
    else
        json_add_int(body, "code", status_of(form, err));
    json_add_text(body, "message", refusal_message(arena, route, form, err));
    return body;
}

void refusal_send(struct http_exchange *exchange, enum refusal_form form, const struct error *err)
{
    struct arena *arena = &exchange->arena;
    const cJSON *body = refusal_describe(arena, exchange->route, form, err);
    int status = status_of(form, err);
    if (err->retry_after_seconds)
        http_add_header(exchange, "retry-after",
                        arena_printf(arena, "%d", err->retry_after_seconds));
    /* The SDKs would otherwise try again where waiting seldom helps. */
    if (status == BAD_GATEWAY || (status == 429 && err->kind != &ERROR_RATE_LIMIT_EXCEEDED))
        http_add_header(exchange, "should-retry", "false");
    if (form != REFUSE_AS_TEXT) {
        http_reply_json(exchange, status, body);
        return;
    }
    exchange->status = status;
    http_add_header(exchange, "x-content-type-options", "nosniff");
    http_send(exchange, "text/plain; charset=utf-8", slice_of(json_get_text(body, "message", "")));
}
