#include "frontier.h"

#include "graph.h"

static bool contains(const struct frontier *frontier, CUgraphNode node)
{
    for (size_t i = 0; i < frontier->nodes.count; i++)
        if (frontier->nodes.items[i] == node)
            return true;
    return false;
}

void frontier_add(struct frontier *frontier, const CUgraphNode *nodes, const CUgraphEdgeData *data,
                  size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (contains(frontier, nodes[i]))
            continue;
        ARRAY_PUSH(frontier->nodes, nodes[i]);
        ARRAY_PUSH(frontier->data, edge_data_at(data, i));
    }
}

void frontier_merge(struct frontier *frontier, const struct frontier *other)
{
    frontier_add(frontier, other->nodes.items, other->data.items, other->nodes.count);
}

void frontier_clear(struct frontier *frontier)
{
    ARRAY_FREE(frontier->nodes);
    ARRAY_FREE(frontier->data);
}

bool frontier_follows(const struct frontier *frontier, const struct frontier *earlier)
{
    ARRAY(CUgraphNode) unvisited = {0};
    bool follows = true;

    if (!earlier->nodes.count)
        return true;

    bool *reached = allocate(earlier->nodes.items[0]->graph->nodes.count * sizeof(*reached));
    for (size_t i = 0; i < frontier->nodes.count; i++)
        ARRAY_PUSH(unvisited, frontier->nodes.items[i]);
    while (unvisited.count) {
        CUgraphNode node = unvisited.items[--unvisited.count];

        for (size_t i = 0; !reached[node->index] && i < node->incoming.count; i++)
            ARRAY_PUSH(unvisited, node->incoming.items[i].from);
        reached[node->index] = true;
    }
    for (size_t i = 0; i < earlier->nodes.count; i++)
        follows = follows && reached[earlier->nodes.items[i]->index];
    free(unvisited.items);
    free(reached);
    return follows;
}
