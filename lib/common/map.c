#include "common/map.h"

static struct map_entry **bucket_of(const struct map *map, const char *key)
{
    uint64_t hash = 14695981039346656037U; /* FNV-1a */
    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 1099511628211U;
    return &map->buckets[(hash ^ (hash >> 32)) & (map->bucket_count - 1)];
}

/* The link that points at the key's entry, or NULL. */
static struct map_entry **find(const struct map *map, const char *key)
{
    if (!map->buckets)
        return NULL;
    for (struct map_entry **link = bucket_of(map, key); *link; link = &(*link)->next_in_bucket)
        if (streq((*link)->key, key))
            return link;
    return NULL;
}

static void link_entry(struct map *map, struct map_entry *entry)
{
    struct map_entry **bucket = bucket_of(map, entry->key);
    entry->next_in_bucket = *bucket;
    *bucket = entry;
}

static void grow(struct map *map)
{
    free(map->buckets);
    map->bucket_count = MAX(16, 2 * map->bucket_count);
    map->buckets = xzalloc(map->bucket_count * sizeof(struct map_entry *));
    map_for_each(entry, map)
        link_entry(map, entry);
}

/* Half of the room is free afterwards, so the puts until next time pay for the walk. */
static void make_room(struct map *map)
{
    if (map->is_spent)
        map_for_each(entry, map)
            if (map->is_spent(entry->value))
                map_remove(map, entry->key);
    if (map->entries.count >= map->bucket_count / 2)
        grow(map);
}

void *map_get(const struct map *map, const char *key)
{
    struct map_entry **link = find(map, key);
    return link ? (*link)->value : NULL;
}

void map_put(struct map *map, const char *key, void *value)
{
    size_t key_size = strlen(key) + 1;
    struct map_entry *entry = xzalloc(sizeof *entry + key_size);
    memcpy(entry->key, key, key_size);
    entry->value = value;

    map_remove(map, entry->key);
    if (map->limit && map->entries.count >= map->limit)
        map_remove(map, list_first(&map->entries, struct map_entry, order)->key);
    if (map->entries.count >= map->bucket_count)
        make_room(map);
    link_entry(map, entry);
    list_append(&map->entries, &entry->order);
}

void map_remove(struct map *map, const char *key)
{
    struct map_entry **link = find(map, key);
    if (!link)
        return;
    struct map_entry *entry = *link;
    *link = entry->next_in_bucket;
    list_remove(&entry->order);
    if (map->free_value)
        map->free_value(entry->value);
    free(entry);
}

void map_clear(struct map *map)
{
    map_for_each(entry, map)
        map_remove(map, entry->key);
    free(take_pointer(&map->buckets));
    map->bucket_count = 0;
}
