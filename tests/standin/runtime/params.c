#include "params.h"

#include "registry.h"
#include "unimplemented.h"

static const struct {
    CUmemorytype from, to;
} copy_ends[] = {
    [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
};

bool kernel_params_to_driver(const struct cudaKernelNodeParams *params,
                             CUDA_KERNEL_NODE_PARAMS *out)
{
    *out = (CUDA_KERNEL_NODE_PARAMS){
        .gridDimX = params->gridDim.x,
        .gridDimY = params->gridDim.y,
        .gridDimZ = params->gridDim.z,
        .blockDimX = params->blockDim.x,
        .blockDimY = params->blockDim.y,
        .blockDimZ = params->blockDim.z,
        .sharedMemBytes = params->sharedMemBytes,
        .kernelParams = params->kernelParams,
        .extra = params->extra,
    };
    /* The same kind of handle as in a launch. */
    return RUNTIME_MAJOR == 12 ? registry_function(params->func, &out->func)
                               : registry_kernel(params->func, &out->kern);
}

bool kernel_params_from_driver(const CUDA_KERNEL_NODE_PARAMS *params,
                               struct cudaKernelNodeParams *out)
{
    *out = (struct cudaKernelNodeParams){
        .gridDim = {params->gridDimX, params->gridDimY, params->gridDimZ},
        .blockDim = {params->blockDimX, params->blockDimY, params->blockDimZ},
        .sharedMemBytes = params->sharedMemBytes,
        .kernelParams = params->kernelParams,
        .extra = params->extra,
    };
    return registry_host_stub(params->func, params->kern, &out->func);
}

bool copy_params_to_driver(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *out)
{
    if (params->srcArray || params->dstArray)
        stop_unimplemented("a copy of a CUDA array");
    if (params->kind > cudaMemcpyDefault) {
        runtime_error(cudaErrorInvalidMemcpyDirection);
        return false;
    }

    *out = (CUDA_MEMCPY3D){
        .srcMemoryType = copy_ends[params->kind].from,
        .srcXInBytes = params->srcPos.x,
        .srcY = params->srcPos.y,
        .srcZ = params->srcPos.z,
        .srcPitch = params->srcPtr.pitch,
        .srcHeight = params->srcPtr.ysize,
        .dstMemoryType = copy_ends[params->kind].to,
        .dstXInBytes = params->dstPos.x,
        .dstY = params->dstPos.y,
        .dstZ = params->dstPos.z,
        .dstPitch = params->dstPtr.pitch,
        .dstHeight = params->dstPtr.ysize,
        .WidthInBytes = params->extent.width,
        .Height = params->extent.height,
        .Depth = params->extent.depth,
    };
    if (out->srcMemoryType == CU_MEMORYTYPE_HOST)
        out->srcHost = params->srcPtr.ptr;
    else
        out->srcDevice = device_address(params->srcPtr.ptr);
    if (out->dstMemoryType == CU_MEMORYTYPE_HOST)
        out->dstHost = params->dstPtr.ptr;
    else
        out->dstDevice = device_address(params->dstPtr.ptr);
    return true;
}

CUDA_MEMSET_NODE_PARAMS memset_params_to_driver(const struct cudaMemsetParams *params)
{
    return (CUDA_MEMSET_NODE_PARAMS){
        .dst = device_address(params->dst),
        .pitch = params->pitch,
        .value = params->value,
        .elementSize = params->elementSize,
        .width = params->width,
        .height = params->height,
    };
}

struct cudaMemcpy3DParms copy_params_2d(void *to, size_t to_pitch, const void *from,
                                        size_t from_pitch, size_t width, size_t height,
                                        enum cudaMemcpyKind kind)
{
    return (struct cudaMemcpy3DParms){
        .srcPtr = {.ptr = (void *)from, .pitch = from_pitch, .xsize = width, .ysize = height},
        .dstPtr = {.ptr = to, .pitch = to_pitch, .xsize = width, .ysize = height},
        .extent = {.width = width, .height = height, .depth = 1},
        .kind = kind,
    };
}

struct cudaMemcpy3DParms copy_params_1d(void *to, const void *from, size_t size,
                                        enum cudaMemcpyKind kind)
{
    return copy_params_2d(to, size, from, size, size, 1, kind);
}
