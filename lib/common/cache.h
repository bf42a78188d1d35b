/* Records by key, each with its own copy of its strings, and the time at which it was read. */
#pragma once

#include "common/arena.h"
#include "common/clock.h"
#include "common/map.h"

struct cache {
    size_t limit; /* beyond it, the oldest entry goes */
    size_t record_size;
    /* Points the strings of a record at copies in `arena`. */
    void (*copy_strings)(struct arena *arena, void *record);
    /* If set, records that it holds for are dropped as others come. */
    bool (*is_spent)(const void *record, int64_t age_ms);

    struct map entries;
    uint64_t doubt_count;
};

/* Taken before a record is read, since it may change while the reader is suspended. */
struct cache_moment {
    deadline_t time;
    uint64_t doubt_count;
};

struct cache_moment cache_now(const struct cache *cache);

/* If anything was doubted since `read_at`, the entry starts as doubted. */
void cache_put(struct cache *cache, const char *key, const void *record,
               struct cache_moment read_at);

/* For an outage: the last known record, even if it is doubted. */
#define CACHE_ANY_AGE (-1)
/* False if the entry is absent, doubted or older. Strings are copied to `arena`. */
bool cache_get(const struct cache *cache, struct arena *arena, const char *key, int64_t max_age_ms,
               void *ret);
bool cache_has(const struct cache *cache, const char *key);

/* The record has changed, or may have. NULL stands for every key. */
void cache_doubt(struct cache *cache, const char *key);
/* The same for every record that `matches`. */
void cache_doubt_if(struct cache *cache, bool (*matches)(const void *record, const void *argument),
                    const void *argument);
void cache_remove(struct cache *cache, const char *key);
