#include "shim/range_map.h"

#include <search.h>
#include <stdlib.h>

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;

    if (a->base < b->base)
        return b->base - a->base < a->size ? 0 : -1;
    return a->base - b->base < b->size ? 0 : 1;
}

void *range_map_find(const struct range_map *map, uint64_t base, uint64_t size)
{
    void **node = tfind(&(struct range){base, size}, &map->root, compare_ranges);

    return node ? *node : NULL;
}

void *range_map_first(const struct range_map *map, uint64_t begin, uint64_t end)
{
    struct range *lowest = NULL;

    for (struct range *item; begin < end && (item = range_map_find(map, begin, end - begin));) {
        lowest = item;
        end = item->base;
    }
    return lowest;
}

void *range_map_take(struct range_map *map, uint64_t base, uint64_t size)
{
    void *item = range_map_find(map, base, size);

    if (item)
        tdelete(item, &map->root, compare_ranges);
    map->removals += item != NULL;
    return item;
}

bool range_map_put(struct range_map *map, void *item)
{
    const struct range *range = item;

    for (void *old; (old = range_map_take(map, range->base, range->size));)
        free(old);
    if (tsearch(item, &map->root, compare_ranges))
        return true;
    free(item);
    return false;
}

/* Any item splits what is left in two, so this needs no list of victims and cannot fail. */
static void purge_between(struct range_map *map, uint64_t begin, uint64_t end,
                          bool (*doomed)(const void *, const void *), const void *closure)
{
    for (struct range *item; begin < end && (item = range_map_find(map, begin, end - begin));) {
        struct range found = *item;

        if (doomed(item, closure))
            free(range_map_take(map, found.base, 1));
        purge_between(map, begin, found.base, doomed, closure);
        begin = range_end(found);
    }
}

void range_map_purge(struct range_map *map, bool (*doomed)(const void *item, const void *closure),
                     const void *closure)
{
    purge_between(map, 0, UINT64_MAX, doomed, closure);
}
