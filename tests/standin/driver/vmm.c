#include "vmm.h"

#include "arena.h"
#include "device.h"
#include "handlers.h"
#include "region.h"

#define GRANULARITY (2 * MIB)

CUmemGenericAllocationHandle physical_memory_create(struct backing *backing,
                                                    const CUmemAllocationProp *properties)
{
    struct physical_memory *memory = object_create(OBJECT_PHYSICAL_MEMORY, sizeof(*memory));

    memory->backing = backing;
    memory->properties = *properties;
    memory->handles = 1;
    return (uintptr_t)memory;
}

struct physical_memory *physical_memory_find(CUmemGenericAllocationHandle handle)
{
    struct physical_memory *memory = as_pointer(handle);

    return object_is(memory, OBJECT_PHYSICAL_MEMORY) && memory->handles ? memory : NULL;
}

static void destroy_if_unused(struct physical_memory *memory)
{
    if (memory->handles || memory->mappings)
        return;
    backing_release(memory->backing);
    object_destroy(&memory->object);
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_FABRIC)
        return CUDA_ERROR_NOT_SUPPORTED;
    return device_check_location(&properties->location);
}

static bool is_granular(uint64_t base, uint64_t size)
{
    return size && size % GRANULARITY == 0 && base % GRANULARITY == 0;
}

CUresult on_cuMemGetAllocationGranularity(size_t *granularity,
                                          const CUmemAllocationProp *properties,
                                          CUmemAllocationGranularity_flags option)
{
    TRY(check_properties(properties));
    if (!granularity || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return CUDA_ERROR_INVALID_VALUE;
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

/* The address is only a hint, and is never taken. */
CUresult on_cuMemAddressReserve(CUdeviceptr *out, size_t size, size_t alignment, CUdeviceptr hint,
                                unsigned long long flags)
{
    if (!out || !is_granular(hint, size) || (alignment & (alignment - 1)) || flags)
        return CUDA_ERROR_INVALID_VALUE;
    *out = arena_claim(size, alignment > GRANULARITY ? alignment : GRANULARITY, true);
    return *out ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult on_cuMemAddressFree(CUdeviceptr base, size_t size)
{
    struct claim claim;

    if (!arena_find(base, &claim) || !claim.is_reservation || claim.base != base ||
        claim.size != size || regions_overlap(base, size))
        return CUDA_ERROR_INVALID_VALUE;
    arena_release(base);
    return CUDA_SUCCESS;
}

CUresult on_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                        const CUmemAllocationProp *properties, unsigned long long flags)
{
    TRY(check_properties(properties));
    if (!handle || !is_granular(0, size) || flags)
        return CUDA_ERROR_INVALID_VALUE;

    struct backing *backing = backing_create(size, properties->location.id);
    if (!backing)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *handle = physical_memory_create(backing, properties);
    return CUDA_SUCCESS;
}

CUresult on_cuMemRelease(CUmemGenericAllocationHandle handle)
{
    struct physical_memory *memory = physical_memory_find(handle);

    if (!memory)
        return CUDA_ERROR_INVALID_VALUE;
    memory->handles--;
    destroy_if_unused(memory);
    return CUDA_SUCCESS;
}

CUresult on_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    const struct region *region = region_find((uintptr_t)address);

    if (!handle || !region || !region->physical)
        return CUDA_ERROR_INVALID_VALUE;
    region->physical->handles++;
    *handle = (uintptr_t)region->physical;
    return CUDA_SUCCESS;
}

CUresult on_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                   CUmemGenericAllocationHandle handle)
{
    const struct physical_memory *memory = physical_memory_find(handle);

    if (!properties || !memory)
        return CUDA_ERROR_INVALID_VALUE;
    *properties = memory->properties;
    return CUDA_SUCCESS;
}

CUresult on_cuMemMap(CUdeviceptr base, size_t size, size_t offset,
                     CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    struct physical_memory *memory = physical_memory_find(handle);
    struct claim claim;

    if (!memory || !is_granular(base, size) || offset || flags || size > memory->backing->size)
        return CUDA_ERROR_INVALID_VALUE;
    if (!arena_find(base, &claim) || !claim.is_reservation ||
        size > claim.base + claim.size - base || regions_overlap(base, size))
        return CUDA_ERROR_INVALID_VALUE;
    memory->mappings++;
    region_insert(&(struct region){.kind = REGION_MAPPING,
                                   .device = memory->properties.location.id,
                                   .physical = memory,
                                   .base = base,
                                   .size = size,
                                   .host = memory->backing->bytes,
                                   .backing = backing_retain(memory->backing)});
    return CUDA_SUCCESS;
}

static bool is_whole_mappings(uint64_t base, uint64_t size)
{
    do {
        const struct region *region = region_find(base);

        if (!region || region->kind != REGION_MAPPING || region->base != base ||
            region->size > size)
            return false;
        base += region->size;
        size -= region->size;
    } while (size);
    return true;
}

/* It does not wait, so queued work that needs the range will fault. */
CUresult on_cuMemUnmap(CUdeviceptr base, size_t size)
{
    if (!is_whole_mappings(base, size))
        return CUDA_ERROR_INVALID_VALUE;
    for (uint64_t address = base; address < base + size;) {
        struct region *region = region_find(address);

        address += region->size;
        region->physical->mappings--;
        destroy_if_unused(region->physical);
        region_destroy(region);
    }
    return CUDA_SUCCESS;
}

CUresult on_cuMemSetAccess(CUdeviceptr base, size_t size, const CUmemAccessDesc *access,
                           size_t count)
{
    if (!access || !count || !is_whole_mappings(base, size))
        return CUDA_ERROR_INVALID_VALUE;
    for (uint64_t address = base; address < base + size;) {
        struct region *region = region_find(address);
        unsigned devices = region->devices;

        TRY(devices_apply_access(&devices, access, count));
        region->devices = devices;
        region->accessible = devices != 0;
        address += region->size;
    }
    return CUDA_SUCCESS;
}

CUresult on_cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                           CUdeviceptr address)
{
    const struct region *region = region_find(address);

    TRY(device_check_location(location));
    if (!flags || !region || region->kind != REGION_MAPPING)
        return CUDA_ERROR_INVALID_VALUE;
    *flags = region->devices >> location->id & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                 : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}
