/* Preloading this plants a bug in a program that we cannot edit: its executable graphs are never
 * updated, so each keeps the arguments of its first capture. */
#include <cuda_runtime_api.h>

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *info)
{
    (void)exec;
    (void)graph;
    *info = (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateSuccess};
    return cudaSuccess;
}
