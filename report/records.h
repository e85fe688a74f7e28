/* report/records.h: what a report says about an operation, as both the shim and phasediff hold it.
 * docs/format.md describes the files. */
#pragma once

#include <stddef.h>

#include "kernels/digest.h"

#define REPORT_FORMAT "phaseshim-report"
#define VALUES_SUFFIX ".values"
/* A glob for the names that the shim gives reports in a folder. */
#define NAMES_IN_FOLDER "rank-[0-9]*.json"

enum { REPORT_SCHEMA = 1, MAX_RANK = 8, MAX_REGIONS = 48, MAX_REGION_ARGS = 16 };

enum op_kind { OP_KERNEL, OP_UPLOAD, OP_DOWNLOAD, OP_COPY, OP_MEMSET, OP_OTHER, OP_KIND_COUNT };

/* What a region's end is known from. */
enum bounds {
    BOUNDS_ALLOCATION, /* the driver's allocation */
    BOUNDS_WINDOW,     /* a cap: the allocation goes on */
    BOUNDS_BLOCK,      /* the framework's block, which is the tensor rounded up */
    BOUNDS_TENSOR,
    BOUNDS_CALL, /* the length of a copy or memset */
    BOUNDS_COUNT
};

enum access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE, ACCESS_COUNT };

/* What a region's dtype is known from. */
enum dtype_from {
    DTYPE_FROM_NOTHING,
    DTYPE_FROM_ADAPTER,
    DTYPE_FROM_PTX,
    DTYPE_FROM_NAME,
    DTYPE_FROM_TENSOR_MAP,
    DTYPE_FROM_EARLIER_KERNEL, /* a copy takes the type of the last kernel's pointer */
    DTYPE_FROM_COUNT
};

/* Memory that an operation may touch, from one of its pointers on. */
struct region {
    uint64_t address;
    uint64_t size;
    uint64_t owner_offset;
    uint32_t owner;                 /* the tensor or allocation that holds it; 0 if none is known */
    uint32_t shape[MAX_RANK];       /* the owner's, outermost in memory first */
    uint16_t args[MAX_REGION_ARGS]; /* where in the kernel's arguments the pointer stands */
    uint8_t arg_count;
    uint8_t rank;
    uint8_t dtype;
    uint8_t dtype_from;
    uint8_t bounds;
    uint8_t access;
    bool write_only;  /* a kernel never reads it, and may write any part */
    bool dtype_given; /* by phasediff's --dtype */
    bool host_visible;
    bool shared;   /* with another process */
    bool watched;  /* probed at any size, for PHASESHIM_WATCH */
    bool captured; /* allocated during a capture, so in a graph's pool */
};

struct operation {
    enum op_kind kind;
    uint32_t kernel;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
    uint32_t region_count;
    struct region *regions;
    uint64_t host_address; /* the host's end of an upload or download */
    bool incomplete;       /* it touches memory that `regions` leaves out */
};

/* These numbers are stored in values files. */
enum snapshot_form { SNAPSHOT_NONE = 0, SNAPSHOT_VALUES = 1, SNAPSHOT_DIGESTS = 2 };

/* A region's content at one moment: its bytes, or a struct chunk_digest per chunk. */
struct snapshot {
    enum snapshot_form form;
    uint64_t size; /* of the region */
    struct chunking chunking;
    const void *data;
};

/* The words that stand for these in a report, indexed by value. */
extern const char *const op_kind_names[OP_KIND_COUNT];
extern const char *const bounds_names[BOUNDS_COUNT];
extern const char *const access_names[ACCESS_COUNT];
extern const char *const dtype_names[DTYPE_COUNT];
extern const char *const dtype_from_names[DTYPE_FROM_COUNT];

/* The index of `name` in `names`, or -1. */
int name_index(const char *const *names, int count, const char *name);

uint64_t shape_elements(const struct region *region);

/* Whether the region is all of a tensor whose shape is known. */
bool region_is_whole_tensor(const struct region *region);

/* Depends on the length of a row and not on their number, so that padding does not shift it. */
struct chunking region_chunking(const struct region *region);

static inline bool spans_overlap(uint64_t begin_a, uint64_t end_a, uint64_t begin_b, uint64_t end_b)
{
    return begin_a < end_b && begin_b < end_a;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}
