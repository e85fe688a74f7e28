/* shim/memory.h: what memory exists, and so what a probe may read. One bad read by a probe kills
 * the application, so memory that is not in this table is never probed.
 *
 * Every function needs the recorder's lock. */
#pragma once

#include "report/records.h"
#include "shim/cuda_api.h"
#include "shim/range_map.h"

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_POOL,
    MEMORY_MAPPED, /* a piece of a virtual range, readable from any context on its device */
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_KIND_COUNT
};

extern const char *const memory_kind_names[MEMORY_KIND_COUNT];

/* Where a kernel runs, and where memory belongs. */
struct place {
    CUcontext context;
    CUdevice device;
};

void memory_add(struct range range, enum memory_kind kind, struct place place);

/* The allocation that starts at `address`, with size 0 if none does. */
struct range memory_allocation_at(uint64_t address);
bool memory_kind_at(uint64_t address, enum memory_kind *kind);

/* A release is hidden from probes before the driver is asked, and settled by its answer. */
void memory_begin_release(struct range range);
void memory_end_release(struct range range, bool released);
void memory_forget_context(CUcontext context);

/* Rises whenever memory stops being readable. */
uint64_t memory_epoch(void);
bool memory_readable(struct place place, uint64_t address, uint64_t size);

/* Blocks that a framework's allocator carves from the driver's allocations. */
bool memory_add_block(struct range range, bool captured);
void memory_remove_block(uint64_t address);
void memory_describe_block(uint64_t address, uint64_t size, enum dtype dtype, const uint32_t *shape,
                           unsigned rank);

/* The region behind a word of a kernel's arguments; false if it is no live pointer. `declared` is
 * the type that the kernel's signature gives the pointer, if any. */
bool memory_resolve_pointer(struct place place, uint64_t address, enum dtype declared,
                            struct region *region);

/* The region of a copy or memset. Memory that is not in the table gives one with no owner. */
void memory_resolve_extent(uint64_t address, uint64_t size, struct region *region);
