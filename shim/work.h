/* shim/work.h: a kernel launch, copy or memset, whether it is issued directly or is a graph node,
 * and the memory that it may touch. */
#pragma once

#include <stdatomic.h>

#include "report/writer.h"
#include "shim/kernel_table.h"
#include "shim/memory.h"
#include "shim/names/names.h"

/* How the rows of a pitched copy's end lie, from its first byte. */
struct rows {
    uint64_t bytes;
    uint64_t pitch;
    uint64_t per_slice;
    uint64_t slice_pitch;
};

/* A copy or memset as the application asks for it. A length runs from first byte to last. */
struct transfer {
    enum op_kind kind;
    struct range target;
    struct range source;
    bool has_gaps;            /* it is pitched, and skips bytes within those lengths */
    bool from_array;          /* then `source` is empty */
    bool source_is_reachable; /* though it is not in the table; see transfer_ask_reach */
    struct rows source_rows;
};

/* Counted, and not changed once its regions are resolved. */
struct work {
    atomic_uint references;
    struct operation op;
    const struct kernel *kernel;
    CUfunction function;
    struct names names;
    struct transfer transfer;
    uint32_t need; /* a node's code or host buffer; see shim/needs.h */
    uint32_t args_size;
    unsigned char args[];
};

/* Each copies all that it needs, and gives NULL when out of memory. Call without the lock. */
struct work *work_from_launch(const CUDA_KERNEL_NODE_PARAMS *launch);
struct work *work_from_transfer(const struct transfer *transfer);

/* Finds the regions, in memory as it is now. Needs the recorder's lock. */
void work_resolve(struct work *work, struct place place);

/* Adds what it is to the writer's record. */
void work_describe(const struct work *work, struct report_writer *writer);

/* Takes out of a snapshot in a finished frame what the program did not see: the bytes between a
 * pitched download's rows become zeros. False if it cannot be done, and the snapshot is of no use.
 */
bool work_trim_observation(const struct work *work, struct observation *observation);

/* What it takes on the heap. */
static inline size_t work_bytes(const struct work *work)
{
    return sizeof *work + work->args_size + work->op.region_count * sizeof(struct region);
}

bool work_same_request(const struct work *a, const struct work *b);
bool work_ends_step(const struct work *work);

struct work *work_hold(struct work *work);
void work_release(struct work *work);
