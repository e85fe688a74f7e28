/* shim/unfinished.h: how far a graph's launch has come, by the marks that its probes leave. */
#pragma once

#include "shim/graph/outline.h"
#include "shim/plan.h"

struct node_progress {
    bool running;    /* it may have begun, and is not known to have ended */
    bool observable; /* the probes on both sides of it have finished */
};

/* One for each node, for the caller to free; NULL when out of memory. For a frame that has been
 * entered and is not done. */
struct node_progress *unfinished_progress(const struct graph_outline *graph,
                                          const struct plan *plan, const struct frame *frame);
