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
    MEMORY_MAPPED, /* a piece of a virtual range */
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
    MEMORY_GLOBAL, /* a variable of a module or library */
    MEMORY_KIND_COUNT
};

extern const char *const memory_kind_names[MEMORY_KIND_COUNT];

/* Where a kernel runs, and where memory belongs. */
struct place {
    CUcontext context;
    CUdevice device;
};

enum memory_readers {
    READ_BY_OWNER,
    READ_BY_PEERS,   /* and by the contexts that have peer access to the owner */
    READ_BY_DEVICES, /* by any context on one of its `devices` */
};

#define ALL_DEVICES UINT64_MAX

static inline uint64_t device_bit(CUdevice device)
{
    return device >= 0 && device < 64 ? UINT64_C(1) << device : 0;
}

struct memory {
    struct range range; /* as kernels see it */
    enum memory_kind kind;
    CUcontext owner; /* which takes it along when it ends; NULL if none does */
    enum memory_readers readers;
    uint64_t devices;
    uint64_t host_address; /* of host memory that has another address on the device, else 0 */
    const void *source;    /* the pool, module or library that it comes from */
    bool source_unknown;   /* it is some library's, and is hidden when any is unloaded */
    bool imported;         /* from another process */
    bool shared;           /* imported or exported */
    uint64_t share;        /* its name in every process that has it; 0 if none is known */
    bool read_by_others;   /* a context that is not its owner may have probed it */
};

/* Memory as it usually is for its kind. */
struct memory memory_of_kind(struct range range, enum memory_kind kind, struct place place);

void memory_insert(const struct memory *memory);
void memory_add(struct range range, enum memory_kind kind, struct place place);

/* The allocation that starts at `address` for the device or the host, with size 0 if none does. */
struct range memory_allocation_at(uint64_t address);
bool memory_find(uint64_t address, struct memory *found);

struct memory_filter {
    bool (*accepts)(const struct memory *memory, const void *key);
    const void *key;
};

/* The lowest allocation that ends after `address` and passes the filter. */
bool memory_find_next(uint64_t address, struct memory_filter filter, struct memory *found);

/* A release is hidden from probes before the driver is asked, and settled by its answer. */
void memory_begin_release(struct range range);
void memory_end_release(struct range range, bool released);
void memory_forget_context(CUcontext context);

/* So is the end of some devices' access. */
void memory_begin_revoke(struct range range, uint64_t devices);
void memory_end_revoke(struct range range, uint64_t devices, bool revoked);
void memory_grant(struct range range, uint64_t devices);

void memory_mark_exported(struct range range, uint64_t share);

/* Counts one more open (1) or one fewer (-1) of imported memory, beyond the first. False if there
 * is none such at `address`, or if its last open is the one to be closed. */
bool memory_count_open(uint64_t address, int change);

/* After a change in shim/reach.h that keeps some context from memory that it could read. */
void memory_note_lost_reach(void);

/* Rises whenever memory stops being readable. */
uint64_t memory_epoch(void);
bool memory_readable(struct place place, uint64_t address, uint64_t size);

/* Blocks that a framework's allocator carves from the driver's allocations. */
bool memory_add_block(struct range range, bool captured);
void memory_remove_block(uint64_t address);
void memory_mark_graph_pool(uint64_t address);
void memory_describe_block(uint64_t address, uint64_t size, enum dtype dtype, const uint32_t *shape,
                           unsigned rank);

/* The region behind a word of a kernel's arguments; false if it is no live pointer. `declared` is
 * the type that the kernel gives the pointer, if any. Where that wins, `dtype_from` is left unset.
 */
bool memory_resolve_pointer(struct place place, uint64_t address, enum dtype declared,
                            struct region *region);

/* The same for a pointer whose extent is known, as a tensor map's is. */
bool memory_resolve_tensor(struct place place, struct range extent, enum dtype declared,
                           struct region *region);

/* All of the tensor or allocation that PHASESHIM_WATCH names; false while there is none to read. */
bool memory_resolve_watched(struct place place, struct region *region);

/* The region of a copy or memset. Memory that is not in the table gives one with no owner. */
void memory_resolve_extent(uint64_t address, uint64_t size, struct region *region);

/* Each marks what a graph's node points into, so that its release goes on record. A block of a
 * graph's pool is never marked: it stays the graph's when it is free. */
void memory_need_allocation(uint64_t address);
bool memory_could_need_block(uint64_t address);
void memory_need_block(uint64_t address);

/* The same for the host's end of a copy; false if that is pageable. */
bool memory_need_host(uint64_t address);

/* What graphs need of a range that is about to be released. */
struct needed_memory {
    enum memory_kind kind;
    bool is_variable;
    bool by_pointer;
    struct range host;     /* as the host sees it, if a copy's end is there; else empty */
    uint32_t newest_owner; /* a region with a later one is in memory that has come since */
};

struct needed_memory memory_needed(struct range range);

/* The owner of the marked block at `address`, or 0. */
uint32_t memory_needed_block(uint64_t address, struct range *range);
