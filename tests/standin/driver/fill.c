#include "fill.h"

#include "handlers.h"
#include "operand.h"
#include "stream.h"

CUresult fill_operation(const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context,
                        struct operation **out)
{
    struct fill fill = {.params = *params,
                        .target = {.address = params->dst, .pitch = params->pitch}};
    struct extent extent = {.height = params->height, .depth = 1};
    unsigned element = params->elementSize;

    if ((element != 1 && element != 2 && element != 4) || !params->width || !params->height ||
        params->dst % element || (params->height > 1 && params->pitch % element) ||
        __builtin_mul_overflow(params->width, element, &extent.width))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(operand_classify(&fill.target, CU_MEMORYTYPE_DEVICE, extent));
    *out = operation_create(CU_GRAPH_NODE_TYPE_MEMSET, context);
    (*out)->fill = fill;
    return CUDA_SUCCESS;
}

/* Writes one element, then doubles what is written. Host and device are little-endian. */
static void repeat_element(char *bytes, size_t size, const CUDA_MEMSET_NODE_PARAMS *params)
{
    memcpy(bytes, &params->value, smaller(params->elementSize, size));
    for (size_t done = params->elementSize; done < size; done *= 2)
        memcpy(bytes + done, bytes, smaller(done, size - done));
}

bool fill_run(const struct fill *fill)
{
    size_t row_bytes = fill->params.width * fill->params.elementSize;

    for (size_t y = 0; y < fill->params.height; y++) {
        for (size_t done = 0; done < row_bytes;) {
            size_t size = row_bytes - done;
            char *bytes =
                operand_bytes(&fill->target, operand_row(&fill->target, y, 0) + done, &size);

            if (!bytes)
                return false;
            repeat_element(bytes, size, &fill->params);
            done += size;
        }
    }
    return true;
}

static CUresult fill_in_stream(CUDA_MEMSET_NODE_PARAMS params, CUstream stream)
{
    struct operation *operation;

    TRY(stream_resolve_for_work(&stream));
    if (!params.width || !params.height)
        return CUDA_SUCCESS;
    TRY(fill_operation(&params, stream->context, &operation));
    return stream_submit(stream, operation);
}

/* These forms wait only when the host can see the target. */
static CUresult fill_in_default_stream(CUDA_MEMSET_NODE_PARAMS params)
{
    struct operation *operation;
    CUstream stream = NULL;

    TRY(stream_resolve_uncaptured(&stream));
    if (!params.width || !params.height)
        return CUDA_SUCCESS;
    TRY(fill_operation(&params, stream->context, &operation));

    bool waits = operation->fill.target.place != PLACE_DEVICE;
    TRY(stream_submit(stream, operation));
    return waits ? stream_synchronise(stream) : CUDA_SUCCESS;
}

static CUDA_MEMSET_NODE_PARAMS plane(CUdeviceptr target, size_t pitch, unsigned value,
                                     unsigned element_size, size_t width, size_t height)
{
    return (CUDA_MEMSET_NODE_PARAMS){target, pitch, value, element_size, width, height};
}

CUresult on_cuMemsetD8_v2(CUdeviceptr target, unsigned char value, size_t count)
{
    return fill_in_default_stream(plane(target, 0, value, sizeof(value), count, 1));
}

CUresult on_cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream)
{
    return fill_in_stream(plane(target, 0, value, sizeof(value), count, 1), stream);
}

CUresult on_cuMemsetD2D8_v2(CUdeviceptr target, size_t pitch, unsigned char value, size_t width,
                            size_t height)
{
    return fill_in_default_stream(plane(target, pitch, value, sizeof(value), width, height));
}

CUresult on_cuMemsetD2D8Async(CUdeviceptr target, size_t pitch, unsigned char value, size_t width,
                              size_t height, CUstream stream)
{
    return fill_in_stream(plane(target, pitch, value, sizeof(value), width, height), stream);
}

CUresult on_cuMemsetD16_v2(CUdeviceptr target, unsigned short value, size_t count)
{
    return fill_in_default_stream(plane(target, 0, value, sizeof(value), count, 1));
}

CUresult on_cuMemsetD16Async(CUdeviceptr target, unsigned short value, size_t count,
                             CUstream stream)
{
    return fill_in_stream(plane(target, 0, value, sizeof(value), count, 1), stream);
}

CUresult on_cuMemsetD2D16_v2(CUdeviceptr target, size_t pitch, unsigned short value, size_t width,
                             size_t height)
{
    return fill_in_default_stream(plane(target, pitch, value, sizeof(value), width, height));
}

CUresult on_cuMemsetD2D16Async(CUdeviceptr target, size_t pitch, unsigned short value, size_t width,
                               size_t height, CUstream stream)
{
    return fill_in_stream(plane(target, pitch, value, sizeof(value), width, height), stream);
}

CUresult on_cuMemsetD32_v2(CUdeviceptr target, unsigned value, size_t count)
{
    return fill_in_default_stream(plane(target, 0, value, sizeof(value), count, 1));
}

CUresult on_cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream)
{
    return fill_in_stream(plane(target, 0, value, sizeof(value), count, 1), stream);
}

CUresult on_cuMemsetD2D32_v2(CUdeviceptr target, size_t pitch, unsigned value, size_t width,
                             size_t height)
{
    return fill_in_default_stream(plane(target, pitch, value, sizeof(value), width, height));
}

CUresult on_cuMemsetD2D32Async(CUdeviceptr target, size_t pitch, unsigned value, size_t width,
                               size_t height, CUstream stream)
{
    return fill_in_stream(plane(target, pitch, value, sizeof(value), width, height), stream);
}
