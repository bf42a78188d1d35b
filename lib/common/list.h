/* Intrusive doubly linked lists. A zeroed list is empty and a zeroed node is in no list. */
#pragma once

#include "common/base.h"

struct list_node {
    struct list_node *next;
    struct list_node *previous;
    struct list *owner;
};

struct list {
    struct list_node *first;
    struct list_node *last;
    size_t count;
};

static inline void list_append(struct list *list, struct list_node *node)
{
    assert(!node->owner);
    *node = (struct list_node){.previous = list->last, .owner = list};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
    list->count++;
}

/* Does nothing if the node is in no list. */
static inline void list_remove(struct list_node *node)
{
    struct list *list = node->owner;
    if (!list)
        return;
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    list->count--;
    *node = (struct list_node){0};
}

static inline void *list_item(struct list_node *node, size_t offset)
{
    return node ? (char *)node - offset : NULL;
}

static inline struct list_node *list_pop_node(struct list *list)
{
    struct list_node *node = list->first;
    if (node)
        list_remove(node);
    return node;
}

/* These give NULL for an empty list. */
#define list_first(list, type, member) ((type *)list_item((list)->first, offsetof(type, member)))
#define list_last(list, type, member) ((type *)list_item((list)->last, offsetof(type, member)))
#define list_pop(list, type, member)                                                               \
    ((type *)list_item(list_pop_node(list), offsetof(type, member)))

/* The body may remove or free `item`, but no other item, and must not suspend. */
#define list_for_each(item, list, type, member)                                                    \
    for (type *item = list_first(list, type, member), *next_##item;                                \
         item && (next_##item = list_item(item->member.next, offsetof(type, member)), true);       \
         item = next_##item)
