/* tests/standin/driver/region.h: every address range that the driver knows, host or device.
 *
 * Locking: the table has its own lock, because running work looks addresses up, and loads module
 * variables, without the API lock. Destroying a region, or keeping a pointer to one, needs the
 * API lock. */
#pragma once

#include "backing.h"
#include "ptx.h"

#include <cuda.h>
#include <stdatomic.h>

enum region_kind {
    REGION_DEVICE,
    REGION_VARIABLE, /* of a module */
    REGION_POOL,
    REGION_MAPPING, /* made by cuMemMap */
    REGION_MANAGED,
    REGION_PINNED,
    REGION_REGISTERED, /* the host's address, which kernels cannot use */
    REGION_ALIAS,      /* the device's address for registered memory */
};

struct region {
    enum region_kind kind;
    uint64_t base;
    uint64_t size;
    char *host;
    struct backing *backing; /* an owned reference; NULL for registered memory */
    CUcontext context;       /* NULL if it outlives contexts */
    const void *image;       /* whose variable it is */
    uint64_t id;
    unsigned flags;
    atomic_bool accessible; /* as the device sees it now */
    struct region *twin;    /* joins a registered range and its alias */
    CUmemoryPool pool;      /* pool: NULL for graph memory */
    uint64_t pool_id;
    bool outstanding; /* pool: the last call on it was an allocation, not a free */
    bool graph_owned; /* pool: an allocation node keeps the address */
};

/* Enters `prototype` with fresh memory at a new address. NULL if there is no room. */
struct region *region_allocate(struct region prototype);
/* Enters a copy of `prototype`. */
struct region *region_insert(const struct region *prototype);
void region_destroy(struct region *region);
void regions_destroy_owned_by(const void *context_or_image);

/* NULL if no region holds the address. */
struct region *region_find(uint64_t address);
bool regions_overlap(uint64_t base, uint64_t size);
/* Whether a call may name this range: it lies in one allocation, or in adjacent open mappings. */
bool regions_cover(uint64_t base, uint64_t size);
bool region_is_host_memory(const struct region *region);

/* What running work finds at an address. A kernel reaches less than a copy does. */
bool region_span_for_copy(uint64_t address, struct ptx_span *out);
bool region_span_for_kernel(CUcontext context, uint64_t address, struct ptx_span *out);
