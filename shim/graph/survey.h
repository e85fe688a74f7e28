/* shim/graph/survey.h: asks the driver for one graph's own nodes and edges, and puts the nodes in
 * an order in which they can run and which otherwise follows the order they were made in. */
#pragma once

#include "shim/work.h"

struct found_node {
    CUgraphNode handle;
    CUgraphNodeType type;
    struct work *work;
    uint64_t order;
    uint32_t first_edge; /* of the incoming ones */
    uint32_t edge_count;
    uint32_t edges_walked;
    uint32_t position; /* for the caller to use */
    bool seen;
};

struct found_edge {
    struct found_node *from;
    struct found_node *to;
    CUgraphEdgeData data;
};

struct survey {
    size_t node_count;
    size_t edge_count;
    struct found_node *nodes; /* by handle */
    struct found_edge *edges; /* by target, then by the order of the source */
    struct found_node **sorted;
};

/* Call without the recorder's lock, and free the survey even if it failed. */
bool survey_graph(CUgraph graph, struct place place, struct survey *survey);
void survey_free(struct survey *survey);
