/* shim/graph/surgery.h: builds an executable graph with probes between its nodes. Nodes and edges
 * are only added, so everything that the application ordered stays ordered. */
#pragma once

#include "shim/context.h"
#include "shim/graph/outline.h"
#include "shim/plan.h"

/* Works on a clone of `graph`, whose nodes `handles` lists in the outline's order. */
CUresult surgery_instantiate(const struct context *context, CUgraph graph,
                             const CUgraphNode *handles, const struct graph_outline *outline,
                             const struct plan *plan, uint64_t flags, CUgraphExec *exec);
