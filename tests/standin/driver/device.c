#include "device.h"

#include "gate.h"
#include "handlers.h"
#include "settings.h"

#include <stdio.h>

/* An attribute left out is 0: the device lacks that feature. */
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = DEVICE_SM / 10,
    [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = DEVICE_SM % 10,
    [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = DEVICE_MULTIPROCESSORS,
    [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = DEVICE_WARP_SIZE,
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = DEVICE_MAX_BLOCK_THREADS,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = DEVICE_MAX_BLOCK_THREADS,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = DEVICE_MAX_BLOCK_THREADS,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = DEVICE_MAX_BLOCK_Z,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = DEVICE_MAX_GRID_X,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = DEVICE_MAX_GRID_YZ,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = DEVICE_MAX_GRID_YZ,
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = DEVICE_THREADS_PER_MULTIPROCESSOR,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = DEVICE_BLOCKS_PER_MULTIPROCESSOR,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = DEVICE_SHARED_PER_MULTIPROCESSOR,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = DEVICE_SHARED_PER_BLOCK,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = DEVICE_SHARED_PER_BLOCK_OPT_IN,
    [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = DEVICE_SHARED_RESERVED_PER_BLOCK,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
    [CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = 65536,
    [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT] = 32,
    [CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT] = 512,
    [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
    [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1000000,
    [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 128,
    /* Small, since autotuners clear a buffer of this size for each measurement. */
    [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 64 * KIB,
    [CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO] = 64,
    [CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID] = -1,
    [CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT] = 1,
    [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 1,
    [CU_DEVICE_ATTRIBUTE_GPU_OVERLAP] = 1,
    [CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
    [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    [CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH] = 1,
    [CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR] = 1,
    [CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1,
};

static int slots[MAX_DEVICES];
static int visible_devices;

bool devices_discover(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");

    for (; !list && visible_devices < settings()->devices; visible_devices++)
        slots[visible_devices] = visible_devices;
    /* The list ends at its first bad entry. */
    for (char *end; list; list = *end == ',' ? end + 1 : NULL) {
        long slot = strtol(list, &end, 10);

        if (strncmp(list, "GPU-", 4) == 0)
            unimplemented("a UUID in CUDA_VISIBLE_DEVICES");
        if (end == list || slot < 0 || slot >= settings()->devices ||
            device_in_slot((int)slot) != CU_DEVICE_INVALID)
            break;
        slots[visible_devices++] = (int)slot;
    }
    return visible_devices;
}

CUresult device_check(CUdevice device)
{
    return device >= 0 && device < visible_devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

int device_slot(CUdevice device)
{
    return slots[device];
}

CUdevice device_in_slot(int slot)
{
    for (CUdevice device = 0; device < visible_devices; device++)
        if (slots[device] == slot)
            return device;
    return CU_DEVICE_INVALID;
}

CUresult device_check_location(const CUmemLocation *location)
{
    if (!location || location->type == CU_MEM_LOCATION_TYPE_INVALID)
        return CUDA_ERROR_INVALID_VALUE;
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_NOT_SUPPORTED;
    return device_check(location->id);
}

CUresult devices_apply_access(unsigned *devices, const CUmemAccessDesc *access, size_t count)
{
    if (count && !access)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        TRY(device_check_location(&access[i].location));
        if (access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            *devices |= 1U << access[i].location.id;
        else if (access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)
            *devices &= ~(1U << access[i].location.id);
        else if (access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
            unimplemented("read-only access");
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

int device_newest_ptx_isa(void)
{
    static const int isa_of_cuda_12[] = {80, 81, 82, 83, 84, 85, 85, 86, 87, 88};
    int version = settings()->driver_version;

    if (version >= 13000)
        return 90;
    return isa_of_cuda_12[smaller((version - 12000) / 10, COUNT_OF(isa_of_cuda_12) - 1)];
}

static CUresult check_query(const void *out, CUdevice device)
{
    return out ? device_check(device) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult give_text(char *out, int size, CUdevice device, const char *text)
{
    TRY(check_query(out, device));
    if (size <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    (void)snprintf(out, (size_t)size, "%s", text);
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceGet(CUdevice *device, int ordinal)
{
    TRY(check_query(device, ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceGetCount(int *count)
{
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    *count = visible_devices;
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceGetName(char *name, int size, CUdevice device)
{
    return give_text(name, size, device, "Stand-in GPU");
}

CUresult on_cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
    char text[] = "0000:01:00.0";

    TRY(device_check(device));
    text[6] = (char)(text[6] + slots[device]);
    return give_text(id, size, device, text);
}

CUresult on_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    TRY(check_query(uuid, device));
    *uuid = (CUuuid){"stand-in-gpu-00"};
    uuid->bytes[14] = (char)('0' + slots[device]);
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    return on_cuDeviceGetUuid_v2(uuid, device);
}

CUresult on_cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    TRY(check_query(bytes, device));
    *bytes = DEVICE_MEMORY_BYTES;
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    TRY(check_query(value, device));
    if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        *value = 1 + slots[device];
    else if (attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)
        *value = settings()->concurrent_managed_access;
    else
        *value = attributes[attribute];
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    TRY(on_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    return on_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult on_cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer)
{
    TRY(check_query(can_access, device));
    TRY(device_check(peer));
    *can_access = device != peer;
    return CUDA_SUCCESS;
}
