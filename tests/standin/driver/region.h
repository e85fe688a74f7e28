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
    REGION_MAPPING,  /* made by cuMemMap */
    REGION_IMPORTED, /* by cuIpcOpenMemHandle */
    REGION_ARRAY,    /* only copies reach it, and the program never learns its address */
    REGION_MANAGED,
    REGION_PINNED,
    REGION_REGISTERED,
    REGION_ALIAS, /* the device's address for registered or write-combined memory */
};

/* Who may touch managed memory where access is not concurrent; any other value is a stream's id. */
#define ATTACHED_GLOBALLY 0
#define ATTACHED_TO_HOST UINT64_MAX

/* The work that touches memory. `stream_id` is 0 in a graph. */
struct accessor {
    CUcontext context;
    uint64_t stream_id;
};

struct region {
    enum region_kind kind;
    uint64_t base;
    uint64_t size;
    char *host;
    struct backing *backing; /* an owned reference; NULL for registered memory */
    CUcontext context;       /* NULL if it outlives contexts */
    CUdevice device;
    const void *image; /* whose variable it is */
    uint64_t id;
    unsigned flags;
    atomic_bool accessible;           /* as the device sees it now */
    atomic_uint devices;              /* pool, mapping: a bit for each device with access */
    _Atomic uint64_t attachment;      /* managed */
    struct physical_memory *physical; /* mapping */
    uint64_t export_id;               /* imported */
    unsigned opens;                   /* imported */
    struct region *twin;              /* joins a host range and its alias */
    CUmemoryPool pool;                /* pool: NULL for graph memory */
    uint64_t pool_id;
    bool outstanding; /* pool: the last call on it was an allocation, not a free */
    bool graph_owned; /* pool: an allocation node keeps the address */
};

/* Enters `prototype` at a new address, with fresh memory unless it hands over a backing. NULL if
 * there is no room. */
struct region *region_allocate(struct region prototype);
/* Enters a copy of `prototype`. */
struct region *region_insert(const struct region *prototype);
void region_destroy(struct region *region);
void regions_destroy_owned_by(const void *context_or_image);

/* Returns the first region for which `visit` is true, or NULL. It may not call this module. */
struct region *regions_visit(bool (*visit)(struct region *region, const void *data),
                             const void *data);
/* NULL if no region holds the address. */
struct region *region_find(uint64_t address);
bool regions_overlap(uint64_t base, uint64_t size);
/* Whether a call may name this range: it lies in one allocation, or in adjacent open mappings. */
bool regions_cover(uint64_t base, uint64_t size);
bool region_is_host_memory(const struct region *region);
/* Whether kernels need its alias. */
bool region_is_host_only(const struct region *region);
bool region_is_open_to(const struct region *region, CUcontext context);

/* What running work finds at an address. A kernel reaches less than a copy does. */
bool region_span_for_copy(uint64_t address, struct ptx_span *out);
bool region_span_for_kernel(struct accessor accessor, uint64_t address, struct ptx_span *out);
