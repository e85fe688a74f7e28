/* shim/graph/pairing.h: which node of an updated exec took over from which.
 *
 * The driver pairs nodes by the order in which their edges were added, which no query is promised
 * to give. But any pairing keeps the graph's shape, so a node whose place in that shape is unique
 * has only one possible partner. One with a mirror image, as in two like branches, is left open. */
#pragma once

#include "shim/graph/outline.h"

#define UNPAIRED UINT32_MAX

/* For each node of `fresh`, its partner among those that `holder` holds in `old`, or UNPAIRED.
 * For the caller to free; NULL when out of memory. */
uint32_t *pair_nodes(const struct graph_outline *fresh, const struct graph_outline *old,
                     uint32_t holder);
