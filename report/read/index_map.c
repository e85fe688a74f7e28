#include "report/read/index_map.h"

#include <stdlib.h>

#include "kernels/digest.h"
#include "report/read/alloc.h"

struct index_slot {
    uint64_t key;
    uint32_t value;
    bool used;
};

static struct index_slot *slot_for(const struct index_map *map, uint64_t key)
{
    size_t at = position_key(key) >> 1;

    while (map->slots[at % map->capacity].used && map->slots[at % map->capacity].key != key)
        at++;
    return &map->slots[at % map->capacity];
}

static void grow(struct index_map *map)
{
    struct index_map old = *map;

    map->capacity = old.capacity ? 2 * old.capacity : 64;
    map->slots = must_alloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].used)
            *slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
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
    free(map->slots);
    *map = (struct index_map){0};
}
