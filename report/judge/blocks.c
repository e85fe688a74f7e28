#include "report/judge/blocks.h"

#include <immintrin.h>
#include <math.h>

#include "report/judge/compare_parts.h"
#include "report/judge/parallel.h"

/* Only what the scalar code fuses may be fused. GCC keeps to that in ISO C. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

#define AVX2 __attribute__((target("avx2,fma,f16c,popcnt")))

/* About 0.2 ms of work, and so worth a thread. */
enum { BLOCKS_PER_THREAD = 2048 };

struct job {
    const struct float_arrays *arrays;
    double rms;
    struct tolerance tolerance;
};

/* One block of one array as float32. What the mask leaves out is 0, and so changes no sum. */
struct staged {
    const float *values;
    size_t count;
    size_t width;    /* of an element in the array */
    uintptr_t ahead; /* where a block lies that is soon to be staged, or may lie */
    uint32_t selected;
    _Alignas(64) float room[BLOCK_ELEMENTS];
};

/* The loops read from the cache, and would leave the memory idle meanwhile. */
static inline void fetch_ahead(const struct staged *block, size_t index)
{
    __builtin_prefetch((const void *)(block->ahead + index * block->width));
}

/* A quotient and a product round otherwise, so near the tolerance each element is tested. */
static inline bool is_surely_past(struct tolerance tolerance, const struct block_errors *errors)
{
    return tolerance.absolute == 0 && errors->relative > tolerance.relative * (1 + 1e-12);
}

static inline bool is_surely_within(struct tolerance tolerance, const struct block_errors *errors)
{
    return errors->relative < tolerance.relative * (1 - 1e-12);
}

AVX2 static inline double largest_of_four(__m256d four)
{
    __m128d two = _mm_max_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd(four, 1));

    return two[0] > two[1] ? two[0] : two[1];
}

#define NAMED(name) name##_avx2
#define TARGET AVX2
#define WIDTH 4
#define DOUBLES __m256d
#define INTEGERS __m256i
#define V(name) _mm256_##name
#define LOAD_FLOATS _mm_loadu_ps
#define LARGEST largest_of_four
#define LARGER_SIZE(size, x) _mm256_max_pd(size, ABS(x))
#define LARGER_SIZE_IF(size, x, a, test, b)                                                        \
    LARGER_SIZE(size, _mm256_and_pd(x, _mm256_cmp_pd(a, b, test)))
#define FLOATS __m256
#define LOAD_HALVES _mm_loadu_si128
#define ANY(lanes) _mm256_movemask_epi8((__m256i)(lanes))
#include "report/judge/blocks_vector.h"

#define LARGER_WITHOUT_SIGN 0xb
#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512dq")))
#define WIDTH 8
#define DOUBLES __m512d
#define INTEGERS __m512i
#define V(name) _mm512_##name
#define LOAD_FLOATS _mm256_loadu_ps
#define LARGEST _mm512_reduce_max_pd
#define LARGER_SIZE(size, x) _mm512_range_pd(size, x, LARGER_WITHOUT_SIGN)
#define LARGER_SIZE_IF(size, x, a, test, b)                                                        \
    _mm512_mask_range_pd(size, _mm512_cmp_pd_mask(a, b, test), size, x, LARGER_WITHOUT_SIGN)
#define FLOATS __m512
#define LOAD_HALVES _mm256_loadu_si256
#define ANY(lanes) _mm512_movepi32_mask((__m512i)(lanes))
#include "report/judge/blocks_vector.h"

/* Every CPU with AVX2 has F16C too. */
enum vectors vectors_available(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return VECTORS_NONE;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? VECTORS_AVX512
                                                                                   : VECTORS_AVX2;
}

bool blocks_take(enum dtype dtype)
{
    return dtype == DTYPE_FLOAT32 || dtype == DTYPE_BFLOAT16 || dtype == DTYPE_FLOAT16;
}

AVX2 static inline __m256i load_eight(const uint8_t *bytes, uint32_t width)
{
    return width == sizeof(float) ? _mm256_loadu_si256((const void *)bytes)
                                  : _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)bytes));
}

AVX2 static void stage(const struct float_arrays *arrays, const void *array, uint64_t block,
                       uint32_t count, struct staged *staged)
{
    uint32_t width = dtype_size(arrays->dtype);
    uint64_t offset = block * BLOCK_ELEMENTS * width;
    const uint8_t *bytes = (const uint8_t *)array + offset;
    const float *values = arrays->dtype == DTYPE_FLOAT32 ? (const float *)bytes : staged->room;
    uint32_t selected = count;

    if (arrays->dtype == DTYPE_BFLOAT16)
        (arrays->vectors == VECTORS_AVX512 ? widen_bfloat16_avx512
                                           : widen_bfloat16_avx2)(bytes, count, staged->room);
    else if (arrays->dtype == DTYPE_FLOAT16)
        for (size_t i = 0; i < count; i += 8)
            _mm256_store_ps(staged->room + i,
                            _mm256_cvtph_ps(_mm_loadu_si128((const void *)(bytes + 2 * i))));
    const uint8_t *mask = arrays->mask ? arrays->mask + offset : NULL;

    for (size_t i = 0; mask && i < count; i += 8) {
        __m256 left_out =
            (__m256)_mm256_cmpeq_epi32(load_eight(mask + i * width, width), _mm256_setzero_si256());

        _mm256_store_ps(staged->room + i, _mm256_andnot_ps(left_out, _mm256_loadu_ps(values + i)));
        selected -= (uint32_t)__builtin_popcount((unsigned)_mm256_movemask_ps(left_out));
    }
    staged->values = mask ? staged->room : values;
    staged->count = count;
    staged->width = width;
    staged->ahead = (uintptr_t)bytes + 2 * BLOCK_ELEMENTS * width;
    staged->selected = selected;
}

static uint32_t length_of(const struct float_arrays *arrays, uint64_t block)
{
    return (uint32_t)smaller(BLOCK_ELEMENTS, arrays->count - block * BLOCK_ELEMENTS);
}

static void measure_scale(uint64_t block, const void *closure)
{
    const struct float_arrays *arrays = closure;
    struct block_scale *scale = &arrays->blocks[block].scale;
    uint32_t count = length_of(arrays, block);
    struct staged eager;

    stage(arrays, arrays->eager, block, count, &eager);
    *scale = (struct block_scale){.selected = eager.selected};
    (arrays->vectors == VECTORS_AVX512 ? scale_of_avx512 : scale_of_avx2)(&eager, scale);
}

static void measure_errors(uint64_t block, const void *closure)
{
    const struct job *job = closure;
    const struct float_arrays *arrays = job->arrays;
    struct block_errors *errors = &arrays->blocks[block].errors;
    uint32_t count = length_of(arrays, block);
    struct staged eager;
    struct staged replay;

    if (!arrays->blocks[block].scale.is_plain)
        return;
    stage(arrays, arrays->eager, block, count, &eager);
    stage(arrays, arrays->replay, block, count, &replay);
    /* The bits count: 0 and -0 differ. */
    errors->any_differs =
        memcmp((const void *)eager.values, (const void *)replay.values, count * sizeof(float)) != 0;
    errors->is_plain = true;
    if (errors->any_differs)
        (arrays->vectors == VECTORS_AVX512 ? errors_of_avx512 : errors_of_avx2)(&eager, &replay,
                                                                                job, errors);
}

static uint64_t blocks_in(uint64_t count)
{
    return (count + BLOCK_ELEMENTS - 1) / BLOCK_ELEMENTS;
}

void blocks_measure_scale(const struct float_arrays *arrays)
{
    parallel_for(blocks_in(arrays->count), BLOCKS_PER_THREAD, measure_scale, arrays);
}

void blocks_measure_errors(const struct float_arrays *arrays, uint64_t count, double rms,
                           struct tolerance tolerance)
{
    parallel_for(count >= arrays->count ? blocks_in(arrays->count) : count / BLOCK_ELEMENTS,
                 BLOCKS_PER_THREAD, measure_errors, &(struct job){arrays, rms, tolerance});
}
