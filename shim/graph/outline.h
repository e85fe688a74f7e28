/* shim/graph/outline.h: a graph's nodes and edges as plain data, in an order in which they can run
 * and which otherwise follows the order they were made in. */
#pragma once

#include "shim/steps.h"
#include "shim/work.h"

struct graph_edge {
    uint32_t from;
    bool overlapping; /* the node is meant to run beside `from`, once that has started */
};

struct graph_node {
    CUgraphNodeType type;
    uint32_t steps_in; /* how many steps the graph has ended before this node */
    uint32_t successor_count;
    uint32_t edge_count;
    const struct graph_edge *edges; /* the incoming ones */
};

/* Counted, and not changed once a record holds it. */
struct graph_outline {
    atomic_uint references;
    uint32_t id;
    uint32_t node_count;
    uint32_t edge_count;
    struct graph_node *nodes;
    struct work **works; /* one per node; NULL for a node that is no operation */
    struct graph_edge *edges;
    struct step_counter steps; /* where a launch leaves a counter that began at 0 */
    bool concurrent;           /* some nodes may run at the same time */
    bool has_download;
};

/* Also gives each node's handle, for the caller to free. NULL on failure. Call without the lock. */
struct graph_outline *outline_read(CUgraph graph, struct place place, CUgraphNode **handles);

/* A copy with an id of its own; NULL when out of memory. */
struct graph_outline *outline_copy(const struct graph_outline *outline);

/* For an outline that no record holds yet. Takes over `work`, unless it would move a step's end. */
bool outline_replace(struct graph_outline *outline, uint32_t index, struct work *work);

struct graph_outline *outline_hold(struct graph_outline *outline);
void outline_release(struct graph_outline *outline);
