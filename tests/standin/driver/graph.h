/* tests/standin/driver/graph.h: graphs, their nodes and their edges.
 *
 * Ownership: a graph owns its nodes, and a node owns its child graph. */
#pragma once

#include "object.h"
#include "operation.h"
#include "support.h"

struct capture;

struct edge {
    CUgraphNode from;
    CUgraphNode to;
    CUgraphEdgeData data;
};

struct CUgraphNode_st {
    struct object object;
    CUgraph graph;
    size_t index; /* in the graph's nodes */
    struct operation *operation;
    CUgraph child;
    uint64_t original_id;        /* of the node that it is a clone of; else NOT_A_CLONE */
    uint64_t sink_since;         /* orders the nodes that nothing depends on */
    bool disabled;               /* only in an executable graph */
    ARRAY(struct edge) incoming; /* in the order of their making, by which updates pair nodes */
    ARRAY(struct edge) outgoing;
};

struct CUgraph_st {
    struct object object;
    ARRAY(CUgraphNode) nodes; /* in the order of their making */
    uint64_t original_id;
    bool is_child;
    bool has_memory_nodes;
    unsigned live_execs;
    struct capture *capture; /* that is filling it now */
};

#define NOT_A_CLONE UINT64_MAX

CUgraph graph_create(void);
CUgraph graph_clone(CUgraph original);
void graph_destroy(CUgraph graph);
/* The clone of `original` in `clone`, or NULL. */
CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original);
/* The nodes, each after its dependencies; NULL if there is a cycle. The caller frees the array. */
CUgraphNode *graph_sorted_nodes(CUgraph graph);

/* Takes over `child` and the caller's reference to `operation`. */
CUgraphNode graph_add_node(CUgraph graph, struct operation *operation, CUgraph child);
void node_replace(CUgraphNode node, struct operation *operation, CUgraph child);
CUgraphNodeType node_type(CUgraphNode node);

/* Whether a new node of `type` may depend on these nodes. NULL `data` means default edges. */
CUresult graph_check_dependencies(CUgraph graph, CUgraphNodeType type, const CUgraphNode *nodes,
                                  const CUgraphEdgeData *data, size_t count);
void node_connect_all(CUgraphNode node, const CUgraphNode *dependencies,
                      const CUgraphEdgeData *data, size_t count);
void edge_add(struct edge edge);
void edge_remove(struct edge edge);

CUgraphEdgeData edge_data_at(const CUgraphEdgeData *data, size_t index);
bool edge_data_equal(CUgraphEdgeData a, CUgraphEdgeData b);
bool edge_data_is_default(CUgraphEdgeData data);
