/* shim/graph/outline.h: a graph as plain data. Its nodes are in an order in which they can run, and
 * those inside a child graph or a conditional node come just before the node that holds them. */
#pragma once

#include "kernels/phase.h"
#include "shim/steps.h"
#include "shim/work.h"

#define TOP_LEVEL UINT32_MAX

struct graph_edge {
    uint32_t from; /* a node with the same holder */
    CUgraphEdgeData data;
};

struct graph_node {
    struct work *work; /* NULL for a node that is no operation */
    uint64_t id;       /* CUPTI's, or 0 */
    uint64_t first_id; /* after an update: of the node that was instantiated in its place */
    CUgraphNodeType type;
    uint32_t holder;
    uint32_t held;       /* how many nodes are inside it, at any depth */
    uint32_t first_edge; /* of the incoming ones */
    uint32_t edge_count;
    uint32_t successor_count;
    uint32_t steps_in; /* how many steps the graph has ended before this node */
    uint32_t event;    /* its number in shim/needs.h, or 0 */
    bool disabled;
    bool conditional; /* it may run any number of times */
};

/* Counted. Once it is settled, records may hold it, and it is not changed. */
struct graph_outline {
    atomic_uint references;
    uint32_t id;
    uint32_t node_count;
    uint32_t edge_count;
    struct graph_node *nodes;
    struct graph_edge *edges;

    /* These and each node's `steps_in` are set when it is settled. */
    struct work **works;             /* by node: the program's operation that runs there, or NULL */
    struct step_counter steps;       /* where a launch leaves a counter that began at 0 */
    bool concurrent;                 /* some nodes may run at the same time */
    struct checker_update *checkers; /* one update of each of the program's checkers in it */
    uint32_t checker_count;
    uint32_t *needs; /* of its nodes, each once */
    uint32_t need_count;
};

/* Also gives each node's handle, for the caller to free. NULL on failure. Call without the lock. */
struct graph_outline *outline_read(CUgraph graph, struct place place, CUgraphNode **handles);

/* A copy that is not settled, with an id of its own; NULL when out of memory. */
struct graph_outline *outline_copy(const struct graph_outline *outline);

/* Puts `inside` in place of what the node holds; false unless the two are of one size. */
bool outline_splice(struct graph_outline *outline, uint32_t holder,
                    const struct graph_outline *inside);

/* False when out of memory. */
bool outline_settle(struct graph_outline *outline);

/* Ties a holder's nodes in: its first ones follow what it follows, and it follows its last ones. */
void outline_visit_predecessors(const struct graph_outline *outline, uint32_t node,
                                void (*visit)(uint32_t from, bool overlaps, void *closure),
                                void *closure);

struct graph_outline *outline_hold(struct graph_outline *outline);
void outline_release(struct graph_outline *outline);

static inline const struct graph_edge *edges_into(const struct graph_outline *outline,
                                                  uint32_t node)
{
    return &outline->edges[outline->nodes[node].first_edge];
}

static inline uint32_t need_of(const struct graph_node *node)
{
    return node->disabled ? 0 : node->work ? node->work->need : node->event;
}

static inline bool waits_for_outside(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_WAIT_EVENT || type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT ||
           type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP || type == CU_GRAPH_NODE_TYPE_HOST;
}

/* The node is meant to run beside the edge's source, once that has started. */
static inline bool is_overlapping(const struct graph_edge *edge)
{
    return edge->data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
}

/* On an unbranched edge, one probe does both jobs. */
static inline bool shares_probe(const struct graph_outline *outline, uint32_t index)
{
    const struct graph_edge *edge = edges_into(outline, index);

    return outline->nodes[index].edge_count == 1 && !is_overlapping(edge) &&
           outline->nodes[edge->from].successor_count == 1;
}

/* Counts down through the nodes directly inside `holder`, from the holder itself; -1 at the end. */
static inline int64_t previous_inside(const struct graph_outline *outline, uint32_t holder,
                                      int64_t node)
{
    int64_t previous = node - 1 - (node == holder ? 0 : outline->nodes[node].held);

    return previous >= 0 && outline->nodes[previous].holder == holder ? previous : -1;
}
