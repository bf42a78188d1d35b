#include "ops/billing/stripe.h"

#include "common/fetch.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/text.h"
#include "ops/billing/settings.h"
#include "protocol/errors.h"

/* Replies have this version's shape, whatever the account's default is. */
#define API_VERSION "2026-12-16.endive"
#define PATIENCE_MS 20000
#define LARGEST_REPLY (16 * MiB)
#define LATEST_TIME 253402300799

static struct metric requests = {
    "emberpod_stripe_requests_total", METRIC_COUNTER, "Requests to Stripe.", {"outcome"}};

const char *stripe_path(struct arena *arena, const char *prefix, const char *id, const char *suffix)
{
    return arena_printf(arena, "%s%s%s", prefix, text_percent_encode(arena, id), suffix);
}

static int fail(int r, struct error *err)
{
    error_describe(
        err, &ERROR_UPSTREAM_FAILED, 0,
        "the request to Stripe failed; try again, or ask the operator, whose log says why");
    return r;
}

/* Version 1 of the API has been seen to give this refusal no code. */
static bool is_duplicate(const cJSON *error)
{
    return streq(json_get_text(error, "code", ""), "duplicate_meter_event") ||
           after_prefix(json_get_text(error, "message", ""),
                        "An event already exists with identifier");
}

/* Stripe's messages about a key quote some of it. */
static const char *safe_message(int status, const cJSON *error)
{
    const char *message = json_get_text(error, "message", "the reply is not one of Stripe's");
    if (status == 401 || status == 403 || strstr(message, "sk_") || strstr(message, "rk_"))
        return "STRIPE_SECRET_KEY is wrong, or lacks a permission";
    return message;
}

static int read_reply(struct arena *arena, const char *path, const struct fetch *fetch,
                      const cJSON **ret, struct error *err)
{
    int status = fetch_status(fetch);
    cJSON *body = NULL;
    bool is_json = json_parse(arena, buffer_slice(&fetch->received), &body, err) == 0;
    if (status == 200 && is_json) {
        *ret = body;
        return 0;
    }
    const cJSON *error = json_get(body, "error");
    if (status == 400 && is_duplicate(error))
        return fail(-EEXIST, err);
    log_warn("Stripe refused a request", LOG_TEXT("path", path), LOG_INT("status", status),
             LOG_TEXT("error", safe_message(status, error)),
             LOG_TEXT("stripe_request", fetch_header(fetch, "request-id")));
    return fail(status == 400 ? -EINVAL : -EIO, err);
}

static int exchange(struct arena *arena, const char *path, struct fetch_request request,
                    const cJSON **ret, struct error *err)
{
    request.headers = (const char *const[]){
        arena_printf(arena, "Authorization: Bearer %s", billing_config.secret_key),
        "Stripe-Version: " API_VERSION, "Content-Type: application/x-www-form-urlencoded", NULL};
    request.most_unread_bytes = LARGEST_REPLY;
    cleanup_fetch struct fetch fetch = {0};
    fetch_start(&fetch, &request);
    int r = fetch_finish(&fetch, deadline_in(PATIENCE_MS), err);
    if (r == -ECANCELED)
        return r;
    if (r < 0)
        log_warn("Stripe did not answer", LOG_TEXT("path", path), LOG_ERROR(err));
    r = r < 0 ? fail(-EIO, err) : read_reply(arena, path, &fetch, ret, err);
    metric_record(&requests, 1, r == 0 || r == -EEXIST ? "succeeded" : "failed");
    return r;
}

int stripe_post(struct arena *arena, const char *path, const struct buffer *form, const cJSON **ret,
                struct error *err)
{
    const char *url = arena_printf(arena, "%s%s", billing_config.api_url, path);
    return exchange(arena, path, (struct fetch_request){"POST", url, .body = buffer_slice(form)},
                    ret, err);
}

static int refuse_without(const char *key, struct error *err)
{
    log_warn("a reply from Stripe lacks a field", LOG_TEXT("field", key));
    return fail(-EIO, err);
}

int stripe_need_text(const cJSON *object, const char *key, const char **ret, struct error *err)
{
    const char *text = json_get_text(object, key, NULL);
    if (!text)
        return refuse_without(key, err);
    *ret = text;
    return 0;
}

int64_t stripe_get_time(const cJSON *object, const char *key)
{
    return MIN(MAX(json_get_int(object, key, 0), 0), LATEST_TIME) * 1000;
}

int stripe_list(struct arena *arena, const char *path, struct stripe_filter filter,
                const cJSON **ret_page, struct error *err)
{
    cleanup_buffer struct buffer query = {0};
    text_append_parameter(&query, "customer", filter.customer_id);
    text_append_parameter(&query, "status", filter.status);
    text_append_parameter(&query, "starting_after", filter.starting_after);
    text_append_parameter(&query, "limit", INT_TEXT(filter.limit ?: STRIPE_LARGEST_PAGE));
    const char *url =
        arena_printf(arena, "%s%s?%s", billing_config.api_url, path, buffer_text(&query));
    const cJSON *page = NULL;
    int r = exchange(arena, path, (struct fetch_request){"GET", url}, &page, err);
    if (r < 0)
        return r;
    if (!cJSON_IsArray(json_get(page, "data")))
        return refuse_without("data", err);
    *ret_page = page;
    return 0;
}

const cJSON *stripe_first(const cJSON *page)
{
    return cJSON_GetArrayItem(json_get(page, "data"), 0);
}
