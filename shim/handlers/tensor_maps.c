/* shim/handlers/tensor_maps.c: the calls that fill in a tensor map. */
#include "shim/handlers/handlers.h"
#include "shim/recorder.h"
#include "shim/tensor_map.h"

static void remember(const CUtensorMap *map, struct mapped_tensor tensor)
{
    recorder_lock();
    tensor_map_remember(map, tensor);
    recorder_unlock();
}

/* The encoders differ only in how a tile is picked, which is given between these parameters. */
#define ENCODER(name, tile_params, tile_args)                                                      \
    CUresult on_##name(const struct call *call, CUtensorMap *map, CUtensorMapDataType type,        \
                       cuuint32_t rank, void *address, const cuuint64_t *sizes,                    \
                       const cuuint64_t *strides, UNWRAP tile_params, CUtensorMapSwizzle swizzle,  \
                       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)             \
    {                                                                                              \
        CUresult result = REAL(call, name)(map, type, rank, address, sizes, strides,               \
                                           UNWRAP tile_args, swizzle, promotion, fill);            \
                                                                                                   \
        if (result == CUDA_SUCCESS)                                                                \
            remember(map, tensor_map_describe(type, rank, address, sizes, strides, interleave));   \
        return result;                                                                             \
    }

// clang-format off
ENCODER(cuTensorMapEncodeTiled,
        (const cuuint32_t *box, const cuuint32_t *element_strides, CUtensorMapInterleave interleave),
        (box, element_strides, interleave))
ENCODER(cuTensorMapEncodeIm2col,
        (const int *lower, const int *upper, cuuint32_t channels, cuuint32_t pixels,
         const cuuint32_t *element_strides, CUtensorMapInterleave interleave),
        (lower, upper, channels, pixels, element_strides, interleave))
ENCODER(cuTensorMapEncodeIm2colWide,
        (int lower, int upper, cuuint32_t channels, cuuint32_t pixels,
         const cuuint32_t *element_strides, CUtensorMapInterleave interleave,
         CUtensorMapIm2ColWideMode mode),
        (lower, upper, channels, pixels, element_strides, interleave, mode))
// clang-format on

CUresult on_cuTensorMapReplaceAddress(const struct call *call, CUtensorMap *map, void *address)
{
    struct mapped_tensor tensor;

    recorder_lock();
    bool known = map && tensor_map_find(map, &tensor);
    recorder_unlock();
    CUresult result = REAL(call, cuTensorMapReplaceAddress)(map, address);

    if (result == CUDA_SUCCESS && known) {
        tensor.range.base = (uintptr_t)address;
        remember(map, tensor);
    }
    return result;
}
