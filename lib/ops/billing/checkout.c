/* The calls that send an admin to Stripe's own pages. */
#include <strings.h>

#include "common/text.h"
#include "ops/billing/operations.h"
#include "ops/billing/settings.h"
#include "ops/billing/stripe.h"
#include "ops/billing/subscription.h"
#include "protocol/errors.h"

#define SESSIONS "/v1/checkout/sessions"
#define LONGEST_URL 2048

struct request {
    const char *plan;
    const char *success_url;
    const char *cancel_url;
    const char *return_url;
};

#define AT(member) offsetof(struct request, member)

static const struct field upgrade_fields[] = {
    {"plan", FIELD_NAME, AT(plan), .is_required = true, .min = 1, .max = 100},
    {"success_url", FIELD_NAME, AT(success_url), .is_required = true, .max = LONGEST_URL},
    {"cancel_url", FIELD_NAME, AT(cancel_url), .is_required = true, .max = LONGEST_URL},
    {0},
};

static const struct field portal_fields[] = {
    {"return_url", FIELD_NAME, AT(return_url), .is_required = true, .max = LONGEST_URL},
    {0},
};

static int check_url(const char *field, const char *url, struct error *err)
{
    const char *host = strncasecmp(url, "https://", 8) == 0  ? url + 8
                       : strncasecmp(url, "http://", 7) == 0 ? url + 7
                                                             : "";
    bool is_valid = strcspn(host, "/?#") > 0;
    for (const char *letter = url; *letter; letter++)
        is_valid &= (unsigned char)*letter > ' ' && (unsigned char)*letter <= '~';
    if (is_valid)
        return 0;
    return error_field(
        err, field,
        "%s must be an http:// or https:// URL, with spaces and letters beyond ASCII "
        "percent-encoded",
        field);
}

static int refuse_plan(const char *plan, struct error *err)
{
    cleanup_buffer struct buffer names = {0};
    for (const struct stripe_price *each = billing_config.plan_prices; each->name; each++)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", each->name);
    return error_field(err, "plan", "plan is \"%s\", but those on sale are %s", plan,
                       buffer_text(&names));
}

/* Nobody may pay for a plan that cannot be given. */
static int check_plan_exists(const char *plan, struct error *err)
{
    bool exists = false;
    int r = billing_plan_exists(plan, &exists, err);
    if (r < 0 || exists)
        return r;
    return error_api(err, ERROR_FEATURE_DISABLED,
                     "STRIPE_PLAN_PRICES names %s, but there is no such plan; ask the operator",
                     plan);
}

/* Of two that are made at once, one is kept, and the other stays empty. */
static int load_with_customer(struct call *call, struct billing_account *ret, struct error *err)
{
    const char *org_id = call->caller.actor.org_id;
    int r = billing_load(call->arena, org_id, ret, err);
    if (r < 0 || ret->customer_id)
        return r;
    cleanup_buffer struct buffer form = {0};
    text_append_parameter(&form, "description", ret->name);
    text_append_parameter(&form, "metadata[emberpod_org_id]", org_id);
    const cJSON *customer = NULL;
    const char *id = NULL;
    r = stripe_post(call->arena, "/v1/customers", &form, &customer, err);
    r = r ?: stripe_need_text(customer, "id", &id, err);
    return r ?: billing_set_customer(org_id, id, err) ?: billing_load(call->arena, org_id, ret, err);
}

/* Two that were both paid would charge the same meters twice. */
static int expire_older_sessions(struct arena *arena, const char *customer_id, struct error *err)
{
    const cJSON *page = NULL;
    int r = stripe_list(arena, SESSIONS, (struct stripe_filter){customer_id, "open"}, &page, err);
    const cJSON *each = stripe_first(page);
    while (r == 0 && each && (each = each->next)) {
        if (!json_get(json_get(each, "metadata"), SUBSCRIPTION_PLAN_KEY))
            continue;
        const char *path =
            stripe_path(arena, SESSIONS "/", json_get_text(each, "id", ""), "/expire");
        r = stripe_post(arena, path, &(struct buffer){0}, &(const cJSON *){NULL}, err);
        /* It is no longer open. */
        r = r == -EINVAL ? 0 : r;
    }
    return r;
}

static int begin_checkout(struct call *call, const char *customer_id,
                          const struct stripe_price *price, struct error *err)
{
    const struct request *request = call->request;
    cleanup_buffer struct buffer form = {0};
    text_append_parameter(&form, "mode", "subscription");
    text_append_parameter(&form, "customer", customer_id);
    text_append_parameter(&form, "client_reference_id", call->caller.actor.org_id);
    text_append_parameter(&form, "success_url", request->success_url);
    text_append_parameter(&form, "cancel_url", request->cancel_url);
    text_append_parameter(&form, "metadata[" SUBSCRIPTION_PLAN_KEY "]", price->name);
    text_append_parameter(&form, "subscription_data[metadata][" SUBSCRIPTION_PLAN_KEY "]",
                          price->name);
    text_append_parameter(&form, "line_items[0][price]", price->id);
    text_append_parameter(&form, "line_items[0][quantity]", "1");
    for (int i = 0; i < BILLED_DIMENSIONS; i++)
        text_append_parameter(&form, arena_printf(call->arena, "line_items[%d][price]", i + 1),
                              billing_config.usage_prices[i].id);

    const cJSON *session = NULL;
    const char *url = NULL;
    int r = stripe_post(call->arena, SESSIONS, &form, &session, err);
    r = r ?: stripe_need_text(session, "url", &url, err);
    json_add_text(call->result, "url", url);
    return r ?: expire_older_sessions(call->arena, customer_id, err);
}

/* A subscriber has given a card already, and needs no page of Stripe's. */
static int change_plan(struct call *call, const struct live_subscription *live,
                       const struct stripe_price *price, struct error *err)
{
    const struct request *request = call->request;
    if (!live->state.is_paying || streq(live->state.status, "past_due"))
        return error_api(err, ERROR_PAYMENT_REQUIRED,
                         "this organization's subscription is %.40s; mend that first, through POST "
                         "/billing/portal",
                         live->state.status);
    json_add_text(call->result, "url", request->success_url);
    if (streq(live->state.plan, price->name))
        return 0;

    cleanup_buffer struct buffer form = {0};
    text_append_parameter(&form, "items[0][id]", live->plan_item_id);
    text_append_parameter(&form, "items[0][price]", price->id);
    text_append_parameter(&form, "metadata[" SUBSCRIPTION_PLAN_KEY "]", price->name);
    text_append_parameter(&form, "proration_behavior", "create_prorations");
    return stripe_post(call->arena,
                       stripe_path(call->arena, "/v1/subscriptions/", live->state.id, ""), &form,
                       &(const cJSON *){NULL}, err);
}

static int upgrade(struct call *call, struct error *err)
{
    const struct request *request = call->request;
    int r = billing_refuse_without_stripe(err);
    r = r ?: check_url("success_url", request->success_url, err);
    if ((r = r ?: check_url("cancel_url", request->cancel_url, err)) < 0)
        return r;
    const struct stripe_price *price = billing_config.plan_prices;
    while (price->name && strcasecmp(price->name, request->plan) != 0)
        price++;
    if (!price->name)
        return refuse_plan(request->plan, err);
    json_add_text(call->event_details, "plan", price->name);

    struct billing_account account = {0};
    struct live_subscription live = {0};
    r = check_plan_exists(price->name, err) ?: load_with_customer(call, &account, err);
    if ((r = r ?: subscription_fetch(call->arena, account.customer_id, &live, err)) < 0)
        return r;
    if (!live.state.id)
        return begin_checkout(call, account.customer_id, price, err);
    return change_plan(call, &live, price, err) ?: subscription_ask_sync(account.customer_id, err);
}

const struct operation op_billing_upgrade = {
    .name = "billing.upgrade",
    .run = upgrade,
    .fields = upgrade_fields,
    .request_size = sizeof(struct request),
    .scope = SCOPE_ACCOUNT_WRITE,
    .audit = "billing.upgrade",
    .needs_admin = true,
};

static int open_portal(struct call *call, struct error *err)
{
    const struct request *request = call->request;
    struct billing_account account = {0};
    int r = billing_refuse_without_stripe(err) ?: check_url("return_url", request->return_url, err);
    if ((r = r ?: load_with_customer(call, &account, err)) < 0)
        return r;

    cleanup_buffer struct buffer form = {0};
    text_append_parameter(&form, "customer", account.customer_id);
    text_append_parameter(&form, "return_url", request->return_url);
    const cJSON *session = NULL;
    const char *url = NULL;
    r = stripe_post(call->arena, "/v1/billing_portal/sessions", &form, &session, err);
    r = r ?: stripe_need_text(session, "url", &url, err);
    json_add_text(call->result, "url", url);
    return r;
}

const struct operation op_billing_portal = {
    .name = "billing.portal",
    .run = open_portal,
    .fields = portal_fields,
    .request_size = sizeof(struct request),
    .scope = SCOPE_ACCOUNT_WRITE,
    .audit = "billing.portal",
    .needs_admin = true,
};
