/* Batches of copies. Those of one batch run in a seeded order, and none makes the call wait. */
#include "array.h"
#include "copy.h"
#include "handlers.h"
#include "stream.h"

/* The source fields of a CUDA_MEMCPY3D, or the target's. */
struct end {
    CUmemorytype type;
    CUdeviceptr address;
    CUarray array;
    CUoffset3D offset;
    size_t pitch;
    size_t height;
};

static size_t element_bytes(const CUmemcpy3DOperand *operand, size_t otherwise)
{
    return operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY
               ? array_element_bytes(operand->op.array.array)
               : otherwise;
}

static CUresult read_end(const CUmemcpy3DOperand *given, CUextent3D extent, size_t element,
                         struct end *out)
{
    if (given->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        *out = (struct end){.type = CU_MEMORYTYPE_ARRAY,
                            .array = given->op.array.array,
                            .offset = given->op.array.offset};
        out->offset.x *= element;
        return element_bytes(given, 0) == element ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    }

    size_t width = given->op.ptr.rowLength ? given->op.ptr.rowLength : extent.width;
    size_t height = given->op.ptr.layerHeight ? given->op.ptr.layerHeight : extent.height;
    if (given->type != CU_MEMCPY_OPERAND_TYPE_POINTER || width < extent.width ||
        height < extent.height)
        return CUDA_ERROR_INVALID_VALUE;
    *out = (struct end){.type = CU_MEMORYTYPE_UNIFIED,
                        .address = given->op.ptr.ptr,
                        .pitch = width * element,
                        .height = height};
    return CUDA_SUCCESS;
}

static CUresult prepare(const CUDA_MEMCPY3D_BATCH_OP *given, CUcontext context,
                        struct operation **out)
{
    size_t element = element_bytes(&given->src, element_bytes(&given->dst, 1));
    struct end source;
    struct end target;

    if (!given->srcAccessOrder || given->srcAccessOrder > CU_MEMCPY_SRC_ACCESS_ORDER_ANY ||
        given->flags > CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(read_end(&given->src, given->extent, element, &source));
    TRY(read_end(&given->dst, given->extent, element, &target));

    const CUDA_MEMCPY3D params = {.srcXInBytes = source.offset.x,
                                  .srcY = source.offset.y,
                                  .srcZ = source.offset.z,
                                  .srcMemoryType = source.type,
                                  .srcDevice = source.address,
                                  .srcArray = source.array,
                                  .srcPitch = source.pitch,
                                  .srcHeight = source.height,
                                  .dstXInBytes = target.offset.x,
                                  .dstY = target.offset.y,
                                  .dstZ = target.offset.z,
                                  .dstMemoryType = target.type,
                                  .dstDevice = target.address,
                                  .dstArray = target.array,
                                  .dstPitch = target.pitch,
                                  .dstHeight = target.height,
                                  .WidthInBytes = given->extent.width * element,
                                  .Height = given->extent.height,
                                  .Depth = given->extent.depth};
    TRY(copy_operation(&params, context, out));
    if (given->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)
        copy_stage_source(&(*out)->copy);
    return CUDA_SUCCESS;
}

CUresult on_cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed,
                                 unsigned long long flags, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    size_t ready = 0;

    if (failed)
        *failed = SIZE_MAX;
    TRY(stream_resolve_uncaptured(&stream));
    if (!count || !copies || flags || stream_is_legacy(stream))
        return CUDA_ERROR_INVALID_VALUE;

    struct operation **operations = allocate(count * sizeof(struct operation *));
    while (ready < count &&
           (result = prepare(&copies[ready], stream->context, &operations[ready])) == CUDA_SUCCESS)
        ready++;
    if (failed && ready < count)
        *failed = ready;
    shuffle(operations, sizeof(struct operation *), ready);
    for (size_t i = 0; i < ready; i++) {
        if (result == CUDA_SUCCESS)
            result = stream_submit(stream, operations[i]);
        else
            operation_release(operations[i]);
    }
    free(operations);
    return result;
}

CUresult on_cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies,
                                    unsigned long long flags, CUstream stream)
{
    return on_cuMemcpy3DBatchAsync(count, copies, NULL, flags, stream);
}

static bool are_run_starts(const size_t *starts, size_t runs, size_t count)
{
    for (size_t i = 1; i < runs; i++)
        if (starts[i] <= starts[i - 1])
            return false;
    return runs && starts[0] == 0 && starts[runs - 1] < count;
}

CUresult on_cuMemcpyBatchAsync(CUdeviceptr *targets, CUdeviceptr *sources, size_t *sizes,
                               size_t count, CUmemcpyAttributes *attributes, size_t *starts,
                               size_t runs, size_t *failed, CUstream stream)
{
    if (failed)
        *failed = SIZE_MAX;
    if (!targets || !sources || !sizes || !attributes || !starts ||
        !are_run_starts(starts, runs, count))
        return CUDA_ERROR_INVALID_VALUE;

    CUDA_MEMCPY3D_BATCH_OP *copies = allocate(count * sizeof(*copies));
    for (size_t i = 0, run = 0; i < count; i++) {
        run += run + 1 < runs && starts[run + 1] == i;
        copies[i] = (CUDA_MEMCPY3D_BATCH_OP){
            .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = sources[i]},
            .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = targets[i]},
            .extent = {sizes[i], 1, 1},
            .srcAccessOrder = attributes[run].srcAccessOrder,
            .flags = attributes[run].flags};
    }

    CUresult result = on_cuMemcpy3DBatchAsync(count, copies, failed, 0, stream);
    free(copies);
    return result;
}

CUresult on_cuMemcpyBatchAsync_v2(CUdeviceptr *targets, CUdeviceptr *sources, size_t *sizes,
                                  size_t count, CUmemcpyAttributes *attributes, size_t *starts,
                                  size_t runs, CUstream stream)
{
    return on_cuMemcpyBatchAsync(targets, sources, sizes, count, attributes, starts, runs, NULL,
                                 stream);
}
