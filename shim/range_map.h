/* shim/range_map.h: disjoint address ranges, found by any address inside. Not locked.
 * An item is a malloc'd struct that starts with a struct range. A handle is a range of size 1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t base;
    uint64_t size; /* not 0 */
};

struct range_map {
    void *root;
    uint64_t removals; /* while it stays the same, no item has been freed or unlinked */
};

/* Any item that overlaps the range, or NULL. */
void *range_map_find(const struct range_map *map, uint64_t base, uint64_t size);

/* The lowest item that overlaps [begin, end), or NULL. */
void *range_map_first(const struct range_map *map, uint64_t begin, uint64_t end);

/* Unlinks and returns what range_map_find would. */
void *range_map_take(struct range_map *map, uint64_t base, uint64_t size);

/* Frees the items that `item` overlaps, and `item` itself if memory ran out (then false). */
bool range_map_put(struct range_map *map, void *item);

/* Frees every item that `doomed` accepts. */
void range_map_purge(struct range_map *map, bool (*doomed)(const void *item, const void *closure),
                     const void *closure);

static inline struct range handle_range(const void *handle)
{
    return (struct range){(uintptr_t)handle, 1};
}

static inline uint64_t range_end(struct range range)
{
    return range.base + range.size;
}
