/* shim/graph/mirror.h: an executable graph's content, kept in step with the program's edits: its
 * outline, and a clone that a graph with probes can be made from.
 * Call without the recorder's lock, in relaxed capture mode. */
#pragma once

#include "shim/graph/outline.h"

struct mirror_node {
    CUgraphNode name;   /* what the program's setters call it; NULL if an update left that open */
    CUgraphNode cloned; /* in its holder's `inside` */
    CUgraph inside;     /* a clone of a child graph: no call finds a node in an embedded one */
};

struct mirror {
    struct graph_outline *outline;
    struct mirror_node *nodes;
    uint32_t *by_name; /* the nodes, sorted at the first edit */
    CUgraph clone;     /* NULL where the graph is not to hold probes, or cannot */
    const char *obstacle;
    bool obstacle_stays; /* an update of the whole graph does not remove it */
};

/* One setter's change to a node. `set` gives `params` to the same node of a graph. */
struct node_edit {
    CUgraphNode node;
    CUresult (*set)(CUgraphNode node, const void *params);
    const void *params;
    struct work *work; /* what the node does from now on, resolved; NULL for no operation */
    uint32_t event;    /* or the number of its new event */
};

/* Those that give a bool give false when the graph could not be read, or memory ran out. */

bool mirror_create(struct mirror *mirror, CUgraph graph, struct place place, uint64_t flags);
bool mirror_update(struct mirror *mirror, CUgraph graph, struct place place, uint64_t flags);

/* These copy an outline that is settled. A node that cannot be found becomes an obstacle. */
bool mirror_edit(struct mirror *mirror, const struct node_edit *edit);
bool mirror_enable(struct mirror *mirror, CUgraphNode node, bool enabled);
bool mirror_replace_child(struct mirror *mirror, CUgraphNode node, CUgraph child,
                          struct place place);

/* Whether the edit would leave a kernel node as it is. */
bool mirror_has_edit(struct mirror *mirror, const struct node_edit *edit);

void mirror_obstruct(struct mirror *mirror, const char *obstacle, bool stays);

/* A context that is gone took the clones along. */
void mirror_free(struct mirror *mirror, bool context_gone);
