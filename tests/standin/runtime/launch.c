/* Launching kernels, host functions and graphs. */
#include "registry.h"

ASSERT_SAME_SIZE(cudaLaunchAttribute, CUlaunchAttribute);
ASSERT_SAME_SIZE(cudaGraphInstantiateParams, CUDA_GRAPH_INSTANTIATE_PARAMS);

/* The public headers rename the other entry points. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif

cudaError_t cudaLaunchKernel(const void *entry, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream)
{
    CUfunction handle;
    if (!registry_launch_handle(entry, &handle))
        return cudaPeekAtLastError();
    return CALL(cuLaunchKernel, handle, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                (unsigned)shared_bytes, stream, arguments, NULL);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    /* nvcc's stub ignores a failure of __cudaGetKernel, whose error says more than a new one. */
    if (!kernel && cudaPeekAtLastError() != cudaSuccess)
        return cudaPeekAtLastError();
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *entry, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream)
{
    CUfunction handle;
    if (!registry_launch_handle(entry, &handle))
        return cudaPeekAtLastError();
    return CALL(cuLaunchCooperativeKernel, handle, grid.x, grid.y, grid.z, block.x, block.y,
                block.z, (unsigned)shared_bytes, stream, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *entry,
                                void **arguments)
{
    CUfunction handle;
    if (!registry_launch_handle(entry, &handle))
        return cudaPeekAtLastError();

    const CUlaunchConfig driver_config = {
        .gridDimX = config->gridDim.x,
        .gridDimY = config->gridDim.y,
        .gridDimZ = config->gridDim.z,
        .blockDimX = config->blockDim.x,
        .blockDimY = config->blockDim.y,
        .blockDimZ = config->blockDim.z,
        .sharedMemBytes = (unsigned)config->dynamicSmemBytes,
        .hStream = config->stream,
        .attrs = (CUlaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
    return CALL(cuLaunchKernelEx, &driver_config, handle, arguments, NULL);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument)
{
    return CALL(cuLaunchHostFunc, stream, function, argument);
}

/* Here because it can upload the graph on a stream. */
cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *exec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *params)
{
    return CALL(cuGraphInstantiateWithParams, exec, graph, (CUDA_GRAPH_INSTANTIATE_PARAMS *)params);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t exec, cudaStream_t stream)
{
    return CALL(cuGraphUpload, exec, stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream)
{
    return CALL(cuGraphLaunch, exec, stream);
}
