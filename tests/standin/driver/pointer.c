/* Questions about an address. */
#include "arena.h"
#include "context.h"
#include "gate.h"
#include "handlers.h"
#include "region.h"
#include "support.h"
#include "vmm.h"

/* Pool memory is no longer the program's once its free is queued. */
static const struct region *visible_region(uint64_t address)
{
    const struct region *region = region_find(address);

    if (region && region->kind == REGION_POOL && !region->outstanding && !region->graph_owned)
        return NULL;
    return region && region->kind == REGION_ARRAY ? NULL : region;
}

CUresult on_cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    const struct region *region = visible_region(address);

    if (!region || region->kind == REGION_REGISTERED)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = region->base;
    if (size)
        *size = region->size;
    return CUDA_SUCCESS;
}

/* The size of the attribute's value, or 0 if there is no such attribute. */
static size_t attribute_size(CUpointer_attribute attribute)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return sizeof(uint64_t);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return sizeof(uint32_t);
    default:
        if (attribute >= 1 && attribute <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE)
            stop("pointer attribute %d is not implemented", (int)attribute);
        return 0;
    }
}

/* For a mapping this is its reservation, holes included. */
static struct claim range_of(const struct region *region)
{
    struct claim range = {.base = region->base, .size = region->size};

    if (region->kind == REGION_MAPPING)
        arena_find(region->base, &range);
    return range;
}

static bool is_open_here(const struct region *region)
{
    return !context_current() || region_is_open_to(region, context_current());
}

static uint64_t attribute_value(const struct region *region, CUpointer_attribute attribute,
                                uint64_t address)
{
    uint64_t offset = address - region->base;
    bool host_reaches = region_is_host_memory(region) || region->kind == REGION_MANAGED;

    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return (uintptr_t)region->context;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return region_is_host_memory(region) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        if (!is_open_here(region))
            return 0;
        return region_is_host_only(region) ? region->twin->base + offset : address;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return host_reaches ? (uintptr_t)region->host + offset : 0;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return region->id;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return region->kind == REGION_MANAGED;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return range_of(region).base;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return range_of(region).size;
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return true;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return !is_open_here(region) || (region->kind == REGION_MAPPING && !region->accessible)
                   ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE
                   : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return region->base;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return region->size;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return region->device;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return (uintptr_t)region->pool;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return region->physical ? region->physical->properties.requestedHandleTypes : 0;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return region->kind == REGION_DEVICE;
    default:
        return 0;
    }
}

/* Sets `value` to the default and returns false if the address has no such attribute. */
static bool look_up(CUpointer_attribute attribute, uint64_t address, uint64_t *value)
{
    const struct region *region = visible_region(address);
    struct claim hole;

    if (region) {
        *value = attribute_value(region, attribute, address);
        return *value || (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER &&
                          attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
    }
    *value = attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? (uint64_t)CU_DEVICE_INVALID : 0;
    if (!arena_find(address, &hole) || !hole.is_reservation)
        return false;
    if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *value = hole.base;
    else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        *value = hole.size;
    else
        return attribute == CU_POINTER_ATTRIBUTE_MAPPED;
    return true;
}

static void store(void *out, CUpointer_attribute attribute, uint64_t value)
{
    uint32_t narrow = (uint32_t)value;

    if (attribute_size(attribute) == sizeof(narrow))
        memcpy(out, &narrow, sizeof(narrow));
    else
        memcpy(out, &value, sizeof(value));
}

CUresult on_cuPointerGetAttribute(void *out, CUpointer_attribute attribute, CUdeviceptr address)
{
    uint64_t value;

    if (!out || !attribute_size(attribute) || !look_up(attribute, address, &value))
        return CUDA_ERROR_INVALID_VALUE;
    store(out, attribute, value);
    return CUDA_SUCCESS;
}

CUresult on_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **outs,
                                   CUdeviceptr address)
{
    if (!count || !attributes || !outs)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) {
        uint64_t value;

        if (!outs[i] || !attribute_size(attributes[i]))
            return CUDA_ERROR_INVALID_VALUE;
        look_up(attributes[i], address, &value);
        store(outs[i], attributes[i], value);
    }
    return CUDA_SUCCESS;
}
