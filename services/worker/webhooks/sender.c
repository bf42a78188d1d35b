#include "sender.h"

#include "common/crypto.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/service.h"
#include "common/text.h"
#include "ops/event/settings.h"
#include "store/store.h"

#include "post.h"

/* Beyond so many in all, a webhook is sent one delivery at a time. */
#define CROWD 1024
#define LONGEST_DELAY_MS 3600000
#define VAULT_RETRY_MS 10000
/* Well within the second that a drain always leaves. */
#define DRAIN_GRACE_MS 500
#define GONE 410

static int64_t most_per_webhook;
static int64_t lease_ms;

const struct setting sender_settings[] = {
    {"WEBHOOK_CONCURRENCY", SETTING_INT, &most_per_webhook, "8",
     "How many deliveries one worker sends to one webhook at once.", .min = 1, .max = 64},
    {"WEBHOOK_LEASE_MS", SETTING_INT, &lease_ms, "15000",
     "How long a delivery waits, past its timeout, for a worker that has died or frozen.",
     .min = 100, .max = INT32_MAX},
    {0},
};

static struct metric attempts_total = {"emberpod_webhook_attempts_total",
                                       METRIC_COUNTER,
                                       "Attempts at the deliveries of webhooks.",
                                       {"outcome"}};
static struct metric attempt_seconds = {"emberpod_webhook_attempt_duration_seconds",
                                        METRIC_HISTOGRAM, "How long a receiver took."};

struct sending {
    struct list_node node;
    struct arena arena;
    struct delivery_claim claim;
};

static struct {
    struct list sendings;
    struct task_group tasks;
    struct waiters claimer;
    bool has_news;
} self;

void sender_wake(void)
{
    self.has_news = true;
    task_wake_one(&self.claimer);
}

/* -ENOENT: its webhook was deleted meanwhile. */
static void report(int r, const char *message, const struct error *err)
{
    if (r != -ENOENT)
        store_log_failure(r, err, message);
}

/* Up to a fifth is added at random, so that deliveries that failed together come back apart. */
static int64_t delay_after(const struct delivery_claim *claim, const struct post_answer *answer)
{
    int64_t delay_ms = claim->webhook.retry_delay_ms << MIN(claim->delivery.attempts, 32);
    delay_ms = MAX(MIN(delay_ms, LONGEST_DELAY_MS), answer->retry_after_ms);
    uint32_t chance;
    crypto_random(&chance, sizeof chance);
    return delay_ms + chance % (delay_ms / 5 + 1);
}

static void disable(struct arena *arena, const struct webhook *webhook)
{
    cJSON *details = json_new_object(arena);
    json_add_text(details, "webhook_id", webhook->id);
    json_add_text(details, "reason", "its receiver answered 410");
    const struct journal journal = {
        .event = {{webhook->org_id}, .action = "webhook.disable", .details = details}};
    const struct webhook changes = {webhook->id, webhook->org_id, .retry_count = -1,
                                    .retry_delay_ms = -1, .timeout_ms = -1};
    struct webhook changed;
    struct error err;
    report(webhook_update(arena, &changes, true, &journal, &changed, &err),
           "cannot disable a webhook", &err);
}

/* Its error lives in `err`. Our own failures use up none of the delivery's attempts. */
static struct delivery_outcome attempt(struct sending *sending, struct error *err)
{
    const struct delivery_claim *claim = &sending->claim;
    struct credentials credentials = {0};
    if (credentials_open(&sending->arena, &claim->webhook, &credentials, err) < 0) {
        log_warn("cannot open the secret of a webhook", LOG_TEXT("webhook", claim->webhook.id),
                 LOG_ERROR(err));
        metric_record(&attempts_total, 1, "postponed");
        return (struct delivery_outcome){.delay_ms = VAULT_RETRY_MS,
                                         .error = err->kind ? err->message : NULL};
    }

    int64_t started_us = clock_monotonic_us();
    struct post_answer answer;
    int r = post_send(claim, &credentials, &answer, err);
    if (r == -ECANCELED)
        return (struct delivery_outcome){0};
    int64_t took_us = clock_monotonic_us() - started_us;

    bool is_test = streq(claim->delivery.event, DELIVERY_TEST_EVENT);
    bool is_gone = answer.status == GONE;
    bool goes_on =
        r < 0 && !is_test && !is_gone && claim->delivery.attempts < claim->webhook.retry_count;
    if (is_gone && !is_test && claim->webhook.is_enabled)
        disable(&sending->arena, &claim->webhook);
    if (r < 0)
        utf8_mend(err->message);

    const char *status = r == 0 ? "success" : "failed";
    metric_record(&attempts_total, 1, goes_on ? "retried" : status);
    metric_record(&attempt_seconds, (double)took_us / 1e6);
    return (struct delivery_outcome){
        .status = goes_on ? "pending" : status,
        .was_attempted = true,
        .delay_ms = goes_on ? delay_after(claim, &answer) : 0,
        .duration_ms = took_us / 1000,
        .response_status = answer.status,
        .error = r < 0 ? err->message : NULL,
    };
}

static void send_one(void *argument)
{
    struct sending *sending = argument;
    struct error failure, err;
    struct delivery_outcome outcome = attempt(sending, &failure);
    /* Also in a drain. If this fails, the lease runs out and it is sent again. */
    TASK_SHIELD();
    report(delivery_settle(&sending->claim.delivery, &outcome, &err), "cannot record a delivery",
           &err);
    list_remove(&sending->node);
    arena_clear(&sending->arena);
    free(sending);
    sender_wake();
}

/* With its own strings, so that a slow delivery does not keep those that were claimed with it. */
static void start_sending(const struct delivery_claim *claim)
{
    struct sending *sending = xzalloc(sizeof *sending);
    struct delivery *delivery = &sending->claim.delivery;
    struct webhook *webhook = &sending->claim.webhook;
    sending->claim = *claim;
    delivery->event_id = delivery->status = delivery->error = NULL;
    webhook->selection = webhook->header_names = NULL;
    arena_adopt(&sending->arena, &delivery->id, &delivery->event, &delivery->payload, &webhook->id,
                &webhook->org_id, &webhook->url, &webhook->sealed_key, &webhook->sealed_headers);
    list_append(&self.sendings, &sending->node);
    task_group_spawn(&self.tasks, send_one, sending);
}

static const char *count_sendings(struct arena *arena)
{
    struct map counts = {0};
    list_for_each(sending, &self.sendings, struct sending, node) {
        int *count = map_get(&counts, sending->claim.webhook.id);
        if (!count)
            map_put(&counts, sending->claim.webhook.id, count = arena_alloc(arena, sizeof *count));
        ++*count;
    }
    cJSON *object = json_new_object(arena);
    map_for_each(entry, &counts)
        json_add_int(object, arena_strdup(arena, entry->key), *(int *)entry->value);
    map_clear(&counts);
    return json_print(arena, object).data;
}

static int claim_due(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const struct delivery_search search = {
        count_sendings(&arena), self.sendings.count < CROWD ? most_per_webhook : 1, lease_ms};
    struct delivery_claim *claims = NULL;
    size_t count = 0;
    int r = delivery_claim(&arena, &search, &claims, &count, err);
    for (size_t i = 0; r == 0 && i < count; i++)
        start_sending(&claims[i]);
    self.has_news |= count > 0;
    return r;
}

static void keep_claiming(void *unused)
{
    while (!task_is_cancelled()) {
        struct error err;
        self.has_news = false;
        if (!task_is_overloaded())
            report(claim_due(&err), "cannot claim deliveries", &err);
        if (!self.has_news)
            task_wait(&self.claimer, deadline_in(event_config.poll_interval_ms));
    }
    TASK_SHIELD();
    task_group_wait(&self.tasks, 0, deadline_in(DRAIN_GRACE_MS));
    task_group_stop(&self.tasks);
}

void sender_start(void)
{
    static const char *const outcomes[] = {"success", "retried", "failed", "postponed"};
    for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++)
        metric_declare(&attempts_total, outcomes[i]);
    service_spawn(keep_claiming, NULL);
}
