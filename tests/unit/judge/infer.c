#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "report/judge/infer.h"

enum { SIZE = 1024 };

static uint8_t memory[SIZE];

/* Like activations: of either sign, and spread over a few powers of two. */
static double activation(unsigned index)
{
    return sin(1.7 * index + 0.3) * (1 + cos(0.37 * index) / 2);
}

static uint64_t bits_of(enum dtype dtype, unsigned index)
{
    double wide = activation(index);
    float narrow = (float)(dtype == DTYPE_FLOAT16 ? wide * 0x1p-112 : wide);
    uint64_t wide_bits;
    uint32_t bits;

    memcpy(&wide_bits, &wide, sizeof wide);
    memcpy(&bits, &narrow, sizeof narrow);
    switch (dtype) {
    case DTYPE_FLOAT64:
        return wide_bits;
    case DTYPE_FLOAT32:
        return bits;
    case DTYPE_BFLOAT16:
        return bits >> 16;
    case DTYPE_FLOAT16:
        return (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff);
    case DTYPE_BOOL:
        return wide > 0;
    default:
        return (uint64_t)(int64_t)(wide * 30000);
    }
}

static void fill(enum dtype dtype, unsigned begin, unsigned end)
{
    for (unsigned at = begin; at < end; at += dtype_size(dtype)) {
        uint64_t bits = bits_of(dtype, at / dtype_size(dtype));

        memcpy(memory + at, &bits, dtype_size(dtype));
    }
}

static enum dtype settle_as(enum dtype declared, enum dtype held)
{
    fill(held, 0, SIZE);
    return settle_dtype(declared, memory, SIZE, NULL);
}

Test(infer, tells_the_usual_types_apart)
{
    static const enum dtype usual[] = {DTYPE_FLOAT64, DTYPE_FLOAT32, DTYPE_BFLOAT16, DTYPE_FLOAT16,
                                       DTYPE_INT64,   DTYPE_INT32,   DTYPE_BOOL};

    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++) {
        fill(usual[i], 0, SIZE);
        cr_expect_eq(infer_dtype(memory, SIZE, NULL), usual[i], "%s", dtype_names[usual[i]]);
    }
}

Test(infer, zeros_and_random_bits_have_no_type)
{
    cr_assert_eq(infer_dtype(memory, SIZE, NULL), DTYPE_UNKNOWN);
    for (unsigned at = 0; at < SIZE; at++)
        memory[at] = (uint8_t)(position_key(at) >> 32);
    cr_assert_eq(infer_dtype(memory, SIZE, NULL), DTYPE_UNKNOWN);
    cr_assert_eq(infer_dtype(memory, 0, NULL), DTYPE_UNKNOWN);
}

Test(infer, round_floats_and_masks_are_float32)
{
    float values[32];

    for (int i = 0; i < 32; i++)
        values[i] = i % 3 ? (float)i : -INFINITY;
    cr_assert_eq(infer_dtype(values, sizeof values, NULL), DTYPE_FLOAT32);
}

Test(infer, looks_only_where_the_mask_says)
{
    uint8_t mask[SIZE] = {0};

    fill(DTYPE_FLOAT32, 0, SIZE);
    fill(DTYPE_INT32, 64, 128);
    memset(mask + 64, 1, 64);
    cr_assert_eq(infer_dtype(memory, SIZE, mask), DTYPE_INT32);
    cr_assert_eq(infer_dtype(memory, SIZE, NULL), DTYPE_FLOAT32);
}

Test(settle, sees_through_bytes_that_hold_floats_and_floats_that_hold_integers)
{
    cr_assert_eq(settle_as(DTYPE_INT8, DTYPE_BFLOAT16), DTYPE_BFLOAT16);
    cr_assert_eq(settle_as(DTYPE_FLOAT32, DTYPE_INT32), DTYPE_INT32);
    cr_assert_eq(settle_as(DTYPE_UNKNOWN, DTYPE_FLOAT16), DTYPE_FLOAT16);
}

Test(settle, otherwise_trusts_the_record)
{
    cr_assert_eq(settle_as(DTYPE_INT8, DTYPE_INT8), DTYPE_INT8);
    cr_assert_eq(settle_as(DTYPE_INT32, DTYPE_FLOAT32), DTYPE_INT32);
    cr_assert_eq(settle_as(DTYPE_FLOAT32, DTYPE_BFLOAT16), DTYPE_FLOAT32);
    cr_assert_eq(settle_dtype(DTYPE_UINT8, memory, 32, NULL), DTYPE_UINT8);
}
