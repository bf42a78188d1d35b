#include "pools.h"

#include "common/log.h"
#include "common/metrics.h"
#include "common/service.h"
#include "store/notice.h"
#include "store/pool.h"

#include "election.h"
#include "news.h"
#include "starter.h"
#include "template_pools.h"

static struct map fillers; /* by shape, in the order of the profiles */
static uint64_t followed_version;

static struct metric ready_pods = {
    "emberpod_pool_ready_pods", METRIC_GAUGE, "Pods ready to be claimed.", {"profile"}};
static struct metric target_pods = {
    "emberpod_pool_size", METRIC_GAUGE, "Pods that the pool should have.", {"profile"}};
static struct metric stalled_pools = {
    "emberpod_pool_stalled", METRIC_GAUGE, "1 while the pool's pods fail to start.", {"profile"}};

static void record_metrics(const char *name, int64_t ready_count, int64_t size, bool is_stalled)
{
    metric_record(&ready_pods, (double)ready_count, name);
    metric_record(&target_pods, (double)size, name);
    metric_record(&stalled_pools, is_stalled, name);
}

static void follow_profiles(void)
{
    followed_version = profiles.version;
    map_for_each(entry, &fillers) {
        struct filler *filler = entry->value;
        const struct profile *profile = profile_of_shape(entry->key);
        if (!profile || !streq(profile->name, filler->profile.name))
            record_metrics(filler->profile.name, 0, 0, false);
        if (!profile) {
            map_remove(&fillers, filler->profile.shape);
            filler_retire(filler);
        }
    }
    for (size_t i = 0; i < profiles.count; i++) {
        const struct profile *profile = &profiles.items[i];
        struct filler *filler = map_get(&fillers, profile->shape);
        if (filler)
            filler_set_profile(filler, profile);
        map_put(&fillers, profile->shape, filler ?: filler_new(profile));
    }
}

/* Every replica listens, so that the next leader knows the demand. */
static void on_pool_shrank(const char *shape)
{
    template_pools_on_shrank(shape);
    if (!shape || !*shape) {
        map_for_each(entry, &fillers)
            filler_hurry(entry->value);
        return;
    }
    struct filler *filler = map_get(&fillers, shape);
    if (filler)
        filler_note_create(filler);
}

static int doom_surplus(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *wanted = json_new_object(&arena);
    map_for_each(entry, &fillers) {
        struct filler *filler = entry->value;
        cJSON *pool = json_add_object(wanted, entry->key);
        json_add_int(pool, "size", filler_size(filler));
        json_add_text(pool, "revision", filler->profile.revision);
    }
    return pod_doom_surplus(wanted, err);
}

/* One that came after the cordon tolerates it, and its replacement would go there too. */
static int leave_cordoned_nodes(struct pod_list *ready, struct error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < ready->count; i++) {
        const struct pod_record *record = &ready->items[i];
        if (starter_runtime->cordoned_since(record->pod.id) < record->created_at) {
            ready->items[kept++] = *record;
            continue;
        }
        log_info("an idle pod leaves a cordoned node", LOG_TEXT("pod", record->pod.id));
        int r = pod_doom(record->pod.id, err);
        if (r < 0)
            return r;
    }
    ready->count = kept;
    return 0;
}

static void count_ready_pods(const struct pod_list *ready)
{
    map_for_each(entry, &fillers) {
        struct filler *filler = entry->value;
        int64_t count = 0;
        for (size_t i = 0; i < ready->count; i++)
            count += streq(ready->items[i].pool, entry->key);
        filler_note_count(filler, count);
        record_metrics(filler->profile.name, count, filler_size(filler), filler_is_stalled(filler));
    }
}

/* Those of the profiles, those that have pods, and those that only Redis still knows of. */
static int rebuild_indexes(const struct pod_list *ready, int64_t read_after, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    const char **indexed = NULL;
    int r = pool_list_some(&arena, &indexed, err);
    if (r != 0)
        return r;

    CLEANUP(map_clear) struct map names = {0};
    for (; *indexed; indexed++)
        map_put(&names, *indexed, NULL);
    map_for_each(entry, &fillers)
        map_put(&names, entry->key, NULL);
    for (size_t i = 0; i < ready->count; i++)
        map_put(&names, ready->items[i].pool, NULL);

    map_for_each(entry, &names)
        r = r ?: pool_rebuild(entry->key, ready, read_after, err);
    return r;
}

/* Makes up for whatever notice was lost, and for whatever Redis forgot or remembers wrongly. */
static int review_pools(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    bool is_leader = election_is_leader();
    int64_t read_after = clock_unix_ms();
    struct pod_list ready = {0};
    int r = (is_leader ? doom_surplus(err) : 0) ?: pod_list_ready(&arena, &ready, err);
    if (r == 0 && is_leader && starter_runtime->cordoned_since)
        r = leave_cordoned_nodes(&ready, err);
    if (r < 0)
        return r;
    count_ready_pods(&ready);
    return is_leader ? rebuild_indexes(&ready, read_after, err) : 0;
}

/* The only task that changes `fillers`. */
static void keep_reviewing(void *unused)
{
    uint64_t seen = 0;
    struct error err;
    do {
        if (followed_version != profiles.version)
            follow_profiles();
        if ((review_pools(&err) ?: template_pools_review(&err)) < 0)
            LOG_AT(err.kind ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "cannot review the pools",
                   LOG_ERROR(&err));
    } while (news_await(&seen, election_interval_ms()));
}

void pools_start(void)
{
    follow_profiles();
    notice_listen(NOTICE_POOL_SHRANK, on_pool_shrank);
    service_spawn(keep_reviewing, NULL);
}

struct filler *pools_find(const char *shape)
{
    return followed_version == profiles.version ? map_get(&fillers, shape) : NULL;
}

bool pools_have_settled(void)
{
    /* For good: a WarmPool that comes later must not take this replica out of service. */
    static bool have_settled;
    bool have_all = election_has_been_held() && followed_version == profiles.version;
    map_for_each(entry, &fillers) {
        struct filler *filler = entry->value;
        filler->has_settled |= filler->ready_count >= filler_size(filler);
        have_all = have_all && (filler->has_settled || !election_is_leader());
    }
    return have_settled |= have_all;
}

bool pools_describe(cJSON *health)
{
    bool is_any_stalled = false;
    json_add_bool(health, "leader", election_is_leader());
    json_add_bool(health, "superseded", election_is_superseded());
    cJSON *list = json_add_array(health, "pools");
    map_for_each(each, &fillers) {
        struct filler *filler = each->value;
        struct pod_spec spec = filler->profile.spec;
        cJSON *entry = json_append_object(list);
        json_add_text(entry, "name", filler->profile.name);
        /* The profile may change before this is printed, so nothing may refer to it. */
        spec.writable_paths = NULL;
        pod_spec_to_json(&spec, entry);
        if (filler->profile.spec.writable_paths)
            cJSON_AddRawToObject(entry, "writable_paths", filler->profile.spec.writable_paths);
        json_add_text(entry, "revision", filler->profile.revision);
        json_add_int(entry, "min_size", filler->profile.min_size);
        json_add_int(entry, "max_size", filler->profile.max_size);
        json_add_int(entry, "size", filler_size(filler));
        json_add_int(entry, "ready", filler->ready_count);
        json_add_bool(entry, "stalled", filler_is_stalled(filler));
        if (filler->failures)
            json_add_bytes(entry, "error", slice_of(filler->last_failure));
        is_any_stalled |= filler_is_stalled(filler);
    }
    return !is_any_stalled;
}
