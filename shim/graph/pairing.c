#include "shim/graph/pairing.h"

#include <stdlib.h>

/* Hashes of all that comes before a node and after it. A collision only leaves nodes open. */
struct place_in_shape {
    uint64_t before;
    uint64_t after;
    uint32_t node;
};

static uint64_t mix(uint64_t a, uint64_t b)
{
    return position_key(position_key(a) + b);
}

static int by_place(const void *left, const void *right)
{
    const struct place_in_shape *a = left;
    const struct place_in_shape *b = right;

    if (a->before != b->before)
        return a->before < b->before ? -1 : 1;
    return (a->after > b->after) - (a->after < b->after);
}

/* Sorted. Sums stand for sets, so that the order of nodes and edges does not count. */
static struct place_in_shape *find_places(const struct graph_outline *outline, uint32_t first,
                                          uint32_t count)
{
    enum { AS_SOURCE = 1, AS_CONTENT, AS_HOLDER };
    struct place_in_shape *places = calloc(count + 1, sizeof *places);

    for (uint32_t i = 0; places && i < count; i++) {
        const struct graph_node *node = &outline->nodes[first + i];
        const struct graph_edge *edges = edges_into(outline, first + i);

        for (uint32_t e = 0; e < node->edge_count; e++)
            places[i].before += mix(places[edges[e].from - first].before, AS_SOURCE);
        places[i].before = mix(places[i].before, node->type);
        places[i].node = first + i;
        if (node->holder - first < count)
            places[node->holder - first].before += mix(places[i].before, AS_CONTENT);
    }
    for (uint32_t i = count; places && i-- > 0;) {
        const struct graph_node *node = &outline->nodes[first + i];
        const struct graph_edge *edges = edges_into(outline, first + i);

        if (node->holder - first < count)
            places[i].after += mix(places[node->holder - first].after, AS_HOLDER);
        places[i].after = mix(places[i].after, places[i].before);
        for (uint32_t e = 0; e < node->edge_count; e++)
            places[edges[e].from - first].after += mix(places[i].after, AS_SOURCE);
    }
    if (places)
        qsort(places, count, sizeof *places, by_place);
    return places;
}

static bool is_unique(const struct place_in_shape *places, uint32_t count, uint32_t i)
{
    return (i == 0 || by_place(&places[i - 1], &places[i]) != 0) &&
           (i + 1 == count || by_place(&places[i], &places[i + 1]) != 0);
}

uint32_t *pair_nodes(const struct graph_outline *fresh, const struct graph_outline *old,
                     uint32_t holder)
{
    uint32_t count = fresh->node_count;
    uint32_t old_count = holder == TOP_LEVEL ? old->node_count : old->nodes[holder].held;
    struct place_in_shape *ours = find_places(fresh, 0, count);
    struct place_in_shape *theirs =
        find_places(old, holder == TOP_LEVEL ? 0 : holder - old_count, old_count);
    uint32_t *partners = ours && theirs ? malloc((count + 1) * sizeof *partners) : NULL;
    bool same_shape = partners && count == old_count;

    for (uint32_t i = 0; same_shape && i < count; i++)
        same_shape = by_place(&ours[i], &theirs[i]) == 0;
    for (uint32_t i = 0; partners && i < count; i++)
        partners[ours[i].node] =
            same_shape && is_unique(ours, count, i) ? theirs[i].node : UNPAIRED;
    free(ours);
    free(theirs);
    return partners;
}
