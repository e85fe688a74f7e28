#include "report/read/index_map.h"

#include "kernels/digest.h"
#include "report/read/store.h"

struct index_slot {
    uint64_t key;
    uint32_t value;
    bool used;
};

/* Keys that count up, as tensors' numbers do, lie together, so that a map in scratch memory is gone
 * through page by page. A probe steps over such a run, and its odd stride reaches every slot. */
static struct index_slot *slot_for(const struct index_map *map, uint64_t key)
{
    enum { RUN = 256 };
    size_t mask = map->capacity - 1;
    size_t at = ((position_key(key / RUN) >> 1) + key % RUN) & mask;

    while (map->slots[at].used && map->slots[at].key != key)
        at = (at + RUN + 1) & mask;
    return &map->slots[at];
}

static void grow(struct index_map *map)
{
    struct index_map old = *map;

    map->capacity = old.capacity ? 2 * old.capacity : 64;
    map->slots = store_alloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].used)
            *slot_for(map, old.slots[i].key) = old.slots[i];
    store_free(old.slots);
}

uint32_t *index_map_at(struct index_map *map, uint64_t key)
{
    if (2 * map->used >= map->capacity)
        grow(map);
    struct index_slot *slot = slot_for(map, key);

    map->used += !slot->used;
    slot->key = key;
    slot->used = true;
    return &slot->value;
}

uint32_t index_map_get(const struct index_map *map, uint64_t key)
{
    return map->capacity ? slot_for(map, key)->value : 0;
}

void index_map_free(struct index_map *map)
{
    store_free(map->slots);
    *map = (struct index_map){0};
}
