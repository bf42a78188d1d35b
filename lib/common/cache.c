#include "common/cache.h"

#include <stdalign.h>

/* For the strings of most records. An arena's own block would be eight times as much. */
#define STRING_ROOM 512

struct cache_entry {
    const struct cache *cache;
    struct arena arena;
    deadline_t read_at;
    bool is_doubted;
    alignas(max_align_t) char strings[STRING_ROOM];
    alignas(max_align_t) char record[];
};

static void entry_free(void *value)
{
    struct cache_entry *entry = value;
    arena_clear(&entry->arena);
    free(entry);
}

static bool entry_is_spent(const void *value)
{
    const struct cache_entry *entry = value;
    return entry->cache->is_spent(entry->record, deadline_in(0) - entry->read_at);
}

struct cache_moment cache_now(const struct cache *cache)
{
    return (struct cache_moment){deadline_in(0), cache->doubt_count};
}

void cache_put(struct cache *cache, const char *key, const void *record,
               struct cache_moment read_at)
{
    struct cache_entry *entry = xzalloc(sizeof *entry + cache->record_size);
    entry->cache = cache;
    entry->arena = (struct arena){.next = entry->strings, .left = sizeof entry->strings};
    cache->copy_strings(&entry->arena, memcpy(entry->record, record, cache->record_size));
    entry->read_at = read_at.time;
    entry->is_doubted = read_at.doubt_count != cache->doubt_count;

    cache->entries.limit = cache->limit;
    cache->entries.free_value = entry_free;
    cache->entries.is_spent = cache->is_spent ? entry_is_spent : NULL;
    map_put(&cache->entries, key, entry);
}

bool cache_get(const struct cache *cache, struct arena *arena, const char *key, int64_t max_age_ms,
               void *ret)
{
    const struct cache_entry *entry = map_get(&cache->entries, key);
    if (!entry || (max_age_ms != CACHE_ANY_AGE &&
                   (entry->is_doubted || deadline_passed(entry->read_at + max_age_ms))))
        return false;
    cache->copy_strings(arena, memcpy(ret, entry->record, cache->record_size));
    return true;
}

bool cache_has(const struct cache *cache, const char *key)
{
    return map_get(&cache->entries, key);
}

void cache_doubt(struct cache *cache, const char *key)
{
    cache->doubt_count++;
    if (!key) {
        map_for_each(each, &cache->entries)
            ((struct cache_entry *)each->value)->is_doubted = true;
        return;
    }
    struct cache_entry *entry = map_get(&cache->entries, key);
    if (entry)
        entry->is_doubted = true;
}

void cache_doubt_if(struct cache *cache, bool (*matches)(const void *record, const void *argument),
                    const void *argument)
{
    cache->doubt_count++;
    map_for_each(each, &cache->entries) {
        struct cache_entry *entry = each->value;
        entry->is_doubted |= matches(entry->record, argument);
    }
}

void cache_remove(struct cache *cache, const char *key)
{
    map_remove(&cache->entries, key);
}
