/* tests/standin/driver/node.h: what a node does: making, reading and changing its parameters. */
#pragma once

#include "graph.h"

/* What `node` would hold with these parameters. The caller owns both results. */
CUresult node_prepare_change(CUgraphNode node, const CUgraphNodeParams *params,
                             struct operation **operation, CUgraph *child);
