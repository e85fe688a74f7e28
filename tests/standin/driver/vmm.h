/* tests/standin/driver/vmm.h: reservations, physical memory and the mappings between them. */
#pragma once

#include "backing.h"
#include "object.h"

#include <cuda.h>

/* What a CUmemGenericAllocationHandle names. It lasts while it has handles or mappings. */
struct physical_memory {
    struct object object;
    struct backing *backing;
    CUmemAllocationProp properties;
    unsigned handles;
    unsigned mappings;
};

/* Takes over the reference to `backing`. */
CUmemGenericAllocationHandle physical_memory_create(struct backing *backing,
                                                    const CUmemAllocationProp *properties);
/* NULL if the program holds no such handle. */
struct physical_memory *physical_memory_find(CUmemGenericAllocationHandle handle);
