/* Allocating, freeing and filling memory in stream order. */
#include "runtime.h"

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream)
{
    return CALL(cuMemAllocAsync, (CUdeviceptr *)pointer, size, stream);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    return pointer ? CALL(cuMemFreeAsync, device_address(pointer), stream) : cudaSuccess;
}

cudaError_t cudaMemset(void *pointer, int value, size_t size)
{
    if (size == 0)
        return cudaSuccess;
    return CALL(cuMemsetD8, device_address(pointer), (unsigned char)value, size);
}

cudaError_t cudaMemsetAsync(void *pointer, int value, size_t size, cudaStream_t stream)
{
    if (size == 0)
        return cudaSuccess;
    return CALL(cuMemsetD8Async, device_address(pointer), (unsigned char)value, size, stream);
}

cudaError_t cudaMemset2D(void *pointer, size_t pitch, int value, size_t width, size_t height)
{
    return CALL(cuMemsetD2D8, device_address(pointer), pitch, (unsigned char)value, width, height);
}

cudaError_t cudaMemset2DAsync(void *pointer, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    return CALL(cuMemsetD2D8Async, device_address(pointer), pitch, (unsigned char)value, width,
                height, stream);
}
