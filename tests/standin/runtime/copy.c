/* Copies. The kind picks the driver's function. */
#include "params.h"
#include "registry.h"

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    if (size == 0)
        return cudaSuccess;
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return CALL(cuMemcpyHtoD, device_address(to), from, size);
    case cudaMemcpyDeviceToHost:
        return CALL(cuMemcpyDtoH, to, device_address(from), size);
    case cudaMemcpyDeviceToDevice:
        return CALL(cuMemcpyDtoD, device_address(to), device_address(from), size);
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault:
        return CALL(cuMemcpy, device_address(to), device_address(from), size);
    }
    return runtime_error(cudaErrorInvalidMemcpyDirection);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    if (size == 0)
        return cudaSuccess;
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return CALL(cuMemcpyHtoDAsync, device_address(to), from, size, stream);
    case cudaMemcpyDeviceToHost:
        return CALL(cuMemcpyDtoHAsync, to, device_address(from), size, stream);
    case cudaMemcpyDeviceToDevice:
        return CALL(cuMemcpyDtoDAsync, device_address(to), device_address(from), size, stream);
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault:
        return CALL(cuMemcpyAsync, device_address(to), device_address(from), size, stream);
    }
    return runtime_error(cudaErrorInvalidMemcpyDirection);
}

static bool describe_2d(struct cudaMemcpy3DParms params, CUDA_MEMCPY2D *out)
{
    CUDA_MEMCPY3D copy;
    if (!copy_params_to_driver(&params, &copy))
        return false;

    *out = (CUDA_MEMCPY2D){
        .srcMemoryType = copy.srcMemoryType,
        .srcHost = copy.srcHost,
        .srcDevice = copy.srcDevice,
        .srcPitch = copy.srcPitch,
        .dstMemoryType = copy.dstMemoryType,
        .dstHost = copy.dstHost,
        .dstDevice = copy.dstDevice,
        .dstPitch = copy.dstPitch,
        .WidthInBytes = copy.WidthInBytes,
        .Height = copy.Height,
    };
    return true;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind)
{
    CUDA_MEMCPY2D copy;
    if (!describe_2d(copy_params_2d(to, to_pitch, from, from_pitch, width, height, kind), &copy))
        return cudaPeekAtLastError();
    return CALL(cuMemcpy2DUnaligned, &copy);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    CUDA_MEMCPY2D copy;
    if (!describe_2d(copy_params_2d(to, to_pitch, from, from_pitch, width, height, kind), &copy))
        return cudaPeekAtLastError();
    return CALL(cuMemcpy2DAsync, &copy, stream);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *params)
{
    CUDA_MEMCPY3D copy;
    if (!copy_params_to_driver(params, &copy))
        return cudaPeekAtLastError();
    return CALL(cuMemcpy3D, &copy);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *params, cudaStream_t stream)
{
    CUDA_MEMCPY3D copy;
    if (!copy_params_to_driver(params, &copy))
        return cudaPeekAtLastError();
    return CALL(cuMemcpy3DAsync, &copy, stream);
}

/* Null, with the last error set, unless the range lies inside the variable. */
static void *symbol_range(const void *symbol, size_t offset, size_t size)
{
    CUdeviceptr address;
    size_t symbol_size;

    if (!registry_variable(symbol, &address, &symbol_size))
        return NULL;
    if (offset > symbol_size || size > symbol_size - offset) {
        runtime_error(cudaErrorInvalidValue);
        return NULL;
    }
    return device_pointer(address + offset);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind)
{
    void *to = symbol_range(symbol, offset, size);

    return to ? cudaMemcpy(to, from, size, kind) : cudaPeekAtLastError();
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *to = symbol_range(symbol, offset, size);

    return to ? cudaMemcpyAsync(to, from, size, kind, stream) : cudaPeekAtLastError();
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    const void *from = symbol_range(symbol, offset, size);

    return from ? cudaMemcpy(to, from, size, kind) : cudaPeekAtLastError();
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    const void *from = symbol_range(symbol, offset, size);

    return from ? cudaMemcpyAsync(to, from, size, kind, stream) : cudaPeekAtLastError();
}
