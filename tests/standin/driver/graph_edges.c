/* Making and removing edges. */
#include "conditional.h"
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

/* Searches from the end, where removal is cheapest. */
static struct edge *find_in(struct edge *edges, size_t count, CUgraphNode from, CUgraphNode to)
{
    while (count--)
        if (edges[count].from == from && edges[count].to == to)
            return &edges[count];
    return NULL;
}

static const struct edge *find_edge(CUgraphNode from, CUgraphNode to)
{
    return to->incoming.count < from->outgoing.count
               ? find_in(to->incoming.items, to->incoming.count, from, to)
               : find_in(from->outgoing.items, from->outgoing.count, from, to);
}

void edge_add(struct edge edge)
{
    ARRAY_PUSH(edge.to->incoming, edge);
    ARRAY_PUSH(edge.from->outgoing, edge);
}

void edge_remove(struct edge edge)
{
    CUgraphNode from = edge.from;
    CUgraphNode to = edge.to;
    size_t in = find_in(to->incoming.items, to->incoming.count, from, to) - to->incoming.items;
    size_t out =
        find_in(from->outgoing.items, from->outgoing.count, from, to) - from->outgoing.items;

    ARRAY_REMOVE(to->incoming, in);
    ARRAY_REMOVE(from->outgoing, out);
    from->sink_since = object_next_id();
}

static bool graph_takes(CUgraph graph, CUgraphNodeType type)
{
    if (graph->is_body)
        return conditional_body_takes(type);
    return !graph->parent ||
           (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE &&
            type != CU_GRAPH_NODE_TYPE_CONDITIONAL);
}

CUresult graph_check_dependencies(CUgraph graph, CUgraphNodeType type, const CUgraphNode *nodes,
                                  const CUgraphEdgeData *data, size_t count)
{
    static uint64_t checks;

    checks++;
    if (!object_is(graph, OBJECT_GRAPH) || (count && !nodes))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        if (!is_node_of(graph, nodes[i]) || nodes[i]->seen_in == checks ||
            !edge_data_fits(edge_data_at(data, i), node_type(nodes[i]), type))
            return CUDA_ERROR_INVALID_VALUE;
        nodes[i]->seen_in = checks;
    }
    return graph_takes(graph, type) ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

void node_connect_all(CUgraphNode node, const CUgraphNode *dependencies,
                      const CUgraphEdgeData *data, size_t count)
{
    for (size_t i = 0; i < count; i++)
        edge_add((struct edge){dependencies[i], node, edge_data_at(data, i)});
}

static int compare_ends(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct edge, data));
}

static bool lists_an_edge_twice(const CUgraphNode *from, const CUgraphNode *to, size_t count)
{
    struct edge *edges = allocate(count * sizeof(*edges));
    bool twice = false;

    for (size_t i = 0; i < count; i++)
        edges[i] = (struct edge){.from = from[i], .to = to[i]};
    qsort(edges, count, sizeof(*edges), compare_ends);
    for (size_t i = 1; i < count; i++)
        twice |= compare_ends(&edges[i - 1], &edges[i]) == 0;
    free(edges);
    return twice;
}

/* Both ends of each edge are in the graph, and no edge is listed twice. */
static CUresult check_edge_list(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                size_t count)
{
    if (!object_is(graph, OBJECT_GRAPH) || (count && (!from || !to)))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        if (!is_node_of(graph, from[i]) || !is_node_of(graph, to[i]) || from[i] == to[i])
            return CUDA_ERROR_INVALID_VALUE;
    return lists_an_edge_twice(from, to, count) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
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
