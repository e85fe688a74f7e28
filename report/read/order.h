/* report/read/order.h: which nodes of a concurrent graph wait for which, at any remove. */
#pragma once

#include "report/read/run.h"

/* The table grows with the square of the nodes. */
enum { MOST_ORDERED_NODES = 1 << 15 };

/* A row of bits for each node: the nodes that it waits for. */
struct order {
    uint64_t *bits; /* for free() */
    size_t row_words;
};

struct order order_of_nodes(const struct graph *graph);

static inline bool are_unordered(const struct order *order, uint32_t a, uint32_t b)
{
    uint64_t first = smaller(a, b);
    uint64_t last = larger(a, b);

    return first != last && !has_bit(order->bits[last * order->row_words + first / 64], first % 64);
}
