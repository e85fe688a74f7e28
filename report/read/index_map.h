/* report/read/index_map.h: a map from 64-bit keys to numbers, in which every key starts at 0. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct index_map {
    struct index_slot *slots;
    size_t capacity;
    size_t used;
};

/* The pointer lasts until the next call of this function. */
uint32_t *index_map_at(struct index_map *map, uint64_t key);
uint32_t index_map_get(const struct index_map *map, uint64_t key);
void index_map_free(struct index_map *map);
