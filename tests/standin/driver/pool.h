/* tests/standin/driver/pool.h: stream-ordered memory. It has an address from the call that
 * allocates it, but the device reaches it only between the allocation and the free in stream order.
 *
 * Ownership: an allocation node keeps its address, allocated or not, as long as it exists. */
#pragma once

#include "operation.h"

/* The operations of allocation and free nodes. */
CUresult pool_allocation_node(size_t size, struct operation **out);
CUresult pool_free_node(CUdeviceptr base, struct operation **out);

/* Whether the memory was allocated by queued work, with no free queued after it. */
bool pool_is_outstanding(const struct pool_use *use);
void pool_note_queued(const struct operation *operation);
void pool_run(const struct operation *operation);

CUresult pool_free_now(CUdeviceptr base);
/* For an allocation operation that is being destroyed. */
void pool_disown(const struct pool_use *use);
