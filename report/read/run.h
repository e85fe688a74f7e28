/* report/read/run.h: one report in memory, as the operations that ran, in the order they were
 * issued. A graph launch stands as its nodes. */
#pragma once

#include "report/read/labels.h"
#include "report/read/phases.h"
#include "report/read/process.h"
#include "report/read/releases.h"
#include "report/read/scope.h"
#include "report/read/store.h"
#include "report/read/tracing.h"
#include "report/read/values.h"
#include "report/snapshot.h"
#include "report/writer.h"

#define NO_OP UINT32_MAX

/* Operations [begin, end) of one run. */
struct stretch {
    uint32_t begin;
    uint32_t end;
};

/* An operation as it is described. All launches of a graph node share one. */
struct site {
    struct operation op; /* owners are renumbered from 0, and `kernel` indexes kernel_names */
    uint32_t graph;      /* an index into `graphs`, plus 1; 0 for a direct operation */
    uint32_t node;
    uint32_t steps_in;
    uint64_t node_id; /* CUPTI's, or 0 */
    uint64_t first_node_id;
    struct label label;
    uint64_t args;   /* the blob of a kernel's arguments */
    uint64_t writes; /* a bit for each region that it changed, in any launch */
    uint64_t steady; /* a bit for each region that does not look like stack junk */
    /* Bits for the regions that the kernel's code is known to load from, to store to, and to
     * access by atomic or volatile instructions. Without its PTX they are 0. */
    uint64_t code_reads;
    uint64_t code_writes;
    uint64_t code_synchronises;
    uint32_t need;    /* a node's code or host buffer, as releases name it; or 0 */
    bool conditional; /* a node that may run any number of times */
};

/* What was seen of one region in one execution. */
struct sighting {
    uint64_t before; /* blobs */
    uint64_t after;  /* 0 where it did not change */
    uint64_t hash;
    struct span written;
    uint64_t foreign_from; /* where a neighbour begins that other work wrote meanwhile, or 0 */
    uint32_t writer;       /* the last earlier operation that wrote here, or NO_OP */
    bool contested;        /* the change may be that of other work, which ran at the same time */
    bool rests;            /* no probe looked, and `before` is at most what was last seen */
};

struct op {
    struct site *site;
    struct sighting *seen; /* one per region */
    uint64_t step;
    uint64_t fingerprint; /* of its outputs */
    uint32_t replay;      /* graph launches up to and including it */
    uint32_t launch;      /* an index into `launches` */
    uint32_t partner;     /* in the other run, or NO_OP */
    uint32_t next_launch; /* of the same node, or NO_OP */
    bool probed;
    bool around; /* its graph was probed only before and after the whole launch */
    bool beside_capture;
    bool bystander; /* beside a capture that another thread began */
    bool warm_up;   /* direct, and followed by a capture with no graph launch in between */
};

/* What the program issued in one call: a direct operation, or a graph. */
struct launch {
    uint32_t correlation; /* CUPTI's, or 0 */
    bool late;            /* it bypassed the hooks, and was probed only afterwards */
    struct stretch ops;
    uint32_t graph;         /* as a site's */
    uint32_t replay;        /* graph launches up to and including it */
    uint32_t next_of_graph; /* or NO_OP */
    uint32_t context;
    uint32_t thread;
    uint64_t stream;
    uint64_t step;
    struct label label;
    bool dropped; /* its probes were due and not queued */
    bool unfinished;
    struct span clock; /* empty if it has none */
    bool overlapped;   /* another launch was on the device at the same time */
};

/* Offsets in a kernel's arguments, in order. */
struct offsets {
    uint64_t *items;
    uint32_t count;
};

/* Where a kernel's parameters lie in its arguments, and the pointers that its code uses. */
struct layout {
    struct span *parameters;
    uint32_t count;
    struct offsets reads;
    struct offsets writes;
    struct offsets synchronises;
};

struct event_node {
    uint32_t need;
    bool waits; /* else it records */
};

struct edge {
    uint32_t from;
    uint32_t to;
};

struct graph {
    uint32_t id;         /* as the program instantiated it, so the same through updates */
    struct site **sites; /* one per node; NULL for a node that is no operation */
    uint32_t node_count;
    uint32_t announced_nodes;
    uint32_t instantiated_at; /* the number of operations before that */
    struct stretch capture;   /* the operations beside the last capture before that */
    struct stretch captures;  /* and beside those just before, if none was instantiated between */
    uint32_t first_launch;    /* indices into `launches`, if it has nodes */
    uint32_t last_launch;
    uint32_t launch_count;
    uint32_t ancestor;  /* as a site's `graph`: the first that it took the place of, or itself */
    struct edge *edges; /* by `to`; kept only if it is concurrent */
    uint32_t edge_count;
    uint64_t shape;     /* stands for its kernels, in order */
    uint64_t *pointers; /* those that its nodes trust, sorted */
    uint32_t pointer_count;
    struct event_node *events;
    uint32_t event_count;
    uint32_t first_host_node; /* plus 1; 0 if it has none */
    uint32_t
        last_signal; /* the same, of the nodes that the host can wait for: those and downloads */
    bool concurrent;
    bool synchronises; /* it has nodes that can wait for other work, or release it */
    bool polls;        /* some of those go by a semaphore or a value in memory */
    bool replaces;     /* an earlier graph of the same kernels, which is not launched again */
    bool has_conditions;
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
    bool cut;     /* the file ends before its document does */
    bool foreign; /* the file is no report at all */
    bool adapter;
    struct process process;
    struct gpu gpu; /* the one that most of its launches went to */
    struct values *values;
    struct tracing tracing;
    char *values_path;
    char *values_problem; /* why `values` is NULL */
    char *gap;            /* the first thing that the shim says it missed, or NULL */
    uint64_t dropped_launches;
    uint64_t first_dropped_step;
    uint64_t first_unfinished_step; /* 0 if all finished */
    uint32_t first_running;         /* an operation that began and did not end, */
    uint32_t running_count;         /* if there are any */
    uint32_t replays;
    uint64_t report_bytes;
    struct run_scope scope;
    struct labels labels;
    struct phases phases;
    struct releases releases;

    /* Apart, since most passes over a run need only some of them. */
    struct pool site_pool;
    struct pool region_pool;
    struct pool sighting_pool;

    struct op *ops;
    uint32_t op_count;
    struct launch *launches;
    uint32_t launch_count;
    struct site **sites;
    uint32_t site_count;
    struct graph *graphs;
    uint32_t graph_count;
    char **kernel_names;
    struct layout *kernel_layouts;
    uint32_t kernel_count;
    struct span *allocations;
    uint32_t allocation_count;
    uint32_t owner_count;
    uint32_t *owner_ids;              /* the report's, which PHASESHIM_WATCH takes; 0 for none */
    uint32_t *owner_writers;          /* how many sites write each owner */
    struct grouping *owner_groupings; /* for the judge to find */
};

/* On failure gives a sentence, for the caller to free, that names the file and what to do.
 * Either way the run is then given to run_free. */
char *run_read(const char *path, struct run *run);

/* The same, far sooner, for the operation with this id; `op` is NULL if there is none. Of the rest,
 * only so many of each kernel's first launches that changed something are sure to be there. Ids,
 * replays and writers are therefore wrong. */
char *run_skim(const char *path, uint64_t id, uint32_t examples, struct run *run,
               const struct op **op);
void run_free(struct run *run);

/* The kernel's demangled name, or the kind of copy. */
const char *site_name(const struct run *run, const struct site *site);
const char *op_name(const struct run *run, const struct op *op);

bool run_holds_address(const struct run *run, uint64_t address);

/* The region's content before or after the operation, to be given to snapshot_free. */
struct snapshot load_before(const struct run *run, const struct op *op, uint32_t region);
struct snapshot load_after(const struct run *run, const struct op *op, uint32_t region);

/* The number that users know an operation by. */
static inline uint32_t op_id(const struct run *run, const struct op *op)
{
    return (uint32_t)(op - run->ops) + 1;
}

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

static inline const struct launch *launch_of(const struct run *run, const struct op *op)
{
    return &run->launches[op->launch];
}

static inline bool has_bit(uint64_t bits, uint32_t index)
{
    return bits >> index & 1;
}

/* A watch adds its tensor to kernels that have no pointer to its start. */
static inline bool is_added_by_watch(const struct op *op, uint32_t region)
{
    return op_kind(op) == OP_KERNEL && op_region(op, region)->watched &&
           !op_region(op, region)->arg_count;
}

static inline bool changed(const struct sighting *seen)
{
    return seen->written.begin < seen->written.end;
}

static inline uint64_t blob_after(const struct sighting *seen)
{
    return changed(seen) ? seen->after : seen->rests ? 0 : seen->before;
}

static inline struct span region_span(const struct region *region)
{
    return (struct span){region->address, region->address + region->size};
}

/* Its `begin` is not below its `end` if they have no byte in common. */
static inline struct span span_common(struct span a, struct span b)
{
    return (struct span){larger(a.begin, b.begin), smaller(a.end, b.end)};
}

/* For qsort. */
static inline int order_of(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline int order_of_numbers(const void *left, const void *right)
{
    return order_of(*(const uint64_t *)left, *(const uint64_t *)right);
}
