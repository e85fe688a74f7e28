#include "report/read/order.h"

#include "report/read/alloc.h"

struct order order_of_nodes(const struct graph *graph)
{
    struct order order = {.row_words = graph->node_count / 64 + 1};

    order.bits = must_alloc(graph->node_count * order.row_words, sizeof *order.bits);
    for (uint32_t i = 0; i < graph->edge_count; i++) {
        struct edge edge = graph->edges[i];
        uint64_t *row = &order.bits[edge.to * order.row_words];

        for (size_t word = 0; word <= edge.from / 64; word++)
            row[word] |= order.bits[edge.from * order.row_words + word];
        row[edge.from / 64] |= UINT64_C(1) << edge.from % 64;
    }
    return order;
}
