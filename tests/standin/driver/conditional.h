/* tests/standin/driver/conditional.h: conditional nodes, and the values that steer them.
 *
 * Ownership: a condition is shared by the graph that it was made for and its node's operation. */
#pragma once

#include "graph.h"

/* What a CUgraphConditionalHandle names. */
struct condition {
    struct object object;
    unsigned references;
    CUgraph graph; /* only compared */
    uint64_t graph_id;
    CUcontext context;
    bool has_node;
    bool has_default;
    unsigned default_value;
    unsigned value;
};

void condition_release(struct condition *condition);
/* For a running kernel. False if `context` has no such handle. */
bool condition_set(CUcontext context, uint64_t handle, unsigned value);
/* Gives each condition in the graph, at any depth, its default value if it has one. */
void conditions_reset(CUgraph graph);

bool conditional_body_takes(CUgraphNodeType type);
/* What a new node of `graph` holds. The caller owns both results. */
CUresult conditional_prepare(CUgraph graph, const CUDA_CONDITIONAL_NODE_PARAMS *params,
                             struct operation **operation, CUgraph *child);
/* Sets and returns the node's `bodies`. */
CUgraph *conditional_lend_bodies(CUgraphNode node);
/* The body to run now, or NULL if the node is done. */
CUgraph conditional_next_body(CUgraphNode node, unsigned bodies_run);
