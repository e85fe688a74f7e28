/* tests/standin/driver/graph.h: graphs, their nodes and their edges.
 *
 * Ownership: a graph owns its nodes, and a node owns its child graph. The child of a
 * conditional node is a hidden graph with one child-graph node for each body. */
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
    size_t index;                /* in the graph's nodes */
    struct operation *operation; /* NULL once the node is destroyed */
    CUgraph child;
    CUgraph *bodies;             /* the array that a conditional node lends out */
    uint64_t seen_in;            /* the last check for duplicates that met it */
    uint64_t original_id;        /* of the node that it is a clone of; else NOT_A_CLONE */
    uint64_t tool_id;            /* what a tool calls it */
    uint64_t sink_since;         /* orders the nodes that nothing depends on */
    bool disabled;               /* only in an executable graph */
    ARRAY(struct edge) incoming; /* in the order of their making, by which updates pair nodes */
    ARRAY(struct edge) outgoing;
};

struct user_reference {
    CUuserObject object;
    uint64_t count;
};

struct CUgraph_st {
    struct object object;
    ARRAY(CUgraphNode) nodes; /* in the order of their making; see graph_compact */
    bool has_destroyed_nodes;
    uint64_t original_id;
    CUgraphNode parent;          /* NULL unless it is a child or a body */
    uint32_t launch_correlation; /* of the launch that is queueing it */
    bool is_hidden;              /* from tools: a launch's private copy */
    bool is_body;
    bool was_moved;
    bool has_memory_nodes; /* at any depth */
    unsigned live_execs;
    struct capture *capture;              /* that is filling it now */
    ARRAY(struct condition *) conditions; /* references to those made for it */
    ARRAY(struct user_reference) user_objects;
};

/* What a graph holds, at any depth. */
enum { HOLDS_CONDITIONAL = 1, HOLDS_DEVICE_UPDATABLE = 2, HOLDS_USER_OBJECT = 4 };

#define NOT_A_CLONE UINT64_MAX

CUgraph graph_create(void);
CUgraph graph_clone(CUgraph original);
/* A clone that no tool hears of, whose nodes go by the ids of the originals. */
CUgraph graph_hidden_clone(CUgraph original);
void graph_destroy(CUgraph graph);
/* Drops destroyed nodes from `nodes`, where they linger so that destroying one is quick. */
void graph_compact(CUgraph graph);
/* Also compacts the graph, at every depth. */
unsigned graph_contents(CUgraph graph);
/* Whether `inner` is `outer`, or lies in it at some depth. */
bool graph_encloses(CUgraph outer, CUgraph inner);
/* The clone of `original` in `clone`, or NULL. */
CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original);
/* The nodes, each after its dependencies; NULL if there is a cycle. The caller frees the array. */
CUgraphNode *graph_sorted_nodes(CUgraph graph);

/* Takes over `child` and the caller's reference to `operation`. */
CUgraphNode graph_add_node(CUgraph graph, struct operation *operation, CUgraph child);
void node_replace(CUgraphNode node, struct operation *operation, CUgraph child);
CUgraphNodeType node_type(CUgraphNode node);
bool node_is_device_updatable(CUgraphNode node);

/* Whether the graph takes a new node of `type` that depends on these nodes. NULL `data` means
 * default edges. */
CUresult graph_check_dependencies(CUgraph graph, CUgraphNodeType type, const CUgraphNode *nodes,
                                  const CUgraphEdgeData *data, size_t count);
void node_connect_all(CUgraphNode node, const CUgraphNode *dependencies,
                      const CUgraphEdgeData *data, size_t count);
void edge_add(struct edge edge);
void edge_remove(struct edge edge);

CUgraphEdgeData edge_data_at(const CUgraphEdgeData *data, size_t index);
bool edge_data_equal(CUgraphEdgeData a, CUgraphEdgeData b);
bool edge_data_is_default(CUgraphEdgeData data);
