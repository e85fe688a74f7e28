/* Lists of nodes and edges. CUDA promises no order, so each call gives another. */
#include "graph.h"
#include "handlers.h"

/* A list of nodes is a list of edges that have only `to`. */
typedef ARRAY(struct edge) edge_list;

/* Fills the arrays that are given, pads them with NULL, and frees the list. */
static CUresult deliver(edge_list list, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
                        size_t *count)
{
    CUresult result = CUDA_SUCCESS;

    if (!count || (data && !from && !to)) {
        free(list.items);
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (from || to) {
        ARRAY_SHUFFLE(list);
        for (size_t i = 0; i < *count; i++) {
            struct edge edge = i < list.count ? list.items[i] : (struct edge){0};

            if (from)
                from[i] = edge.from;
            if (to)
                to[i] = edge.to;
            if (data)
                data[i] = edge.data;
            else if (!edge_data_is_default(edge.data))
                result = CUDA_ERROR_LOSSY_QUERY;
        }
    }
    *count = from || to ? smaller(*count, list.count) : list.count;
    free(list.items);
    return result;
}

static void append(edge_list *list, const struct edge *edges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(*list, edges[i]);
}

static CUresult list_nodes(CUgraph graph, bool roots_only, CUgraphNode *nodes, size_t *count)
{
    edge_list list = {0};

    if (!object_is(graph, OBJECT_GRAPH))
        return CUDA_ERROR_INVALID_VALUE;
    graph_compact(graph);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!roots_only || !graph->nodes.items[i]->incoming.count)
            ARRAY_PUSH(list, (struct edge){.to = graph->nodes.items[i]});
    return deliver(list, NULL, nodes, NULL, count);
}

CUresult on_cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(graph, false, nodes, count);
}

CUresult on_cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(graph, true, nodes, count);
}

CUresult on_cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                               CUgraphEdgeData *data, size_t *count)
{
    edge_list list = {0};

    if (!object_is(graph, OBJECT_GRAPH) || !from != !to)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < graph->nodes.count; i++)
        append(&list, graph->nodes.items[i]->incoming.items, graph->nodes.items[i]->incoming.count);
    return deliver(list, from, to, data, count);
}

CUresult on_cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    return on_cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

CUresult on_cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes,
                                          CUgraphEdgeData *data, size_t *count)
{
    edge_list list = {0};

    if (!object_is(node, OBJECT_NODE))
        return CUDA_ERROR_INVALID_VALUE;
    append(&list, node->incoming.items, node->incoming.count);
    return deliver(list, nodes, NULL, data, count);
}

CUresult on_cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return on_cuGraphNodeGetDependencies_v2(node, nodes, NULL, count);
}

CUresult on_cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes,
                                            CUgraphEdgeData *data, size_t *count)
{
    edge_list list = {0};

    if (!object_is(node, OBJECT_NODE))
        return CUDA_ERROR_INVALID_VALUE;
    append(&list, node->outgoing.items, node->outgoing.count);
    return deliver(list, NULL, nodes, data, count);
}

CUresult on_cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return on_cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count);
}
