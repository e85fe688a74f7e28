/* tests/standin/driver/exec.h: executable graphs.
 *
 * Ownership: an exec owns a private clone of the graph that it was made from. A launch queues the
 * operations that the clone holds at that time, so later changes do not reach it. */
#pragma once

#include "graph.h"
#include "scheduler.h"

struct CUgraphExec_st {
    struct object object;
    CUgraph snapshot;
    CUgraph source; /* may be destroyed; the snapshot has its id */
    uint64_t flags;
    unsigned contents; /* of the snapshot */
    struct task *last_launch;
};
