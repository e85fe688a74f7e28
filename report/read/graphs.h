/* report/read/graphs.h: what follows from a graph's nodes taken together. */
#pragma once

#include "report/read/run.h"

/* Sets each graph's `shape`, `pointers` and `ancestor`. It needs each site's `steady`. */
void graphs_survey(struct run *run);

/* The same for a node in all the graphs that updates or new captures make of its graph. */
static inline uint64_t node_key(const struct run *run, const struct site *site)
{
    return (uint64_t)run->graphs[site->graph - 1].ancestor << 32 | site->node;
}

/* The region's addresses. One that does not end with its buffer is cut at the graph's next pointer.
 */
struct span graph_extent(const struct graph *graph, const struct region *region);

/* The graph's lowest pointer above `address`, or UINT64_MAX. */
uint64_t graph_next_pointer(const struct graph *graph, uint64_t address);
