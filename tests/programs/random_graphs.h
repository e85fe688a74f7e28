/* Random graphs with no races: each node writes a buffer of its own, and reads only those of nodes
 * that must have ended. */
#pragma once

#include <stdint.h>

#include "support.h"

enum { MAX_NODES = 32, TOP = MAX_NODES, WORDS = 4, BUFFER_BYTES = WORDS * sizeof(unsigned) };

/* An update may pair a node with its mirror image, so that a later setter reaches that one. So what
 * a setter gives a node reads constants alone, and writes where nothing else does. */
enum bank { BANK_OWN, BANK_SETTER, BANK_CHILD_SETTER, BANK_CONSTANT, BANK_COUNT };

enum { ARENA_BYTES = BANK_COUNT * MAX_NODES * BUFFER_BYTES };

enum kind {
    KIND_KERNEL,
    KIND_COPY,
    KIND_MEMSET,
    KIND_EMPTY,
    KIND_CHILD,
    KIND_DOWNLOAD,
    KIND_HOST,
    KIND_RECORD,
    KIND_WAIT,
    KIND_WRITE_VALUE,
    KIND_SIGNAL,
    KIND_AWAIT_SIGNAL,
    KIND_CONDITIONAL,
};

extern struct shape {
    unsigned count;
    bool allocates;
    struct shape_node {
        enum kind kind;
        unsigned holder;
        /* Sets of nodes: those that it follows, in each way, and all that must have ended. */
        uint32_t after, after_trigger, after_start, ended;
    } nodes[MAX_NODES];
} shape;

struct built {
    CUgraph graph;
    CUgraphNode nodes[MAX_NODES];
};

struct node_params {
    CUgraphNodeParams general;
    CUdeviceptr pointers[4];
    unsigned salt;
    void *arguments[5];
    CUstreamBatchMemOpParams write;
};

extern CUdeviceptr arena, ghost;
extern unsigned *host_words; /* pinned, and as long as the arena */

unsigned draw(unsigned bound);
void make_resources(void);
void make_shape(unsigned seed);
CUgraphNodeType node_type(unsigned node);

/* What `holder` holds, with new parameters. Nodes and edges are added in any order if `shuffled`.
 */
struct built build_graph(unsigned holder, bool shuffled, enum bank bank);

void describe_node(unsigned node, enum bank bank, struct node_params *params);
void release_params(struct node_params *params);

/* Through the setter for that type of node. */
CUresult set_by_type(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params);
