/* shim/graph/surgery.h: builds a graph with probes and asserts between its nodes. Everything that
 * the program ordered stays ordered. Call without the recorder's lock. */
#pragma once

#include "shim/context.h"
#include "shim/graph/mirror.h"
#include "shim/plan.h"

/* From a mirror that has a clone and a settled outline. On success the caller owns the graph. */
CUresult surgery_build(const struct context *context, const struct mirror *mirror,
                       const struct plan *plan, CUgraph *graph);
