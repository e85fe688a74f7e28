/* The calls about a graph's edges that PyTorch imports from runtime 12, which had no edge data. */
#include "runtime.h"

/* CUDA 13's header declares this name with other parameters. */
cudaError_t node_get_dependencies(cudaGraphNode_t node, cudaGraphNode_t *dependencies,
                                  size_t *count) __asm__("cudaGraphNodeGetDependencies");

cudaError_t node_get_dependencies(cudaGraphNode_t node, cudaGraphNode_t *dependencies,
                                  size_t *count)
{
    return CALL(cuGraphNodeGetDependencies, node, dependencies, NULL, count);
}

cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id, cudaGraph_t *graph,
                                        const cudaGraphNode_t **dependencies, size_t *count)
{
    return CALL(cuStreamGetCaptureInfo, stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id,
                graph, dependencies, NULL, count);
}
