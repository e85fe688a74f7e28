/* Tensor maps. No kernel here can use one, so a map holds its address and a digest of the rest. */
#include "gate.h"
#include "handlers.h"
#include "support.h"

enum { MAX_RANK = 5, MAX_BOX_SIDE = 256, MAX_STEP = 8, MAX_PIXELS = 1024, MAP_ALIGNMENT = 64 };

/* No header says where a map keeps its address, so no word of it looks like a pointer. */
struct encoding {
    uint64_t digest;
    uint64_t alignment;
    uint64_t inverted_address;
    uint64_t unused[13];
};

_Static_assert(sizeof(struct encoding) == sizeof(CUtensorMap), "it fills the map");

struct tensor {
    CUtensorMapDataType type;
    unsigned rank;
    const cuuint64_t *sizes;
    const cuuint64_t *strides;
    const cuuint32_t *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
};

static uint64_t digest_with(uint64_t digest, uint64_t value)
{
    return (digest ^ value) * 0x100000001b3 + 1;
}

static uint64_t element_bytes(CUtensorMapDataType type)
{
    static const uint8_t bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

    if (type >= COUNT_OF(bytes) && type <= CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B)
        unimplemented("a packed type");
    return type < COUNT_OF(bytes) ? bytes[type] : 0;
}

static uint64_t alignment_of(const struct tensor *tensor)
{
    return tensor->interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
}

/* `row` counts the elements along the box's innermost side. */
static bool has_valid_modes(const struct tensor *tensor, uint64_t row)
{
    if (tensor->interleave > CU_TENSOR_MAP_INTERLEAVE_32B ||
        tensor->swizzle > CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B ||
        tensor->promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B ||
        tensor->fill > CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA ||
        (tensor->fill && tensor->type < CU_TENSOR_MAP_DATA_TYPE_FLOAT16))
        return false;
    if (tensor->interleave)
        return tensor->rank >= 3 && (tensor->interleave == CU_TENSOR_MAP_INTERLEAVE_16B ||
                                     tensor->swizzle == CU_TENSOR_MAP_SWIZZLE_32B);
    return !tensor->swizzle || row * element_bytes(tensor->type) <=
                                   16U << smaller(tensor->swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
}

static CUresult store(CUtensorMap *map, struct encoding encoding, const void *address)
{
    if (!map || (uintptr_t)map % MAP_ALIGNMENT || !address ||
        (uintptr_t)address % encoding.alignment)
        return CUDA_ERROR_INVALID_VALUE;
    encoding.inverted_address = ~(uintptr_t)address;
    memcpy((void *)map, &encoding, sizeof(encoding));
    return CUDA_SUCCESS;
}

static CUresult encode(CUtensorMap *map, const void *address, const struct tensor *tensor,
                       uint64_t row, uint64_t digest)
{
    if (!element_bytes(tensor->type) || !tensor->sizes || !tensor->strides || !tensor->steps ||
        !has_valid_modes(tensor, row))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < tensor->rank; i++) {
        uint64_t stride = i ? tensor->strides[i - 1] : 0;

        if (!tensor->sizes[i] || tensor->sizes[i] > (uint64_t)1 << 32 || stride >> 40 ||
            stride % alignment_of(tensor) || !tensor->steps[i] || tensor->steps[i] > MAX_STEP)
            return CUDA_ERROR_INVALID_VALUE;
        digest = digest_with(digest_with(digest, tensor->sizes[i]), stride << 4 | tensor->steps[i]);
    }
    digest = digest_with(digest, tensor->type << 16 | tensor->interleave << 12 |
                                     tensor->swizzle << 8 | tensor->promotion << 4 | tensor->fill);
    return store(map, (struct encoding){.digest = digest, .alignment = alignment_of(tensor)},
                 address);
}

CUresult on_cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                   void *address, const cuuint64_t *sizes,
                                   const cuuint64_t *strides, const cuuint32_t *box,
                                   const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                   CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                   CUtensorMapFloatOOBfill fill)
{
    const struct tensor tensor = {type,       rank,    sizes,     strides, steps,
                                  interleave, swizzle, promotion, fill};
    uint64_t digest = 0;

    if (!rank || rank > MAX_RANK || !box || (!interleave && box[0] * element_bytes(type) % 16))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < rank; i++) {
        if (!box[i] || box[i] > MAX_BOX_SIDE)
            return CUDA_ERROR_INVALID_VALUE;
        digest = digest_with(digest, box[i]);
    }
    return encode(map, address, &tensor, box[0], digest);
}

/* The corners are offsets from the two ends of each of the first `sides` spatial dimensions. */
static CUresult encode_columns(CUtensorMap *map, const void *address, const struct tensor *tensor,
                               unsigned sides, const int *lower, const int *upper,
                               unsigned channels, unsigned pixels)
{
    uint64_t digest = digest_with(channels, pixels);

    if (tensor->rank < 3 || tensor->rank > MAX_RANK || !tensor->sizes || !lower || !upper ||
        !channels || channels > MAX_BOX_SIDE || !pixels || pixels > MAX_PIXELS)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < sides; i++) {
        int limit = 1 << (16 / sides - 1);

        if (lower[i] < -limit || lower[i] >= limit || upper[i] < -limit || upper[i] >= limit ||
            (int64_t)(tensor->sizes[i + 1] + upper[i] - lower[i]) <= 0)
            return CUDA_ERROR_INVALID_VALUE;
        digest = digest_with(digest_with(digest, lower[i]), upper[i]);
    }
    return encode(map, address, tensor, channels, digest);
}

CUresult on_cuTensorMapEncodeIm2col(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                    void *address, const cuuint64_t *sizes,
                                    const cuuint64_t *strides, const int *lower, const int *upper,
                                    cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
                                    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    const struct tensor tensor = {type,       rank,    sizes,     strides, steps,
                                  interleave, swizzle, promotion, fill};

    return encode_columns(map, address, &tensor, rank - 2, lower, upper, channels, pixels);
}

CUresult on_cuTensorMapEncodeIm2colWide(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                        void *address, const cuuint64_t *sizes,
                                        const cuuint64_t *strides, int lower, int upper,
                                        cuuint32_t channels, cuuint32_t pixels,
                                        const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                        CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
                                        CUtensorMapL2promotion promotion,
                                        CUtensorMapFloatOOBfill fill)
{
    const struct tensor tensor = {type,       rank,    sizes,     strides, steps,
                                  interleave, swizzle, promotion, fill};

    if (mode > CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 || swizzle < CU_TENSOR_MAP_SWIZZLE_64B ||
        swizzle > CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B)
        return CUDA_ERROR_INVALID_VALUE;
    return encode_columns(map, address, &tensor, 1, &lower, &upper, channels,
                          mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 ? 128 : pixels);
}

CUresult on_cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    struct encoding encoding = {0};

    if (map)
        memcpy(&encoding, (const void *)map, sizeof(encoding));
    if (encoding.alignment != 16 && encoding.alignment != 32)
        return CUDA_ERROR_INVALID_VALUE;
    return store(map, encoding, address);
}
