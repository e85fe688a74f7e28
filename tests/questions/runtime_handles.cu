/* Which handle and form of arguments does the runtime give a launch and leave in a captured node,
 * and what do the queries do with the other kind of handle? */
#include <cuda_runtime.h>
#include <cupti.h>

#include "profiling.h"
#include "question.h"

static CUfunction launched;
static bool packed;

__global__ void first(float *out)
{
    *out = 1;
}
__global__ void never_launched(float *out)
{
    *out = 2;
}

static void note_launch(void *, CUpti_CallbackDomain, CUpti_CallbackId id, const void *data)
{
    const void *params = static_cast<const CUpti_CallbackData *>(data)->functionParams;

    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
        launched = static_cast<const cuLaunchKernel_params *>(params)->f;
        packed = static_cast<const cuLaunchKernel_params *>(params)->extra;
    }
}

static bool is_loaded(CUkernel kernel)
{
    CUfunction function;
    CUfunctionLoadingState state;

    return !cuKernelGetFunction(&function, kernel) && !cuFuncIsLoaded(&state, function) &&
           state == CU_FUNCTION_LOADING_STATE_LOADED;
}

int main()
{
    float *out;
    const char *name;
    cudaStream_t stream;
    cudaGraph_t graph;
    CUkernel kernel, idle;
    CUfunction function;
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS params = {};
    size_t count = 1, offset, size;

    subscribe(note_launch, CUPTI_CB_DOMAIN_DRIVER_API);
    if (cudaMalloc(&out, sizeof *out) || cudaStreamCreate(&stream) ||
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal))
        return 1;
    first<<<1, 1, 0, stream>>>(out);
    if (cudaStreamEndCapture(stream, &graph) || cuGraphGetNodes(graph, &node, &count) ||
        cuGraphKernelNodeGetParams(node, &params) || cudaGetKernel(&kernel, first) ||
        cudaGetKernel(&idle, never_launched) || cuKernelGetFunction(&function, kernel))
        return 1;
    auto kind = [&](void *handle) {
        return !handle              ? "none"
               : handle == kernel   ? "CUkernel"
               : handle == function ? "CUfunction"
                                    : "another";
    };

    answer("a launch's handle", kind(launched));
    answer("a launch's arguments", packed ? "extra" : "kernelParams");
    answer("a node's func", kind(params.func));
    answer("a node's kern", kind(params.kern));
    answer("a node's arguments", params.kernelParams ? "kernelParams" : "extra");
    answer_with_code("cuFuncGetName of a CUkernel", cuFuncGetName(&name, (CUfunction)kernel));
    answer_with_code("cuKernelGetName of a CUfunction", cuKernelGetName(&name, (CUkernel)function));
    answer_with_code("cuFuncGetParamInfo of a CUkernel",
                     cuFuncGetParamInfo((CUfunction)kernel, 0, &offset, &size));
    answer_with_code("cuKernelGetParamInfo of a CUfunction",
                     cuKernelGetParamInfo((CUkernel)function, 0, &offset, &size));
    answer_with_code("cuKernelGetParamInfo before a launch",
                     cuKernelGetParamInfo(idle, 0, &offset, &size));
    answer_whether("that and cuKernelGetFunction load it", is_loaded(idle));
}
