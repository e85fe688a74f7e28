#include "copy.h"

#include "array.h"
#include "handlers.h"
#include "operand.h"
#include "stream.h"

static struct extent extent_of(const CUDA_MEMCPY3D *params)
{
    return (struct extent){params->WidthInBytes, params->Height, params->Depth};
}

static bool is_empty(const CUDA_MEMCPY3D *params)
{
    return !params->WidthInBytes || !params->Height || !params->Depth;
}

static struct operand source_of(const CUDA_MEMCPY3D *params)
{
    bool on_host = params->srcMemoryType == CU_MEMORYTYPE_HOST;
    struct operand source = {.address = on_host ? (uintptr_t)params->srcHost : params->srcDevice,
                             .pitch = params->srcPitch,
                             .slice_pitch = params->srcPitch * params->srcHeight};

    source.address = operand_row(&source, params->srcY, params->srcZ) + params->srcXInBytes;
    return source;
}

static struct operand target_of(const CUDA_MEMCPY3D *params)
{
    bool on_host = params->dstMemoryType == CU_MEMORYTYPE_HOST;
    struct operand target = {.address = on_host ? (uintptr_t)params->dstHost : params->dstDevice,
                             .pitch = params->dstPitch,
                             .slice_pitch = params->dstPitch * params->dstHeight};

    target.address = operand_row(&target, params->dstY, params->dstZ) + params->dstXInBytes;
    return target;
}

CUresult copy_operation(const CUDA_MEMCPY3D *params, CUcontext context, struct operation **out)
{
    struct copy copy = {
        .params = *params, .source = source_of(params), .target = target_of(params)};
    bool from_array = params->srcMemoryType == CU_MEMORYTYPE_ARRAY;
    bool to_array = params->dstMemoryType == CU_MEMORYTYPE_ARRAY;
    struct extent extent = extent_of(params);

    if (is_empty(params) || params->srcLOD || params->dstLOD ||
        (params->Depth > 1 && ((!from_array && params->srcHeight < params->Height) ||
                               (!to_array && params->dstHeight < params->Height))))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(from_array ? array_operand(params->srcArray,
                                   (CUoffset3D){params->srcXInBytes, params->srcY, params->srcZ},
                                   extent, &copy.source)
                   : operand_classify(&copy.source, params->srcMemoryType, extent));
    TRY(to_array ? array_operand(params->dstArray,
                                 (CUoffset3D){params->dstXInBytes, params->dstY, params->dstZ},
                                 extent, &copy.target)
                 : operand_classify(&copy.target, params->dstMemoryType, extent));
    *out = operation_create(CU_GRAPH_NODE_TYPE_MEMCPY, context);
    (*out)->copy = copy;
    return CUDA_SUCCESS;
}

static bool copy_row(const struct copy *copy, size_t y, size_t z)
{
    uint64_t source = operand_row(&copy->source, y, z);
    uint64_t target = operand_row(&copy->target, y, z);

    for (size_t done = 0; done < copy->params.WidthInBytes;) {
        size_t size = copy->params.WidthInBytes - done;
        const char *from = operand_bytes(&copy->source, source + done, &size);
        char *to = operand_bytes(&copy->target, target + done, &size);

        if (!from || !to)
            return false;
        memmove(to, from, size);
        done += size;
    }
    return true;
}

bool copy_run(const struct copy *copy)
{
    for (size_t z = 0; z < copy->params.Depth; z++)
        for (size_t y = 0; y < copy->params.Height; y++)
            if (!copy_row(copy, y, z))
                return false;
    return true;
}

void copy_stage_source(struct copy *copy)
{
    struct extent extent = extent_of(&copy->params);
    struct copy to_staging = *copy;

    copy->staging = allocate(extent.width * extent.height * extent.depth);
    to_staging.target = (struct operand){.address = (uintptr_t)copy->staging,
                                         .pitch = extent.width,
                                         .slice_pitch = extent.width * extent.height,
                                         .place = PLACE_PAGEABLE};
    copy_run(&to_staging);
    copy->source = to_staging.target;
}

static bool is_host(enum place place)
{
    return place == PLACE_PAGEABLE || place == PLACE_PINNED;
}

/* The rules are those of "API synchronization behavior" in the driver's manual. */
static bool returns_when_complete(const struct copy *copy, enum copy_form form)
{
    enum place source = copy->source.place;
    enum place target = copy->target.place;

    if (target == PLACE_PAGEABLE || (is_host(source) && is_host(target)))
        return true;
    return form == SYNCHRONOUS &&
           (target != PLACE_DEVICE || source == PLACE_PINNED || source == PLACE_MANAGED);
}

CUresult copy_submit(const CUDA_MEMCPY3D *params, CUstream stream, enum copy_form form)
{
    struct operation *operation;

    TRY(form == SYNCHRONOUS ? stream_resolve_for_wait(&stream) : stream_resolve_for_work(&stream));
    if (!params)
        return CUDA_ERROR_INVALID_VALUE;
    if (is_empty(params))
        return CUDA_SUCCESS;
    TRY(copy_operation(params, stream->context, &operation));

    /* A node reads and writes host memory when its graph runs, pageable or not. */
    if (stream->capture)
        return stream_submit(stream, operation);
    if (returns_when_complete(&operation->copy, form)) {
        TRY(stream_submit(stream, operation));
        return stream_synchronise(stream);
    }
    if (operation->copy.source.place != PLACE_PAGEABLE)
        return stream_submit(stream, operation);

    /* Even the synchronous form returns once the source is staged, before the device has it. */
    CUresult result = form == SYNCHRONOUS ? stream_synchronise(stream) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS) {
        operation_release(operation);
        return result;
    }
    copy_stage_source(&operation->copy);
    return stream_submit(stream, operation);
}

static CUresult copy_linear(CUmemorytype target_type, uint64_t target, CUmemorytype source_type,
                            uint64_t source, size_t size, CUstream stream, enum copy_form form)
{
    CUDA_MEMCPY3D params = {.srcMemoryType = source_type,
                            .dstMemoryType = target_type,
                            .WidthInBytes = size,
                            .Height = 1,
                            .Depth = 1};

    if (source_type == CU_MEMORYTYPE_HOST)
        params.srcHost = as_pointer(source);
    else
        params.srcDevice = source;
    if (target_type == CU_MEMORYTYPE_HOST)
        params.dstHost = as_pointer(target);
    else
        params.dstDevice = target;
    return copy_submit(&params, stream, form);
}

static CUresult copy_plane(const CUDA_MEMCPY2D *plane, CUstream stream, enum copy_form form)
{
    if (!plane)
        return CUDA_ERROR_INVALID_VALUE;

    const CUDA_MEMCPY3D params = {.srcXInBytes = plane->srcXInBytes,
                                  .srcY = plane->srcY,
                                  .srcMemoryType = plane->srcMemoryType,
                                  .srcHost = plane->srcHost,
                                  .srcDevice = plane->srcDevice,
                                  .srcArray = plane->srcArray,
                                  .srcPitch = plane->srcPitch,
                                  .dstXInBytes = plane->dstXInBytes,
                                  .dstY = plane->dstY,
                                  .dstMemoryType = plane->dstMemoryType,
                                  .dstHost = plane->dstHost,
                                  .dstDevice = plane->dstDevice,
                                  .dstArray = plane->dstArray,
                                  .dstPitch = plane->dstPitch,
                                  .WidthInBytes = plane->WidthInBytes,
                                  .Height = plane->Height,
                                  .Depth = 1};
    return copy_submit(&params, stream, form);
}

CUresult on_cuMemcpy(CUdeviceptr target, CUdeviceptr source, size_t size)
{
    return copy_linear(CU_MEMORYTYPE_UNIFIED, target, CU_MEMORYTYPE_UNIFIED, source, size, NULL,
                       SYNCHRONOUS);
}

CUresult on_cuMemcpyHtoD_v2(CUdeviceptr target, const void *source, size_t size)
{
    return copy_linear(CU_MEMORYTYPE_DEVICE, target, CU_MEMORYTYPE_HOST, (uintptr_t)source, size,
                       NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyDtoH_v2(void *target, CUdeviceptr source, size_t size)
{
    return copy_linear(CU_MEMORYTYPE_HOST, (uintptr_t)target, CU_MEMORYTYPE_DEVICE, source, size,
                       NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyDtoD_v2(CUdeviceptr target, CUdeviceptr source, size_t size)
{
    return copy_linear(CU_MEMORYTYPE_DEVICE, target, CU_MEMORYTYPE_DEVICE, source, size, NULL,
                       SYNCHRONOUS);
}

CUresult on_cuMemcpy2D_v2(const CUDA_MEMCPY2D *plane)
{
    return copy_plane(plane, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *plane)
{
    return copy_plane(plane, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpy3D_v2(const CUDA_MEMCPY3D *params)
{
    return copy_submit(params, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream)
{
    return copy_linear(CU_MEMORYTYPE_UNIFIED, target, CU_MEMORYTYPE_UNIFIED, source, size, stream,
                       ASYNCHRONOUS);
}

CUresult on_cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void *source, size_t size,
                                 CUstream stream)
{
    return copy_linear(CU_MEMORYTYPE_DEVICE, target, CU_MEMORYTYPE_HOST, (uintptr_t)source, size,
                       stream, ASYNCHRONOUS);
}

CUresult on_cuMemcpyDtoHAsync_v2(void *target, CUdeviceptr source, size_t size, CUstream stream)
{
    return copy_linear(CU_MEMORYTYPE_HOST, (uintptr_t)target, CU_MEMORYTYPE_DEVICE, source, size,
                       stream, ASYNCHRONOUS);
}

CUresult on_cuMemcpyDtoDAsync_v2(CUdeviceptr target, CUdeviceptr source, size_t size,
                                 CUstream stream)
{
    return copy_linear(CU_MEMORYTYPE_DEVICE, target, CU_MEMORYTYPE_DEVICE, source, size, stream,
                       ASYNCHRONOUS);
}

CUresult on_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *plane, CUstream stream)
{
    return copy_plane(plane, stream, ASYNCHRONOUS);
}

CUresult on_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *params, CUstream stream)
{
    return copy_submit(params, stream, ASYNCHRONOUS);
}
