/*
 * Stripe's events come late, twice and out of order, so they only say whom to read again. One job
 * does all the reading, so an older answer never replaces a newer one.
 */
#include "ops/billing/subscription.h"

#include "common/log.h"
#include "ops/billing/operations.h"
#include "ops/billing/settings.h"
#include "ops/billing/stripe.h"

#define SYNC_JOB "billing.sync"
/* Makes up for an event that never came. */
#define RESYNC_MS (INT64_C(6) * 3600 * 1000)

static const char *plan_sold_at(const char *price_id)
{
    for (const struct stripe_price *each = billing_config.plan_prices; each->name; each++)
        if (streq(each->id, price_id))
            return each->name;
    return NULL;
}

/* Stripe is still trying to collect one that is past due. */
static bool is_paying(const char *status)
{
    return streq(status, "active") || streq(status, "trialing") || streq(status, "past_due");
}

/* A price that is no longer on sale leaves its subscribers the plan that they bought. */
static struct live_subscription read_subscription(const cJSON *object)
{
    const char *plan = json_get_text(json_get(object, "metadata"), SUBSCRIPTION_PLAN_KEY, NULL);
    const cJSON *fee = NULL;
    for (const cJSON *item = stripe_first(json_get(object, "items")); item; item = item->next) {
        const cJSON *price = json_get(item, "price");
        const char *sold = plan_sold_at(json_get_text(price, "id", ""));
        const char *usage_type = json_get_text(json_get(price, "recurring"), "usage_type", "");
        if (sold || (!fee && !streq(usage_type, "metered")))
            fee = item;
        plan = sold ?: plan;
    }
    const char *status = json_get_text(object, "status", "");
    if (!plan || !fee || streq(status, "incomplete_expired"))
        return (struct live_subscription){0};

    int64_t period_end = stripe_get_time(fee, "current_period_end");
    int64_t cancel_at = stripe_get_time(object, "cancel_at");
    return (struct live_subscription){
        {json_get_text(object, "id", NULL), status, plan,
         stripe_get_time(fee, "current_period_start"), period_end,
         cJSON_IsTrue(json_get(object, "cancel_at_period_end")) ||
             (cancel_at && cancel_at <= period_end),
         is_paying(status)},
        json_get_text(fee, "id", NULL),
    };
}

int subscription_fetch(struct arena *arena, const char *customer_id, struct live_subscription *ret,
                       struct error *err)
{
    /* Cancelled ones are not listed. */
    const cJSON *page = NULL;
    int r =
        stripe_list(arena, "/v1/subscriptions", (struct stripe_filter){customer_id}, &page, err);
    if (r < 0)
        return r;
    struct live_subscription best = {0};
    for (const cJSON *each = stripe_first(page); each; each = each->next) {
        struct live_subscription found = read_subscription(each);
        if (best.state.is_paying && found.state.is_paying)
            log_warn("a customer pays for two subscriptions", LOG_TEXT("customer", customer_id));
        else if (!best.state.id || found.state.is_paying)
            best = found;
    }
    *ret = best;
    return 0;
}

int subscription_ask_sync(const char *customer_id, struct error *err)
{
    bool is_ours = false;
    int r = billing_ask_sync(customer_id, &is_ours, err);
    return r == 0 && is_ours ? job_hurry(SYNC_JOB, err) : r;
}

static bool are_alike(const struct subscription *a, const struct subscription *b)
{
    if (!a->id || !b->id)
        return !a->id && !b->id;
    return streq(a->id, b->id) && streq(a->status, b->status) && streq(a->plan, b->plan) &&
           a->period_start == b->period_start && a->period_end == b->period_end &&
           a->cancel_at_period_end == b->cancel_at_period_end;
}

static int store_change(const struct job *job, const struct billing_account *account,
                        const struct subscription *now, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_text(details, "subscription_id", now->id ?: account->subscription.id);
    json_add_text(details, "status", now->status ?: "canceled");
    json_add_text(details, "plan", now->plan ?: account->subscription.plan);
    json_add_bool(details, "cancel_at_period_end", now->cancel_at_period_end);
    struct journal journal = job_journal(job, "billing.subscription_change", NULL, details);
    journal.event.actor = (struct actor){account->org_id};
    /* What was used until now falls under the old terms. */
    int r = billing_begin(err) ?: billing_settle(account->org_id, &billing_config.terms, err);
    return r ?: billing_set_subscription(account->org_id, now, &journal, err);
}

static int sync_one(const struct job *job, const char *org_id, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct billing_account account;
    int r = billing_load(&arena, org_id, &account, err);
    if (r < 0)
        return r;
    struct live_subscription live;
    r = subscription_fetch(&arena, account.customer_id, &live, err);
    if (r < 0)
        return r == -ECANCELED ? r
                               : billing_finish_sync(&account, billing_config.report_delay_ms, err);
    if (!are_alike(&account.subscription, &live.state))
        r = store_change(job, &account, &live.state, err);
    return r ?: billing_finish_sync(&account, RESYNC_MS, err);
}

static int sync_due(struct job *job, struct error *err)
{
    const char **ids = NULL;
    int r = billing_list_unsynced(job->arena, &ids, err);
    for (const char **id = ids; r == 0 && *id; id++)
        r = sync_one(job, *id, err);
    return r == 0 && *ids ? job_postpone(job, 0) : r;
}

const struct job_kind job_billing_sync = {
    .name = SYNC_JOB,
    .run = sync_due,
    .interval_ms = &billing_config.stripe_interval_ms,
};
