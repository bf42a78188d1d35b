#include "kube/cache.h"

#include "common/crypto.h"
#include "common/log.h"

#define FIRST_DELAY_MS 100
#define LONGEST_DELAY_MS 2000
/* A watch that ends sooner, with nothing to show, is not started again at once. */
#define SHORTEST_GOOD_WATCH_MS 1000

static void free_object(void *object)
{
    cJSON_Delete(object);
}

static void keep(const struct kube_cache *cache, struct map *objects, cJSON *object)
{
    cJSON_DeleteItemFromObjectCaseSensitive(cJSON_GetObjectItemCaseSensitive(object, "metadata"),
                                            "managedFields");
    if (cache->trim)
        cache->trim(object);
    map_put(objects, kube_metadata(object, "name"), object);
}

static void set_version(struct kube_cache *cache, const char *version)
{
    free(cache->version);
    cache->version = version ? xstrdup(version) : NULL;
}

static void announce(const struct kube_cache *cache, const cJSON *object, bool is_deleted)
{
    if (cache->on_change)
        cache->on_change(object, is_deleted);
}

struct listing {
    const struct kube_cache *cache;
    struct map objects;
};

static void on_item(cJSON *object, void *context)
{
    struct listing *listing = context;
    keep(listing->cache, &listing->objects, object);
}

/* Readers see the old copy until the new one is whole. */
static int list(struct kube_cache *cache, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct listing listing = {cache, {.free_value = free_object}};
    const char *version;
    int r = kube_list(&cache->query, on_item, &listing, &arena, &version, err);
    if (r == 0) {
        map_for_each(entry, &cache->objects)
            if (!map_get(&listing.objects, entry->key)) {
                announce(cache, entry->value, true);
                map_remove(&cache->objects, entry->key);
            }
        map_for_each(entry, &listing.objects) {
            map_put(&cache->objects, entry->key, entry->value);
            announce(cache, take_pointer(&entry->value), false);
        }
        set_version(cache, version);
        cache->has_listed = true;
        cache->has_failed = false;
        task_wake_all(&cache->changes);
    }
    map_clear(&listing.objects);
    return r;
}

static void on_change(enum kube_change change, cJSON *object, void *context)
{
    struct kube_cache *cache = context;
    set_version(cache, kube_metadata(object, "resourceVersion"));
    cache->event_count++;
    cache->has_failed = false;

    if (change == KUBE_CHANGED) {
        keep(cache, &cache->objects, object);
        announce(cache, object, false);
    } else {
        if (change == KUBE_DELETED) {
            map_remove(&cache->objects, kube_metadata(object, "name"));
            announce(cache, object, true);
        }
        cJSON_Delete(object);
    }
    task_wake_all(&cache->changes);
}

static void note_failure(struct kube_cache *cache, int r, const struct error *err)
{
    if (r == KUBE_EXPIRED) {
        log_info("a watch has expired; listing again", LOG_TEXT("path", cache->query.collection));
        set_version(cache, NULL);
        return;
    }
    /* The client has already said that the API is down. */
    bool is_news = !cache->has_failed || !streq(err->message, cache->failure.message);
    if (is_news && err->kind != &ERROR_UNAVAILABLE)
        log_error("cannot watch Kubernetes", LOG_TEXT("path", cache->query.collection),
                  LOG_ERROR(err));
    cache->has_failed = true;
    cache->failure = *err;
    task_wake_all(&cache->changes);
}

void kube_cache_run(void *argument)
{
    struct kube_cache *cache = argument;
    cache->objects.free_value = free_object;
    task_set_request_id("");

    int64_t delay_ms = 0;
    while (task_sleep(crypto_jitter(delay_ms)) == 0) {
        struct error err;
        uint64_t events_before = cache->event_count;
        deadline_t good_from = deadline_in(SHORTEST_GOOD_WATCH_MS);
        int r = cache->version ? 0 : list(cache, &err);
        r = r ?: kube_watch(&cache->query, cache->version, on_change, cache, &err);
        if (r == 0)
            cache->has_failed = false;
        else if (r != -ECANCELED)
            note_failure(cache, r, &err);

        bool has_worked = cache->event_count > events_before || deadline_passed(good_from);
        delay_ms =
            has_worked ? FIRST_DELAY_MS : MIN(MAX(2 * delay_ms, FIRST_DELAY_MS), LONGEST_DELAY_MS);
    }
}

int kube_cache_wait(struct kube_cache *cache, struct error *err)
{
    while (!cache->has_listed) {
        if (cache->has_failed) {
            *err = cache->failure;
            return err->kind ? KUBE_DOWN : -EIO;
        }
        int r = task_wait(&cache->changes, NO_DEADLINE);
        if (r < 0)
            return error_set(err, r, "wait for a list of %s", cache->query.collection);
    }
    return 0;
}

const cJSON *kube_cache_get(const struct kube_cache *cache, const char *name)
{
    return map_get(&cache->objects, name);
}
