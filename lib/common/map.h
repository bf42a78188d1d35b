/* A hash map from strings to pointers that remembers the order of insertion.
 * Zeroed, it is empty. */
#pragma once

#include "common/list.h"

struct map_entry {
    struct list_node order;
    struct map_entry *next_in_bucket;
    void *value;
    char key[];
};

struct map {
    size_t limit;               /* if set, a put beyond it evicts the oldest entry: a cache */
    void (*free_value)(void *); /* if set, the map owns its values */
    bool (*is_spent)(const void *value); /* if set, a put drops such entries rather than grow */
    struct list entries;
    struct map_entry **buckets;
    size_t bucket_count;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, const char *key);
/* Copies the key. Replaces an entry with the same key, and makes it the newest. */
void map_put(struct map *map, const char *key, void *value);
void map_remove(struct map *map, const char *key);
void map_clear(struct map *map);

/* Oldest first. The body may remove `entry`, but no other, and must not suspend. */
#define map_for_each(entry, map) list_for_each(entry, &(map)->entries, struct map_entry, order)
