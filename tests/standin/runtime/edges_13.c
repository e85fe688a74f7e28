/* A graph's edges, in the forms of runtime 13. */
#include "runtime.h"

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *edges, size_t *count)
{
    return CALL(cuGraphGetEdges, graph, from, to, (CUgraphEdgeData *)edges, count);
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *dependencies,
                                         cudaGraphEdgeData *edges, size_t *count)
{
    return CALL(cuGraphNodeGetDependencies, node, dependencies, (CUgraphEdgeData *)edges, count);
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *dependents,
                                           cudaGraphEdgeData *edges, size_t *count)
{
    return CALL(cuGraphNodeGetDependentNodes, node, dependents, (CUgraphEdgeData *)edges, count);
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                                     size_t count)
{
    return CALL(cuGraphAddDependencies, graph, from, to, (const CUgraphEdgeData *)edges, count);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                                        size_t count)
{
    return CALL(cuGraphRemoveDependencies, graph, from, to, (const CUgraphEdgeData *)edges, count);
}
