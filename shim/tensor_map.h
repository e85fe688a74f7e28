/* shim/tensor_map.h: what the tensor maps that the program has encoded describe. A map is opaque,
 * and is copied about freely, so it is known by its content. The table is of fixed size, and a map
 * that has not been used for long may fall out of it.
 *
 * Every function needs the recorder's lock. */
#pragma once

#include "kernels/dtype.h"
#include "shim/cuda_api.h"
#include "shim/range_map.h"

/* The hardware reads a map only from such a multiple. */
enum { TENSOR_MAP_ALIGNMENT = 64 };

struct mapped_tensor {
    struct range range; /* from its first byte to its last */
    enum dtype dtype;
};

/* From the arguments of any of the encoders. Its size is 0 if they are of an unknown kind. */
struct mapped_tensor tensor_map_describe(CUtensorMapDataType type, unsigned rank,
                                         const void *address, const cuuint64_t *sizes,
                                         const cuuint64_t *strides,
                                         CUtensorMapInterleave interleave);

void tensor_map_remember(const void *map, struct mapped_tensor tensor);
bool tensor_map_find(const void *map, struct mapped_tensor *tensor);

/* False until the program has encoded one. */
bool tensor_maps_in_use(void);
