/* cudaGetDeviceProperties. Fields that are not listed here describe what the stand-in lacks, such
 * as textures, and stay zero. */
#include <string.h>

#include "runtime.h"

#if RUNTIME_MAJOR == 12
#include "device_properties_12.h"
typedef struct device_properties_12 device_properties;
#define GET_DEVICE_PROPERTIES cudaGetDeviceProperties_v2
#else
typedef struct cudaDeviceProp device_properties;
#define GET_DEVICE_PROPERTIES cudaGetDeviceProperties
#endif

#define FIELD(field, attribute)                                                                    \
    {                                                                                              \
        offsetof(device_properties, field), CU_DEVICE_ATTRIBUTE_##attribute                        \
    }

static const struct {
    size_t offset;
    CUdevice_attribute attribute;
} fields[] = {
    FIELD(major, COMPUTE_CAPABILITY_MAJOR),
    FIELD(minor, COMPUTE_CAPABILITY_MINOR),
    FIELD(multiProcessorCount, MULTIPROCESSOR_COUNT),
    FIELD(warpSize, WARP_SIZE),
    FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    FIELD(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR),
    FIELD(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR),
    FIELD(maxThreadsDim[0], MAX_BLOCK_DIM_X),
    FIELD(maxThreadsDim[1], MAX_BLOCK_DIM_Y),
    FIELD(maxThreadsDim[2], MAX_BLOCK_DIM_Z),
    FIELD(maxGridSize[0], MAX_GRID_DIM_X),
    FIELD(maxGridSize[1], MAX_GRID_DIM_Y),
    FIELD(maxGridSize[2], MAX_GRID_DIM_Z),
    FIELD(regsPerBlock, MAX_REGISTERS_PER_BLOCK),
    FIELD(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR),
    FIELD(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK),
    FIELD(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    FIELD(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    FIELD(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK),
    FIELD(totalConstMem, TOTAL_CONSTANT_MEMORY),
    FIELD(memPitch, MAX_PITCH),
    FIELD(textureAlignment, TEXTURE_ALIGNMENT),
    FIELD(l2CacheSize, L2_CACHE_SIZE),
    FIELD(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH),
    FIELD(pciBusID, PCI_BUS_ID),
    FIELD(pciDeviceID, PCI_DEVICE_ID),
    FIELD(pciDomainID, PCI_DOMAIN_ID),
    FIELD(asyncEngineCount, ASYNC_ENGINE_COUNT),
    FIELD(canMapHostMemory, CAN_MAP_HOST_MEMORY),
    FIELD(canUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM),
    FIELD(concurrentKernels, CONCURRENT_KERNELS),
    FIELD(cooperativeLaunch, COOPERATIVE_LAUNCH),
    FIELD(hostRegisterSupported, HOST_REGISTER_SUPPORTED),
    FIELD(managedMemory, MANAGED_MEMORY),
    FIELD(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED),
    FIELD(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED),
    FIELD(unifiedAddressing, UNIFIED_ADDRESSING),
};

cudaError_t GET_DEVICE_PROPERTIES(device_properties *properties, int device)
{
    memset(properties, 0, sizeof *properties);

    cudaError_t error = QUERY(cuDeviceGetName, properties->name, sizeof properties->name, device);
    if (error == cudaSuccess)
        error = QUERY(cuDeviceGetUuid, &properties->uuid, device);
    if (error == cudaSuccess)
        error = QUERY(cuDeviceTotalMem, &properties->totalGlobalMem, device);

    /* A size_t field takes the attribute in its low half: every CUDA host is little-endian. */
    for (size_t i = 0; error == cudaSuccess && i < sizeof fields / sizeof *fields; i++) {
        int *field = (int *)((char *)properties + fields[i].offset);
        error = QUERY(cuDeviceGetAttribute, field, fields[i].attribute, device);
    }
    return error;
}
