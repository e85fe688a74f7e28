/* Making and removing edges. */
#include "graph.h"
#include "handlers.h"

CUgraphEdgeData edge_data_at(const CUgraphEdgeData *data, size_t index)
{
    return data ? data[index] : (CUgraphEdgeData){0};
}

bool edge_data_equal(CUgraphEdgeData a, CUgraphEdgeData b)
{
    return memcmp(&a, &b, sizeof(a)) == 0;
}

bool edge_data_is_default(CUgraphEdgeData data)
{
    return edge_data_equal(data, (CUgraphEdgeData){0});
}

static bool edge_data_fits(CUgraphEdgeData data, CUgraphNodeType from, CUgraphNodeType to)
{
    if (edge_data_is_default(data))
        return true;
    if (from != CU_GRAPH_NODE_TYPE_KERNEL ||
        !edge_data_equal(data, (CUgraphEdgeData){.from_port = data.from_port, .type = data.type}))
        return false;
    if (data.type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT)
        return data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
    return data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC && to == CU_GRAPH_NODE_TYPE_KERNEL &&
           (data.from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC ||
            data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER);
}

static bool is_node_of(CUgraph graph, CUgraphNode node)
{
    return object_is(node, OBJECT_NODE) && node->graph == graph;
}

static const struct edge *find_edge(CUgraphNode from, CUgraphNode to)
{
    for (size_t i = 0; i < to->incoming.count; i++)
        if (to->incoming.items[i].from == from)
            return &to->incoming.items[i];
    return NULL;
}

void edge_add(struct edge edge)
{
    ARRAY_PUSH(edge.to->incoming, edge);
    ARRAY_PUSH(edge.from->outgoing, edge);
}

void edge_remove(struct edge edge)
{
    for (size_t i = edge.to->incoming.count; i-- > 0;)
        if (edge.to->incoming.items[i].from == edge.from)
            ARRAY_REMOVE(edge.to->incoming, i);
    for (size_t i = edge.from->outgoing.count; i-- > 0;)
        if (edge.from->outgoing.items[i].to == edge.to)
            ARRAY_REMOVE(edge.from->outgoing, i);
    edge.from->sink_since = object_next_id();
}

CUresult graph_check_dependencies(CUgraph graph, CUgraphNodeType type, const CUgraphNode *nodes,
                                  const CUgraphEdgeData *data, size_t count)
{
    if (!object_is(graph, OBJECT_GRAPH) || (count && !nodes))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        if (!is_node_of(graph, nodes[i]) ||
            !edge_data_fits(edge_data_at(data, i), node_type(nodes[i]), type))
            return CUDA_ERROR_INVALID_VALUE;
        for (size_t j = 0; j < i; j++)
            if (nodes[j] == nodes[i])
                return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

void node_connect_all(CUgraphNode node, const CUgraphNode *dependencies,
                      const CUgraphEdgeData *data, size_t count)
{
    for (size_t i = 0; i < count; i++)
        edge_add((struct edge){dependencies[i], node, edge_data_at(data, i)});
}

/* Both ends of each edge are in the graph, and no edge is listed twice. */
static CUresult check_edge_list(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                size_t count)
{
    if (!object_is(graph, OBJECT_GRAPH) || (count && (!from || !to)))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        if (!is_node_of(graph, from[i]) || !is_node_of(graph, to[i]) || from[i] == to[i])
            return CUDA_ERROR_INVALID_VALUE;
        for (size_t j = 0; j < i; j++)
            if (from[j] == from[i] && to[j] == to[i])
                return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult on_cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                      const CUgraphEdgeData *data, size_t count)
{
    TRY(check_edge_list(graph, from, to, count));
    for (size_t i = 0; i < count; i++)
        if (find_edge(from[i], to[i]) ||
            !edge_data_fits(edge_data_at(data, i), node_type(from[i]), node_type(to[i])))
            return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        edge_add((struct edge){from[i], to[i], edge_data_at(data, i)});
    return CUDA_SUCCESS;
}

CUresult on_cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   size_t count)
{
    return on_cuGraphAddDependencies_v2(graph, from, to, NULL, count);
}

CUresult on_cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from,
                                         const CUgraphNode *to, const CUgraphEdgeData *data,
                                         size_t count)
{
    TRY(check_edge_list(graph, from, to, count));
    if (count && graph->has_memory_nodes)
        return CUDA_ERROR_NOT_SUPPORTED;
    for (size_t i = 0; i < count; i++) {
        const struct edge *edge = find_edge(from[i], to[i]);

        if (!edge || !edge_data_equal(edge->data, edge_data_at(data, i)))
            return CUDA_ERROR_INVALID_VALUE;
    }
    for (size_t i = 0; i < count; i++)
        edge_remove((struct edge){.from = from[i], .to = to[i]});
    return CUDA_SUCCESS;
}

CUresult on_cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                      size_t count)
{
    return on_cuGraphRemoveDependencies_v2(graph, from, to, NULL, count);
}
