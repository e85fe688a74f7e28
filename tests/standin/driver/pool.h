/* tests/standin/driver/pool.h: stream-ordered memory. It has an address from the call that
 * allocates it, but the device reaches it only between the allocation and the free in stream order.
 *
 * Ownership: an allocation node keeps its address, allocated or not, as long as it exists. */
#pragma once

#include "object.h"
#include "operation.h"

/* A pool caches nothing, so it reserves just what is in use. */
struct CUmemPoolHandle_st {
    struct object object;
    CUdevice device;
    unsigned devices; /* a bit for each device with access */
    uint64_t used_bytes;
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
};

CUmemoryPool pool_current(CUdevice device);
CUresult pool_check_properties(const CUmemPoolProps *properties);
void pool_set_usage(CUmemoryPool pool, uint64_t used_bytes);

/* The operations of allocation and free nodes. */
CUresult pool_allocation_node(const CUDA_MEM_ALLOC_NODE_PARAMS_v2 *params, struct operation **out);
CUresult pool_free_node(CUdeviceptr base, struct operation **out);

/* Whether the memory was allocated by queued work, with no free queued after it. */
bool pool_is_outstanding(const struct pool_use *use);
void pool_note_queued(const struct operation *operation);
void pool_run(const struct operation *operation);

CUresult pool_free_now(CUdeviceptr base);
/* For an allocation operation that is being destroyed. */
void pool_disown(const struct pool_use *use);
