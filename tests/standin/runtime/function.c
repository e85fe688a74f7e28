/* Questions about kernels and device variables. */
#include <string.h>

#include "registry.h"

#define FIELD(field, attribute)                                                                    \
    {                                                                                              \
        offsetof(struct cudaFuncAttributes, field), CU_FUNC_ATTRIBUTE_##attribute                  \
    }

static const struct {
    size_t offset;
    CUfunction_attribute attribute;
} fields[] = {
    FIELD(sharedSizeBytes, SHARED_SIZE_BYTES),
    FIELD(constSizeBytes, CONST_SIZE_BYTES),
    FIELD(localSizeBytes, LOCAL_SIZE_BYTES),
    FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    FIELD(numRegs, NUM_REGS),
    FIELD(ptxVersion, PTX_VERSION),
    FIELD(binaryVersion, BINARY_VERSION),
    FIELD(maxDynamicSharedSizeBytes, MAX_DYNAMIC_SHARED_SIZE_BYTES),
};

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *entry)
{
    CUfunction function;
    if (!registry_function(entry, &function))
        return cudaPeekAtLastError();

    cudaError_t error = cudaSuccess;
    memset(attributes, 0, sizeof *attributes);
    /* A size_t field takes the attribute in its low half: every CUDA host is little-endian. */
    for (size_t i = 0; error == cudaSuccess && i < sizeof fields / sizeof *fields; i++) {
        int *field = (int *)((char *)attributes + fields[i].offset);
        error = CALL(cuFuncGetAttribute, field, fields[i].attribute, function);
    }
    return error;
}

cudaError_t cudaFuncSetAttribute(const void *entry, enum cudaFuncAttribute attribute, int value)
{
    CUfunction function;
    if (!registry_function(entry, &function))
        return cudaPeekAtLastError();
    return CALL(cuFuncSetAttribute, function, (CUfunction_attribute)attribute, value);
}

cudaError_t cudaFuncGetName(const char **name, const void *entry)
{
    CUfunction function;
    if (!registry_function(entry, &function))
        return cudaPeekAtLastError();
    return CALL(cuFuncGetName, name, function);
}

cudaError_t cudaFuncGetParamInfo(const void *entry, size_t index, size_t *offset, size_t *size)
{
    CUfunction function;
    if (!registry_function(entry, &function))
        return cudaPeekAtLastError();
    return CALL(cuFuncGetParamInfo, function, index, offset, size);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *entry,
                                                                   int block_size,
                                                                   size_t shared_bytes,
                                                                   unsigned flags)
{
    CUfunction function;
    if (!registry_function(entry, &function))
        return cudaPeekAtLastError();
    return CALL(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, function, block_size,
                shared_bytes, flags);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *entry,
                                                          int block_size, size_t shared_bytes)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks, entry, block_size, shared_bytes, cudaOccupancyDefault);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *entry)
{
    return registry_function(entry, function) ? cudaSuccess : cudaPeekAtLastError();
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *entry)
{
    return registry_kernel(entry, kernel) ? cudaSuccess : cudaPeekAtLastError();
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *entry)
{
    return cudaGetKernel(kernel, entry);
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol)
{
    size_t size;

    return registry_variable(symbol, (CUdeviceptr *)pointer, &size) ? cudaSuccess
                                                                    : cudaPeekAtLastError();
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    CUdeviceptr address;

    return registry_variable(symbol, &address, size) ? cudaSuccess : cudaPeekAtLastError();
}
