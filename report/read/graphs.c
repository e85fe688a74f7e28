#include "report/read/graphs.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/flow.h"

static void survey(struct graph *graph)
{
    for (uint32_t node = 0; node < graph->node_count; node++) {
        const struct site *site = graph->sites[node];

        if (!site)
            continue;
        graph->shape =
            position_key(graph->shape + ((uint64_t)site->op.kernel << 8 | site->op.kind)) + node;
        for (uint32_t r = 0; r < site->op.region_count; r++)
            if (has_bit(site->steady, r))
                *APPEND(graph->pointers, graph->pointer_count) = site->op.regions[r].address;
    }
    if (graph->pointer_count)
        qsort(graph->pointers, graph->pointer_count, sizeof *graph->pointers, order_of_numbers);
}

static void find_ancestors(struct run *run)
{
    struct index_map latest = {0};

    for (uint32_t i = 0; i < run->graph_count; i++) {
        struct graph *graph = &run->graphs[i];

        graph->ancestor = i + 1;
        if (!graph->launch_count)
            continue;
        uint32_t *found = index_map_at(&latest, graph->shape);
        const struct graph *earlier = *found ? &run->graphs[*found - 1] : NULL;

        graph->replaces =
            earlier && run->launches[earlier->last_launch].ops.end <= graph->instantiated_at;
        if (graph->replaces)
            graph->ancestor = earlier->ancestor;
        *found = i + 1;
    }
    index_map_free(&latest);
}

/* A program that captures anew in every step does its real work between the captures. */
static void clear_false_warm_ups(struct run *run)
{
    bool *is_node = must_alloc(run->kernel_count, sizeof *is_node);
    uint32_t first_direct = 0;
    bool rehearsed = false;

    for (uint32_t i = 0; i < run->site_count; i++)
        if (run->sites[i]->graph && run->sites[i]->op.kind == OP_KERNEL)
            is_node[run->sites[i]->op.kernel] = true;
    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct op *op = &run->ops[i];

        if (!in_graph(op)) {
            rehearsed |= op_kind(op) == OP_KERNEL && op->warm_up && is_node[op->site->op.kernel];
            continue;
        }
        for (; !rehearsed && run->graphs[op->site->graph - 1].replaces && first_direct < i;
             first_direct++)
            run->ops[first_direct].warm_up = false;
        first_direct = i + 1;
        rehearsed = false;
    }
    free(is_node);
}

void graphs_survey(struct run *run)
{
    for (uint32_t i = 0; i < run->graph_count; i++)
        survey(&run->graphs[i]);
    find_ancestors(run);
    clear_false_warm_ups(run);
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
