/* A warp's matrix operations. In every layout, each four lanes hold one row of a fragment, which
 * is four words long. */
#include "execution.h"
#include "rounding.h"

#include <math.h>
#include <string.h>

enum { ROWS = 16, COLUMNS = 8, MAX_DEPTH = 32, SQUARES = 4, ROW_WORDS = 4, SIDE = 8 };

static unsigned bits_of(enum ptx_matrix_element element)
{
    if (element == PTX_MATRIX_S8)
        return 8;
    return element == PTX_MATRIX_F16 || element == PTX_MATRIX_BF16 ? 16 : 32;
}

static double single_value(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static double half_value(uint32_t bits)
{
    uint32_t sign = (bits & 0x8000) << 16;
    uint32_t magnitude = (bits & 0x7fff) << 13;

    if ((bits & 0x7c00) == 0x7c00)
        return single_value(sign | 0x7f800000 | magnitude);
    return single_value(sign | magnitude) * 0x1p112;
}

/* Element `index` of the packed `words`. */
static double element_at(const uint32_t *words, unsigned index, enum ptx_matrix_element element)
{
    unsigned offset = index * bits_of(element);
    uint32_t bits = words[offset / 32] >> offset % 32;

    switch (element) {
    case PTX_MATRIX_F32:
        return single_value(bits);
    case PTX_MATRIX_TF32:
        return single_value(bits & 0xffffe000);
    case PTX_MATRIX_F16:
        return half_value(bits);
    case PTX_MATRIX_BF16:
        return single_value(bits << 16);
    case PTX_MATRIX_S8:
        return (int8_t)bits;
    default:
        return (int32_t)bits;
    }
}

static uint32_t sum_bits(double sum, enum ptx_matrix_element element)
{
    if (element == PTX_MATRIX_S32)
        return (uint32_t)(int64_t)sum;
    if (element == PTX_MATRIX_F16)
        return (uint32_t)round_float(sum, PTX_F16, PTX_NEAREST, false);

    float single = (float)sum;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return isnan(single) ? 0x7fffffff : bits;
}

/* B is kept by column. */
struct factors {
    double a[ROWS][MAX_DEPTH];
    double b[COLUMNS][MAX_DEPTH];
};

static void gather_factors(const struct ptx_thread *lanes, struct factors *out)
{
    const struct ptx_product product = lanes->request.product;
    unsigned per_word = 32 / bits_of(product.factor);

    for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++) {
        const uint32_t *a = lanes[lane].request.fragments + PTX_FRAGMENT_A;
        const uint32_t *b = lanes[lane].request.fragments + PTX_FRAGMENT_B;
        unsigned row = lane / ROW_WORDS;

        for (unsigned i = 0; i < product.depth / ROW_WORDS; i++) {
            size_t word = i / per_word;
            size_t k = (word * ROW_WORDS + lane % ROW_WORDS) * per_word + i % per_word;

            out->a[row][k] = element_at(a + 2 * word, i % per_word, product.factor);
            out->a[row + SIDE][k] = element_at(a + 2 * word + 1, i % per_word, product.factor);
            out->b[row][k] = element_at(b, i, product.factor);
        }
    }
}

/* The manual leaves the order and rounding of the additions open, so the sum is rounded once. */
static void multiply(struct ptx_thread *lanes)
{
    const struct ptx_product product = lanes->request.product;
    struct factors factors;

    gather_factors(lanes, &factors);
    for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++) {
        uint32_t *fragments = lanes[lane].request.fragments;
        uint32_t results[4] = {0};

        for (unsigned i = 0; i < PTX_COUNT(results); i++) {
            const double *row = factors.a[lane / ROW_WORDS + i / 2 * SIDE];
            const double *column = factors.b[lane % ROW_WORDS * 2 + i % 2];
            double sum = element_at(fragments + PTX_FRAGMENT_C, i, product.sum);
            unsigned offset = i * bits_of(product.sum);

            for (unsigned k = 0; k < product.depth; k++)
                sum += row[k] * column[k];
            results[offset / 32] |= sum_bits(sum, product.sum) << offset % 32;
        }
        memcpy(fragments, results, sizeof results);
    }
}

/* Four matrices of 8 by 8 half-words. */
struct squares {
    uint16_t at[SQUARES][SIDE][SIDE];
};

static void move_rows(struct ptx_thread *lanes, struct squares *squares, bool to_lanes)
{
    for (unsigned lane = 0; lane < PTX_WARP_SIZE; lane++) {
        void *row = squares->at[lane / SIDE][lane % SIDE];
        void *held = lanes[lane].request.fragments;

        memcpy(to_lanes ? held : row, to_lanes ? row : held, SIDE * sizeof(uint16_t));
    }
}

static void move_fragments(struct ptx_thread *lanes, struct squares *squares, bool to_lanes)
{
    for (size_t lane = 0; lane < PTX_WARP_SIZE; lane++) {
        for (unsigned i = 0; i < SQUARES; i++) {
            void *pair = &squares->at[i][lane / ROW_WORDS][lane % ROW_WORDS * 2];
            void *held = &lanes[lane].request.fragments[i];

            memcpy(to_lanes ? held : pair, to_lanes ? pair : held, sizeof(uint32_t));
        }
    }
}

static void transpose(struct squares *squares)
{
    const struct squares old = *squares;

    for (unsigned i = 0; i < SQUARES; i++) {
        for (unsigned cell = 0; cell < SIDE * SIDE; cell++)
            squares->at[i][cell / SIDE][cell % SIDE] = old.at[i][cell % SIDE][cell / SIDE];
    }
}

static void rearrange(struct ptx_thread *lanes, enum ptx_collective operation)
{
    struct squares squares;

    (operation == PTX_ROWS_TO_FRAGMENTS ? move_rows : move_fragments)(lanes, &squares, false);
    if (operation == PTX_TRANSPOSE_FRAGMENTS || lanes->request.selector)
        transpose(&squares);
    (operation == PTX_FRAGMENTS_TO_ROWS ? move_rows : move_fragments)(lanes, &squares, true);
}

void matrix_answer(struct ptx_thread *lanes, uint32_t group, enum ptx_collective operation)
{
    if (group != UINT32_MAX)
        execution_fault(&lanes[__builtin_ctz(group)], PTX_TRAP,
                        "a matrix operation by part of a warp");
    if (operation == PTX_MATRIX_PRODUCT)
        multiply(lanes);
    else
        rearrange(lanes, operation);
}
