/* Building and querying graphs. */
#include "params.h"

ASSERT_SAME_SIZE(struct cudaHostNodeParams, CUDA_HOST_NODE_PARAMS);
ASSERT_SAME_SIZE(struct cudaMemAllocNodeParams, CUDA_MEM_ALLOC_NODE_PARAMS);

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags)
{
    return CALL(cuGraphCreate, graph, flags);
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t original)
{
    return CALL(cuGraphClone, clone, original);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    return CALL(cuGraphDestroy, graph);
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node)
{
    return CALL(cuGraphDestroyNode, node);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count)
{
    return CALL(cuGraphGetNodes, graph, nodes, count);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count)
{
    return CALL(cuGraphGetRootNodes, graph, nodes, count);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type)
{
    return CALL(cuGraphNodeGetType, node, (CUgraphNodeType *)type);
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *node, cudaGraphNode_t original,
                                     cudaGraph_t clone)
{
    return CALL(cuGraphNodeFindInClone, node, original, clone);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaKernelNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS kernel;
    if (!kernel_params_to_driver(params, &kernel))
        return cudaPeekAtLastError();
    return CALL(cuGraphAddKernelNode, node, graph, dependencies, count, &kernel);
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    if (CALL(cuGraphKernelNodeGetParams, node, &kernel) != cudaSuccess)
        return cudaPeekAtLastError();
    return kernel_params_from_driver(&kernel, params) ? cudaSuccess : cudaPeekAtLastError();
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS kernel;
    if (!kernel_params_to_driver(params, &kernel))
        return cudaPeekAtLastError();
    return CALL(cuGraphKernelNodeSetParams, node, &kernel);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaMemcpy3DParms *params)
{
    CUDA_MEMCPY3D copy;
    if (!copy_params_to_driver(params, &copy))
        return cudaPeekAtLastError();
    return CALL(cuGraphAddMemcpyNode, node, graph, dependencies, count, &copy, runtime_context());
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *dependencies, size_t count, void *to,
                                     const void *from, size_t size, enum cudaMemcpyKind kind)
{
    const struct cudaMemcpy3DParms params = copy_params_1d(to, from, size, kind);

    return cudaGraphAddMemcpyNode(node, graph, dependencies, count, &params);
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaMemcpy3DParms *params)
{
    CUDA_MEMCPY3D copy;
    if (!copy_params_to_driver(params, &copy))
        return cudaPeekAtLastError();
    return CALL(cuGraphMemcpyNodeSetParams, node, &copy);
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *to, const void *from,
                                           size_t size, enum cudaMemcpyKind kind)
{
    const struct cudaMemcpy3DParms params = copy_params_1d(to, from, size, kind);

    return cudaGraphMemcpyNodeSetParams(node, &params);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaMemsetParams *params)
{
    const CUDA_MEMSET_NODE_PARAMS fill = memset_params_to_driver(params);

    return CALL(cuGraphAddMemsetNode, node, graph, dependencies, count, &fill, runtime_context());
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaMemsetParams *params)
{
    const CUDA_MEMSET_NODE_PARAMS fill = memset_params_to_driver(params);

    return CALL(cuGraphMemsetNodeSetParams, node, &fill);
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                 const cudaGraphNode_t *dependencies, size_t count,
                                 const struct cudaHostNodeParams *params)
{
    return CALL(cuGraphAddHostNode, node, graph, dependencies, count,
                (const CUDA_HOST_NODE_PARAMS *)params);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                       const cudaGraphNode_t *dependencies, size_t count,
                                       cudaGraph_t child)
{
    return CALL(cuGraphAddChildGraphNode, node, graph, dependencies, count, child);
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *child)
{
    return CALL(cuGraphChildGraphNodeGetGraph, node, child);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *dependencies, size_t count)
{
    return CALL(cuGraphAddEmptyNode, node, graph, dependencies, count);
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *dependencies, size_t count,
                                        cudaEvent_t event)
{
    return CALL(cuGraphAddEventRecordNode, node, graph, dependencies, count, event);
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                      const cudaGraphNode_t *dependencies, size_t count,
                                      cudaEvent_t event)
{
    return CALL(cuGraphAddEventWaitNode, node, graph, dependencies, count, event);
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *dependencies, size_t count,
                                     struct cudaMemAllocNodeParams *params)
{
    return CALL(cuGraphAddMemAllocNode, node, graph, dependencies, count,
                (CUDA_MEM_ALLOC_NODE_PARAMS *)params);
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                    const cudaGraphNode_t *dependencies, size_t count,
                                    void *pointer)
{
    return CALL(cuGraphAddMemFreeNode, node, graph, dependencies, count, device_address(pointer));
}
