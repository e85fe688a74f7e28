/* shim/graph/probed.h: a way to launch a graph with probes: a second exec that holds them, or,
 * where a graph cannot, a plan for probes around the program's own exec. Call without the
 * recorder's lock, in relaxed capture mode. */
#pragma once

#include "shim/context.h"
#include "shim/graph/mirror.h"
#include "shim/plan.h"

struct probed_graph {
    struct plan *plan; /* NULL while it is out of date */
    CUgraphExec exec;
    uint64_t checked_epoch; /* of memory, when the plan's regions were last all readable */
};

/* Builds it, or refreshes it if it is out of date or reads freed memory. If the driver refuses, the
 * mirror gets an obstacle. False when out of memory. */
bool probed_prepare(struct probed_graph *probed, enum plan_scope scope, struct mirror *mirror,
                    const struct context *context, uint64_t flags);

/* After an edit. Its exec stays, to be updated. */
void probed_outdate(struct probed_graph *probed);
void probed_discard(struct probed_graph *probed, const struct context *context);

/* Whether probed_prepare has nothing to do. Needs the recorder's lock. */
bool probed_is_current(struct probed_graph *probed, struct place place);

/* Destroys the execs that were discarded during a capture, if none is open now. */
void probed_sweep(void);
