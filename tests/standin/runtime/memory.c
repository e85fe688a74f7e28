/* Allocating device and host memory. */
#include "runtime.h"

enum { WIDEST_ELEMENT_BYTES = 16 };

/* The driver refuses an empty allocation and a null pointer. The runtime takes both, and programs
 * call cudaFree(NULL) to create the context. */
static cudaError_t only_bind_context(void)
{
    return runtime_bind_context() ? cudaSuccess : cudaPeekAtLastError();
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    *pointer = NULL;
    return size ? CALL(cuMemAlloc, (CUdeviceptr *)pointer, size) : only_bind_context();
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    return CALL(cuMemAllocPitch, (CUdeviceptr *)pointer, pitch, width, height,
                WIDEST_ELEMENT_BYTES);
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags)
{
    return CALL(cuMemAllocManaged, (CUdeviceptr *)pointer, size, flags);
}

cudaError_t cudaFree(void *pointer)
{
    return pointer ? CALL(cuMemFree, device_address(pointer)) : only_bind_context();
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags)
{
    *pointer = NULL;
    return size ? CALL(cuMemHostAlloc, pointer, size, flags) : only_bind_context();
}

cudaError_t cudaMallocHost(void **pointer, size_t size)
{
    return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return pointer ? CALL(cuMemFreeHost, pointer) : only_bind_context();
}

cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned flags)
{
    return CALL(cuMemHostRegister, pointer, size, flags);
}

cudaError_t cudaHostUnregister(void *pointer)
{
    return CALL(cuMemHostUnregister, pointer);
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned flags)
{
    return CALL(cuMemHostGetDevicePointer, (CUdeviceptr *)on_device, on_host, flags);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device)
{
    return CALL(cuDeviceGetDefaultMemPool, pool, device);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    return CALL(cuMemPoolGetAttribute, pool, (CUmemPool_attribute)attribute, value);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    return CALL(cuMemPoolSetAttribute, pool, (CUmemPool_attribute)attribute, value);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes_to_keep)
{
    return CALL(cuMemPoolTrimTo, pool, bytes_to_keep);
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    return CALL(cuMemGetInfo, free_bytes, total_bytes);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    unsigned memory_type = 0;
    unsigned managed = 0;
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,
    };
    /* Field by field, because CUDA 12's structure is shorter. */
    void *values[] = {&memory_type, &managed, &attributes->device, &attributes->devicePointer,
                      &attributes->hostPointer};

    cudaError_t error = CALL(cuPointerGetAttributes, sizeof wanted / sizeof *wanted, wanted, values,
                             device_address(pointer));
    attributes->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)memory_type;
    return error;
}
