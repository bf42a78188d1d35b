/*
 * Sends charges to Stripe's meters. A report's identifier and value are committed before it is
 * first sent, so a repeat is the same event. It bears no time: one that is late then counts in the
 * open period, instead of in one whose invoice is closed.
 */
#include "common/log.h"
#include "common/metrics.h"
#include "common/task.h"
#include "common/text.h"
#include "ops/billing/operations.h"
#include "ops/billing/settings.h"
#include "ops/billing/stripe.h"
#include "store/meter_report.h"

#define BATCH_SIZE 200
#define SENDERS 8

static struct metric backlog = {"emberpod_stripe_backlog_age_seconds", METRIC_GAUGE,
                                "The age of the oldest charge that Stripe has not acknowledged."};

static int send_one(const struct meter_report *report, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer form = {0};
    text_append_parameter(&form, "event_name",
                          arena_printf(&arena, "emberpod_%s", report->dimension));
    text_append_parameter(&form, "identifier", report->identifier);
    text_append_parameter(&form, "payload[stripe_customer_id]", report->customer_id);
    text_append_parameter(&form, "payload[value]", INT_TEXT(report->micros));
    int r = stripe_post(&arena, "/v1/billing/meter_events", &form, &(const cJSON *){NULL}, err);
    return r == 0 || r == -EEXIST ? meter_report_remove(report->identifier, err) : r;
}

static void send_some(void *argument)
{
    struct meter_report_list *left = argument;
    while (left->count > 0 && !task_is_cancelled()) {
        const struct meter_report *report = &left->items[--left->count];
        struct error err;
        if (send_one(report, &err) < 0)
            log_info("a charge will be sent again", LOG_TEXT("org", report->org_id),
                     LOG_TEXT("identifier", report->identifier), LOG_ERROR(&err));
    }
}

static int send_due(struct job *job, struct error *err)
{
    struct meter_report_list left;
    int r = meter_report_take(job->arena, billing_config.report_delay_ms, BATCH_SIZE, &left, err);
    if (r < 0)
        return r;
    size_t count = left.count;
    struct task_group senders = {0};
    for (size_t i = 0; i < MIN(count, SENDERS); i++)
        task_group_spawn(&senders, send_some, &left);
    r = task_group_wait(&senders, 0, NO_DEADLINE);
    task_group_stop(&senders);
    if (r < 0)
        return error_set(err, r, "send charges");

    int64_t age_ms;
    if ((r = meter_report_age(&age_ms, err)) < 0)
        return r;
    metric_set(&backlog, (double)age_ms / 1e3);
    return count == BATCH_SIZE ? job_postpone(job, 0) : 0;
}

const struct job_kind job_billing_report = {
    .name = "billing.report",
    .run = send_due,
    .interval_ms = &billing_config.stripe_interval_ms,
};
