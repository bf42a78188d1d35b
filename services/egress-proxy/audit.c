#include "audit.h"

#include "common/metrics.h"

#include "refusal.h"

#define BURST_SECONDS 20
#define SUM_INTERVAL_MS 5000
/* Beyond this many, sums leave out the host. */
#define MOST_SUMS 16

static int64_t events_per_second;
int64_t audit_progress_interval_ms;

const struct setting audit_settings[] = {
    {"EGRESS_EVENTS_PER_SECOND", SETTING_INT, &events_per_second, "5",
     "Beyond this, after a burst of 20 seconds' worth, a sandbox's events are summed.", .min = 1,
     .max = 1000000},
    {"EGRESS_PROGRESS_INTERVAL_MS", SETTING_INT, &audit_progress_interval_ms, "10000",
     "How often the bytes of connections that stay open are recorded.", .min = 500,
     .max = INT32_MAX},
    {0},
};

static struct metric requests = {"emberpod_egress_requests_total",
                                 METRIC_COUNTER,
                                 "Tunnels and plain requests, by what refused them, or `allowed`.",
                                 {"outcome"}};
static struct metric bytes = {
    "emberpod_egress_bytes_total",
    METRIC_COUNTER,
    "Bytes that sandboxes sent and received, counted as each request ends.",
    {"direction"}};

METRICS_AT_START(declare_metrics)
{
    metric_declare(&requests, "allowed");
    metric_declare(&requests, REFUSAL_POLICY_UNKNOWN.code);
    metric_declare(&bytes, "sent");
    metric_declare(&bytes, "received");
}

struct sum {
    struct arena arena;
    cJSON *details;
    bool is_refusal;
    bool has_failed;
    int64_t count;
    int64_t bytes_sent;
    int64_t bytes_received;
    int64_t bytes_reported;
};

static void describe_target(const struct audit_entry *entry, cJSON *details)
{
    const struct egress_target *target = entry->target;
    json_add_text(details, "protocol", entry->is_tunnel ? "connect" : "http");
    json_add_text(details, "host", target->host);
    json_add_int(details, "port", target->port);
}

/* With all that alike entries have in common. */
static struct sum *sum_new(const struct audit_entry *entry, bool names_target)
{
    struct sum *sum = xzalloc(sizeof *sum);
    const struct error *failure = entry->failure;
    sum->details = json_new_object(&sum->arena);
    sum->has_failed = failure;
    sum->is_refusal = failure && !entry->was_open && !refusal_is_failure(failure);
    if (entry->target && names_target)
        describe_target(entry, sum->details);
    if (failure)
        json_add_text(sum->details, refusal_is_failure(failure) ? "error" : "rule",
                      failure->kind->code);
    return sum;
}

static void sum_add(struct sum *sum, const struct audit_entry *entry)
{
    sum->count++;
    sum->bytes_sent += entry->bytes_sent;
    sum->bytes_received += entry->bytes_received;
    sum->bytes_reported += entry->bytes_reported;
}

static void sum_free(struct sum *sum)
{
    arena_clear(&sum->arena);
    free(sum);
}

static void submit(const struct audit *audit, struct sum *sum)
{
    json_add_int(sum->details, "count", sum->count);
    json_add_int(sum->details, "bytes_sent", sum->bytes_sent);
    json_add_int(sum->details, "bytes_received", sum->bytes_received);
    if (sum->bytes_reported)
        json_add_int(sum->details, "bytes_reported", sum->bytes_reported);
    event_submit_lazily(&(struct event){{audit->org_id},
                                        audit->sandbox_id,
                                        sum->is_refusal ? "egress.refusal" : "egress.connection",
                                        sum->has_failed,
                                        sum->details});
    sum_free(sum);
}

static void record_alone(const struct audit *audit, const struct audit_entry *entry)
{
    struct sum *sum = sum_new(entry, true);
    sum_add(sum, entry);
    char address[ADDRESS_TEXT_SIZE];
    if (entry->was_open && entry->target->has_address)
        json_add_text(sum->details, "address", address_format(&entry->target->address, address));
    if (entry->failure)
        json_add_bytes(sum->details, "reason", slice_of(entry->failure->message));
    json_add_int(sum->details, "duration_ms", entry->duration_ms);
    submit(audit, sum);
}

static void add_to_sums(struct audit *audit, const struct audit_entry *entry)
{
    if (audit->sums.entries.count == 0)
        audit->sums_due = deadline_in(SUM_INTERVAL_MS);
    for (bool names_target = true;; names_target = false) {
        struct sum *fresh = sum_new(entry, names_target);
        const char *key = arena_printf(&fresh->arena, "%d%s", fresh->is_refusal,
                                       json_print(&fresh->arena, fresh->details).data);
        struct sum *sum = map_get(&audit->sums, key);
        if (!sum && (!names_target || audit->sums.entries.count < MOST_SUMS))
            map_put(&audit->sums, key, sum = fresh);
        else
            sum_free(fresh);
        if (sum) {
            sum_add(sum, entry);
            return;
        }
    }
}

void audit_count_refusal(const struct error *refusal)
{
    metric_record(&requests, 1, refusal->kind->code);
}

void audit_record(struct audit *audit, const struct audit_entry *entry)
{
    if (entry->failure && !entry->was_open)
        audit_count_refusal(entry->failure);
    else
        metric_record(&requests, 1, "allowed");
    metric_record(&bytes, (double)entry->bytes_sent, "sent");
    metric_record(&bytes, (double)entry->bytes_received, "received");

    if (!audit->org_id)
        return;
    if (pace_delay_ms(&audit->events) > 0) {
        add_to_sums(audit, entry);
        return;
    }
    pace_spend(&audit->events, events_per_second, BURST_SECONDS);
    record_alone(audit, entry);
}

void audit_record_progress(const struct audit *audit, int64_t moved_bytes)
{
    if (!audit->org_id || moved_bytes == 0)
        return;
    cleanup_arena struct arena arena = {0};
    cJSON *details = json_new_object(&arena);
    json_add_int(details, "bytes", moved_bytes);
    event_submit_lazily(
        &(struct event){{audit->org_id}, audit->sandbox_id, "egress.progress", .details = details});
}

bool audit_is_due(const struct audit *audit)
{
    return audit->sums.entries.count && deadline_passed(audit->sums_due);
}

void audit_flush(struct audit *audit)
{
    map_for_each(entry, &audit->sums)
        submit(audit, entry->value);
    map_clear(&audit->sums);
}
