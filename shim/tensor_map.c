#include "shim/tensor_map.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/records.h"

enum { SETS = 4096, WAYS = 8 };

struct slot {
    uint64_t key; /* 0 if it is empty */
    struct mapped_tensor tensor;
};

/* In each set, the slot that was used last comes first. */
static struct slot (*table)[WAYS];

static const struct {
    enum dtype dtype;
    uint8_t bits;
} element_types[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = {DTYPE_UINT8, 8},
    [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {DTYPE_UINT16, 16},
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {DTYPE_UINT32, 32},
    [CU_TENSOR_MAP_DATA_TYPE_INT32] = {DTYPE_INT32, 32},
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {DTYPE_UINT64, 64},
    [CU_TENSOR_MAP_DATA_TYPE_INT64] = {DTYPE_INT64, 64},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {DTYPE_FLOAT16, 16},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {DTYPE_FLOAT32, 32},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {DTYPE_FLOAT64, 64},
    [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {DTYPE_BFLOAT16, 16},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = {DTYPE_FLOAT32, 32},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = {DTYPE_FLOAT32, 32},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = {DTYPE_FLOAT32, 32},
    [CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B] = {DTYPE_UNKNOWN, 4},
    [CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B] = {DTYPE_UNKNOWN, 4},
    [CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B] = {DTYPE_UNKNOWN, 6},
};

struct mapped_tensor tensor_map_describe(CUtensorMapDataType type, unsigned rank,
                                         const void *address, const cuuint64_t *sizes,
                                         const cuuint64_t *strides,
                                         CUtensorMapInterleave interleave)
{
    struct mapped_tensor tensor = {{(uintptr_t)address, 0}, DTYPE_UNKNOWN};

    if ((size_t)type >= sizeof element_types / sizeof *element_types)
        return tensor;
    /* Sizes go up to 2^32 and strides to 2^40, and need not describe real memory. */
    unsigned __int128 bytes = (sizes[0] * element_types[type].bits + 7) / 8;

    /* An interleaved row holds several channels of each element. */
    if (interleave != CU_TENSOR_MAP_INTERLEAVE_NONE && rank > 1)
        bytes = larger((uint64_t)bytes, strides[0]);
    for (unsigned axis = 1; axis < rank; axis++)
        bytes += (unsigned __int128)(sizes[axis] - 1) * strides[axis - 1];
    tensor.range.size = bytes < ~tensor.range.base ? (uint64_t)bytes : ~tensor.range.base;
    tensor.dtype = element_types[type].dtype;
    return tensor;
}

static uint64_t key_of(const void *map)
{
    uint64_t words[sizeof(CUtensorMap) / sizeof(uint64_t)];

    memcpy(words, map, sizeof words);
    /* CUTLASS and Triton clear this bit in a small tensor's map, to get round a driver's bug. */
    words[1] &= ~(UINT64_C(1) << 21);
    return XXH3_64bits(words, sizeof words) | UINT64_C(1) << 63;
}

/* The key's slot, or else its set's last. */
static unsigned find_way(uint64_t key)
{
    unsigned way = 0;

    while (way < WAYS - 1 && table[key % SETS][way].key != key)
        way++;
    return way;
}

static void put_first(struct slot slot, unsigned in_place_of)
{
    struct slot *set = table[slot.key % SETS];

    memmove(set + 1, set, in_place_of * sizeof *set);
    set[0] = slot;
}

void tensor_map_remember(const void *map, struct mapped_tensor tensor)
{
    uint64_t key = key_of(map);

    if (!table)
        table = calloc(SETS, sizeof *table);
    if (table && tensor.range.size)
        put_first((struct slot){key, tensor}, find_way(key));
}

bool tensor_map_find(const void *map, struct mapped_tensor *tensor)
{
    if (!table)
        return false;
    uint64_t key = key_of(map);
    unsigned way = find_way(key);
    struct slot slot = table[key % SETS][way];

    if (slot.key != key)
        return false;
    put_first(slot, way);
    *tensor = slot.tensor;
    return true;
}

bool tensor_maps_in_use(void)
{
    return table != NULL;
}
