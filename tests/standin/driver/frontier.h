/* tests/standin/driver/frontier.h: the nodes that the next captured node will depend on. */
#pragma once

#include "support.h"

#include <cuda.h>

/* Parallel arrays, because cuStreamGetCaptureInfo lends them out. */
struct frontier {
    ARRAY(CUgraphNode) nodes;
    ARRAY(CUgraphEdgeData) data;
};

/* Skips nodes that are already there. NULL `data` means default edges. */
void frontier_add(struct frontier *frontier, const CUgraphNode *nodes, const CUgraphEdgeData *data,
                  size_t count);
void frontier_merge(struct frontier *frontier, const struct frontier *other);
/* Frees the arrays and leaves the frontier empty. */
void frontier_clear(struct frontier *frontier);

/* Whether each node of `earlier` is in `frontier`, or is an ancestor of a node there. */
bool frontier_follows(const struct frontier *frontier, const struct frontier *earlier);
