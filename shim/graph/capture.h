/* shim/graph/capture.h: what the shim learns of a node when it is made. That is the time to resolve
 * its pointers, since a framework frees and reissues blocks inside one capture; and the driver
 * does not keep the order in which nodes were made, which is the eager run's order. */
#pragma once

#include "shim/work.h"

/* These take the recorder's lock. */
void capture_begun(void);
void capture_ended(void);
void capture_note_node(CUgraphNode node);
void capture_note_edit(CUgraphNode node);
void capture_note_newest(CUstream stream);
void capture_note_conditional(CUgraphNode node, const CUgraph *bodies, uint32_t count);
void capture_note_child(CUgraphNode node, CUgraph original);
void capture_note_clone(CUgraph clone, CUgraph original);
void capture_forget_graph(CUgraph graph);

/* No call gives a conditional node's bodies once it is made. NULL past the last. */
CUgraph capture_body(CUgraphNode node, uint32_t index);

/* Not resolved yet; NULL when out of memory. */
struct work *work_of_copy_node(const CUDA_MEMCPY3D *copy);
struct work *work_of_memset_node(const CUDA_MEMSET_NODE_PARAMS *fill);

bool capture_is_open(void);

/* Whether this thread began one of the open captures. */
bool capture_is_open_here(void);

/* What the node does now, for the caller to release: as it was noted unless it has been edited.
 * `order` counts nodes as they were made, and is UINT64_MAX for one that was not noted. NULL for a
 * node that is no operation, and for a failure, which sets `failed`. */
struct work *capture_describe(CUgraphNode node, CUgraphNodeType type, struct place place,
                              uint64_t *order, bool *failed);

/* The graph's nodes, for the caller to free; NULL on failure. */
CUgraphNode *graph_list_nodes(CUgraph graph, size_t *count);

/* Later drivers add types, such as a batch of copies, any of which may go to the host. */
static inline bool is_unknown_node_type(CUgraphNodeType type)
{
    return type > CU_GRAPH_NODE_TYPE_CONDITIONAL;
}
