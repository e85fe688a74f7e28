/* shim/graph/capture.h: what the shim learns of a node when it is made. That is the time to resolve
 * its pointers, since a framework frees and reissues blocks inside one capture; and the driver
 * does not keep the order in which nodes were made, which is the eager run's order. */
#pragma once

#include "shim/work.h"

/* These take the recorder's lock. */
void capture_begun(void);
void capture_ended(void);
void capture_note_node(CUgraphNode node);
void capture_note_newest(CUstream stream);
void capture_forget_graph(CUgraph graph);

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
