#include "array.h"

#include "context.h"
#include "copy.h"
#include "gate.h"
#include "handlers.h"
#include "region.h"

enum { MAX_SIDE = 1 << 17 };

struct CUarray_st {
    struct object object;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    size_t element_bytes;
    struct extent extent;
    uint64_t base;
    uint64_t region_id;
};

/* NULL also once its context has ended. */
static struct region *region_of(CUarray array)
{
    struct region *region = object_is(array, OBJECT_ARRAY) ? region_find(array->base) : NULL;

    return region && region->id == array->region_id ? region : NULL;
}

size_t array_element_bytes(CUarray array)
{
    return region_of(array) ? array->element_bytes : 0;
}

static bool fits(size_t offset, size_t size, size_t room)
{
    return offset <= room && size <= room - offset;
}

CUresult array_operand(CUarray array, CUoffset3D offset, struct extent extent, struct operand *out)
{
    const struct region *region = region_of(array);

    if (!region)
        return CUDA_ERROR_INVALID_HANDLE;
    if (offset.x % array->element_bytes || extent.width % array->element_bytes ||
        !fits(offset.x, extent.width, array->extent.width) ||
        !fits(offset.y, extent.height, array->extent.height) ||
        !fits(offset.z, extent.depth, array->extent.depth))
        return CUDA_ERROR_INVALID_VALUE;
    *out = (struct operand){.address = array->base + offset.x,
                            .pitch = array->extent.width,
                            .slice_pitch = array->extent.width * array->extent.height,
                            .place = PLACE_DEVICE,
                            .is_array = true,
                            .owner = region->context,
                            .device = region->device};
    out->address = operand_row(out, offset.y, offset.z);
    return CUDA_SUCCESS;
}

static size_t channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        unimplemented("this array format");
    }
}

CUresult on_cuArray3DCreate_v2(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *given)
{
    if (!out || !given || !given->Width || (given->Depth && !given->Height) ||
        given->Width > MAX_SIDE || given->Height > MAX_SIDE || given->Depth > MAX_SIDE ||
        (given->NumChannels != 1 && given->NumChannels != 2 && given->NumChannels != 4))
        return CUDA_ERROR_INVALID_VALUE;
    if (given->Flags & ~(unsigned)CUDA_ARRAY3D_SURFACE_LDST)
        unimplemented("this array flag");

    size_t element = channel_bytes(given->Format) * given->NumChannels;
    const struct extent extent = {given->Width * element, given->Height ? given->Height : 1,
                                  given->Depth ? given->Depth : 1};
    const struct region *region =
        region_allocate((struct region){.kind = REGION_ARRAY,
                                        .size = extent.width * extent.height * extent.depth,
                                        .context = context_current(),
                                        .device = context_current()->device,
                                        .accessible = true});
    if (!region)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *out = object_create(OBJECT_ARRAY, sizeof(**out));
    **out = (struct CUarray_st){(*out)->object, *given, element, extent, region->base, region->id};
    return CUDA_SUCCESS;
}

CUresult on_cuArrayCreate_v2(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *given)
{
    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    return on_cuArray3DCreate_v2(out,
                                 &(CUDA_ARRAY3D_DESCRIPTOR){given->Width, given->Height, 0,
                                                            given->Format, given->NumChannels, 0});
}

CUresult on_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *out, CUarray array)
{
    if (!region_of(array))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    *out = array->descriptor;
    return CUDA_SUCCESS;
}

CUresult on_cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *out, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR found;

    TRY(on_cuArray3DGetDescriptor_v2(&found, array));
    if (!out || found.Depth)
        return CUDA_ERROR_INVALID_VALUE;
    *out = (CUDA_ARRAY_DESCRIPTOR){found.Width, found.Height, found.Format, found.NumChannels};
    return CUDA_SUCCESS;
}

CUresult on_cuArrayDestroy(CUarray array)
{
    if (region_of(array))
        TRY(context_synchronise(region_of(array)->context));
    /* Another thread may have destroyed it during the wait. */
    if (!region_of(array))
        return CUDA_ERROR_INVALID_HANDLE;
    region_destroy(region_of(array));
    object_destroy(&array->object);
    return CUDA_SUCCESS;
}

static CUresult copy_row(CUDA_MEMCPY3D ends, size_t size, CUstream stream, enum copy_form form)
{
    ends.WidthInBytes = size;
    ends.Height = ends.Depth = 1;
    return copy_submit(&ends, stream, form);
}

CUresult on_cuMemcpyHtoA_v2(CUarray target, size_t target_offset, const void *source, size_t size)
{
    const CUDA_MEMCPY3D ends = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                .srcHost = source,
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = target,
                                .dstXInBytes = target_offset};

    return copy_row(ends, size, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyAtoH_v2(void *target, CUarray source, size_t source_offset, size_t size)
{
    const CUDA_MEMCPY3D ends = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                .srcArray = source,
                                .srcXInBytes = source_offset,
                                .dstMemoryType = CU_MEMORYTYPE_HOST,
                                .dstHost = target};

    return copy_row(ends, size, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyDtoA_v2(CUarray target, size_t target_offset, CUdeviceptr source, size_t size)
{
    const CUDA_MEMCPY3D ends = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = source,
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = target,
                                .dstXInBytes = target_offset};

    return copy_row(ends, size, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyAtoD_v2(CUdeviceptr target, CUarray source, size_t source_offset, size_t size)
{
    const CUDA_MEMCPY3D ends = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                .srcArray = source,
                                .srcXInBytes = source_offset,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = target};

    return copy_row(ends, size, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyAtoA_v2(CUarray target, size_t target_offset, CUarray source,
                            size_t source_offset, size_t size)
{
    const CUDA_MEMCPY3D ends = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                .srcArray = source,
                                .srcXInBytes = source_offset,
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = target,
                                .dstXInBytes = target_offset};

    return copy_row(ends, size, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyHtoAAsync_v2(CUarray target, size_t target_offset, const void *source,
                                 size_t size, CUstream stream)
{
    const CUDA_MEMCPY3D ends = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                .srcHost = source,
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = target,
                                .dstXInBytes = target_offset};

    return copy_row(ends, size, stream, ASYNCHRONOUS);
}

CUresult on_cuMemcpyAtoHAsync_v2(void *target, CUarray source, size_t source_offset, size_t size,
                                 CUstream stream)
{
    const CUDA_MEMCPY3D ends = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                .srcArray = source,
                                .srcXInBytes = source_offset,
                                .dstMemoryType = CU_MEMORYTYPE_HOST,
                                .dstHost = target};

    return copy_row(ends, size, stream, ASYNCHRONOUS);
}
