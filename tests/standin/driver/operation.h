/* tests/standin/driver/operation.h: one piece of work, checked and ready to run.
 *
 * Ownership: queues, graph nodes and executable graphs share operations by reference count, so an
 * operation never changes once it is shared. Needs the API lock. */
#pragma once

#include "attributes.h"
#include "counters.h"
#include "ptx.h"

#include <cuda.h>

struct kernel_call {
    CUDA_KERNEL_NODE_PARAMS_v2 params; /* its argument lists point into this operation */
    uint64_t function_id;
    uint64_t stream_id; /* 0 for a node */
    struct kernel_attributes attributes;
    char *arguments; /* packed */
    size_t argument_bytes;
    void *extra[5];
};

enum place { PLACE_PAGEABLE, PLACE_PINNED, PLACE_MANAGED, PLACE_DEVICE };

/* One end of a copy, or the target of a memset. */
struct operand {
    uint64_t address;
    size_t pitch;
    size_t slice_pitch;
    enum place place;
    bool is_array;
    CUcontext owner;
    CUdevice device;
};

struct copy {
    CUDA_MEMCPY3D params;
    struct operand source;
    struct operand target;
    char *staging; /* an owned copy of a pageable source */
};

struct fill {
    CUDA_MEMSET_NODE_PARAMS params;
    struct operand target;
};

struct event_use {
    CUevent event;
    uint64_t event_id;
};

/* A pool allocation. The id tells it from a later one at the same address. */
struct pool_use {
    uint64_t base;
    uint64_t size;
    uint64_t region_id;
    CUdevice device;
};

struct conditional {
    struct condition *condition; /* an owned reference */
    CUgraphConditionalNodeType type;
};

struct operation {
    unsigned references;
    CUgraphNodeType type;
    CUcontext context; /* NULL if it needs none */
    union {
        struct kernel_call kernel;
        struct copy copy;
        struct fill fill;
        CUDA_HOST_NODE_PARAMS host;
        struct event_use event;
        struct pool_use pool;
        CUDA_BATCH_MEM_OP_NODE_PARAMS batch; /* owns its array */
        struct conditional conditional;
    };
};

/* Returns one reference. */
struct operation *operation_create(CUgraphNodeType type, CUcontext context);
struct operation *operation_retain(struct operation *operation);
void operation_release(struct operation *operation);

/* Returns the fault, if any. Drops the API lock while the work runs. CUDA_ERROR_NOT_READY asks
 * for a later call with the same `*progress`, which starts at 0. */
CUresult operation_run(const struct operation *operation, unsigned *progress);
