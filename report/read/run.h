/* report/read/run.h: one report in memory, as the operations that ran, in the order they were
 * issued. A graph launch stands as its nodes. */
#pragma once

#include "report/read/values.h"
#include "report/snapshot.h"
#include "report/writer.h"

#define NO_OP UINT32_MAX

/* An operation as it is described. All launches of a graph node share one. */
struct site {
    struct operation op; /* owners are renumbered from 0, and `kernel` indexes kernel_names */
    uint32_t graph;      /* an index into `graphs`, plus 1; 0 for a direct operation */
    uint32_t node;
    uint32_t steps_in;
    uint64_t writes; /* a bit for each region that it changed, in any launch */
    uint64_t steady; /* a bit for each region that does not look like stack junk */
};

/* What was seen of one region in one execution. */
struct sighting {
    uint64_t before; /* blobs */
    uint64_t after;  /* 0 where it did not change */
    uint64_t hash;
    struct span written;
    uint32_t writer; /* the last earlier operation that wrote here, or NO_OP */
};

struct op {
    struct site *site;
    struct sighting *seen; /* one per region */
    uint64_t step;
    uint64_t fingerprint; /* of its outputs */
    uint32_t replay;      /* graph launches up to and including it */
    uint32_t partner;     /* in the other run, or NO_OP */
    uint32_t next_launch; /* of the same node, or NO_OP */
    bool probed;
    bool beside_capture;
    bool warm_up; /* direct, and followed by a capture with no graph launch in between */
};

struct graph {
    struct site **sites; /* one per node; NULL for a node that is no operation */
    uint32_t node_count;
    uint32_t announced_nodes;
    uint32_t instantiated_at; /* the number of operations before that */
    bool concurrent;
    bool has_unseen_nodes;
    char *obstacle; /* why it was not probed, or NULL */
};

/* Rows that come in groups, each of which the replay run pads: a batch of sequences, flattened. */
struct grouping {
    uint32_t rows; /* 0 where there are no groups */
    uint32_t padded_rows;
};

struct run {
    const char *path;
    uint64_t id;
    enum report_state state;
    bool cut; /* the file ends before its document does */
    bool adapter;
    struct values *values;
    char *values_problem; /* why `values` is NULL */
    char *gap;            /* the first thing that the shim says it missed, or NULL */
    uint64_t dropped_launches;
    uint64_t first_dropped_step;
    uint64_t first_unfinished_step; /* 0 if all finished */
    uint32_t replays;

    struct op *ops;
    uint32_t op_count;
    struct site **sites;
    uint32_t site_count;
    struct graph *graphs;
    uint32_t graph_count;
    char **kernel_names;
    uint32_t kernel_count;
    struct span *allocations;
    uint32_t allocation_count;
    uint32_t owner_count;
    uint32_t *owner_writers;          /* how many sites write each owner */
    struct grouping *owner_groupings; /* for the judge to find */
};

/* On failure gives a sentence, for the caller to free, that names the file and what to do.
 * Either way the run is then given to run_free. */
char *run_read(const char *path, struct run *run);
void run_free(struct run *run);

/* The kernel's demangled name, or the kind of copy. */
const char *op_name(const struct run *run, const struct op *op);

bool run_holds_address(const struct run *run, uint64_t address);

/* The region's content before or after the operation, to be given to snapshot_free. */
struct snapshot load_before(const struct run *run, const struct op *op, uint32_t region);
struct snapshot load_after(const struct run *run, const struct op *op, uint32_t region);

static inline enum op_kind op_kind(const struct op *op)
{
    return op->site->op.kind;
}

static inline uint32_t region_count(const struct op *op)
{
    return op->site->op.region_count;
}

static inline const struct region *op_region(const struct op *op, uint32_t region)
{
    return &op->site->op.regions[region];
}

static inline bool in_graph(const struct op *op)
{
    return op->site->graph != 0;
}

static inline bool has_bit(uint64_t bits, uint32_t index)
{
    return bits >> index & 1;
}

static inline bool changed(const struct sighting *seen)
{
    return seen->written.begin < seen->written.end;
}
