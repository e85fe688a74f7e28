#include "report/read/graphs.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/flow.h"

static int by_value(const void *left, const void *right)
{
    return order_of(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void survey(struct graph *graph)
{
    for (uint32_t node = 0; node < graph->node_count; node++) {
        const struct site *site = graph->sites[node];

        if (!site)
            continue;
        graph->shape =
            position_key(graph->shape + ((uint64_t)site->op.kernel << 8 | site->op.kind));
        for (uint32_t r = 0; r < site->op.region_count; r++)
            if (has_bit(site->steady, r))
                *APPEND(graph->pointers, graph->pointer_count) = site->op.regions[r].address;
    }
    if (graph->pointer_count)
        qsort(graph->pointers, graph->pointer_count, sizeof *graph->pointers, by_value);
}

void graphs_survey(struct run *run)
{
    for (uint32_t i = 0; i < run->graph_count; i++)
        survey(&run->graphs[i]);
}

uint64_t graph_next_pointer(const struct graph *graph, uint64_t address)
{
    uint32_t low = 0;

    for (uint32_t high = graph->pointer_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if (graph->pointers[middle] > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low < graph->pointer_count ? graph->pointers[low] : UINT64_MAX;
}

struct span graph_extent(const struct graph *graph, const struct region *region)
{
    struct span extent = region_span(region);

    if (!has_own_bounds(region))
        extent.end = smaller(extent.end, graph_next_pointer(graph, region->address));
    return extent;
}
