/* shim/work.h: a kernel launch, copy or memset, whether it is issued directly or is a graph node,
 * and the memory that it may touch. */
#pragma once

#include <stdatomic.h>

#include "shim/kernel_table.h"
#include "shim/memory.h"

/* A copy or memset as the application asks for it. A length runs from first byte to last. */
struct transfer {
    enum op_kind kind;
    struct range target;
    struct range source;
    bool has_gaps; /* it is pitched, and skips bytes within those lengths */
};

/* Counted, and not changed once its regions are resolved. */
struct work {
    atomic_uint references;
    struct operation op;
    const struct kernel *kernel;
    CUfunction function;
    struct transfer transfer;
    uint32_t args_size;
    unsigned char args[];
};

/* Each copies all that it needs, and gives NULL when out of memory. Call without the lock. */
struct work *work_from_launch(const CUDA_KERNEL_NODE_PARAMS *launch);
struct work *work_from_transfer(const struct transfer *transfer);

/* Finds the regions, in memory as it is now. Needs the recorder's lock. */
void work_resolve(struct work *work, struct place place);

bool work_same_request(const struct work *a, const struct work *b);
bool work_ends_step(const struct work *work);

struct work *work_hold(struct work *work);
void work_release(struct work *work);
