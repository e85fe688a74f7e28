#include "operand.h"

#include "arena.h"
#include "region.h"
#include "support.h"

static bool measure(const struct operand *operand, struct extent extent, uint64_t *bytes)
{
    uint64_t rows;
    uint64_t slices;

    return !__builtin_mul_overflow(extent.height - 1, operand->pitch, &rows) &&
           !__builtin_mul_overflow(extent.depth - 1, operand->slice_pitch, &slices) &&
           !__builtin_add_overflow(rows, slices, bytes) &&
           !__builtin_add_overflow(*bytes, extent.width, bytes);
}

static bool has_type(const struct region *region, CUmemorytype type)
{
    if (type == CU_MEMORYTYPE_HOST)
        return !region || !arena_contains(region->base);
    if (type == CU_MEMORYTYPE_DEVICE)
        return region && !region_is_host_only(region);
    return type == CU_MEMORYTYPE_UNIFIED;
}

CUresult operand_classify(struct operand *operand, CUmemorytype type, struct extent extent)
{
    const struct region *region = region_find(operand->address);
    uint64_t bytes;

    if (!operand->address || !has_type(region, type) || !measure(operand, extent, &bytes) ||
        (extent.height > 1 && operand->pitch < extent.width))
        return CUDA_ERROR_INVALID_VALUE;
    if (region ? !regions_cover(operand->address, bytes) : arena_contains(operand->address))
        return CUDA_ERROR_INVALID_VALUE;

    operand->owner = region ? region->context : NULL;
    operand->device = region ? region->device : 0;
    if (!region)
        operand->place = PLACE_PAGEABLE;
    else if (region_is_host_memory(region))
        operand->place = PLACE_PINNED;
    else
        operand->place = region->kind == REGION_MANAGED ? PLACE_MANAGED : PLACE_DEVICE;
    return CUDA_SUCCESS;
}

uint64_t operand_row(const struct operand *operand, size_t y, size_t z)
{
    return operand->address + y * operand->pitch + z * operand->slice_pitch;
}

char *operand_bytes(const struct operand *operand, uint64_t address, size_t *size)
{
    struct ptx_span span;

    if (operand->place == PLACE_PAGEABLE)
        return as_pointer(address);
    if (!region_span_for_copy(address, &span))
        return NULL;
    *size = smaller(*size, span.base + span.size - address);
    return (char *)span.host + (address - span.base);
}
