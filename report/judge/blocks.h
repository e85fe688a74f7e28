/* report/judge/blocks.h: sums up blocks of floats with vector instructions, on several threads.
 *
 * The scalar code in compare_values.c is the definition. A summary holds exactly what that would
 * find, or says that the block is not plain, and the block is then gone through one by one. */
#pragma once

#include "report/judge/noise.h"

/* A block's sums are taken in so many lanes, by the element's place, by scalar and vector code
 * alike. Their rounding is therefore the same on every CPU and with any number of threads. */
enum { BLOCK_ELEMENTS = 512, SUM_LANES = 16 };

/* Attention masks are numbers below this. They would swamp the RMS and hide every error. */
#define MASK_LEVEL (-5000.0)

enum vectors { VECTORS_NONE, VECTORS_AVX2, VECTORS_AVX512 };

/* The widest that this CPU has. */
enum vectors vectors_available(void);

/* Of a block's eager elements. Plain: all are zeros or normal numbers, and none is a mask. */
struct block_scale {
    double squares;
    double fourth_powers;
    int32_t exponents;
    uint32_t nonzero;
    uint32_t selected;
    bool has_negatives;
    bool exceeds_one;
    bool is_plain;
};

/* Plain: so is its scale, and all errors are finite. The first three are the largest. */
struct block_errors {
    double absolute;
    double relative;
    double scaled;
    double times_values;
    double squares;
    bool any_differs;
    bool past_tolerance;
    bool is_plain;
};

struct block {
    struct block_scale scale;
    struct block_errors errors;
};

/* Two arrays, whose elements correspond by their places. */
struct float_arrays {
    enum vectors vectors;
    enum dtype dtype;
    const void *eager;
    const void *replay;
    const uint8_t *mask; /* as a question's */
    uint64_t count;      /* a multiple of SUM_LANES; only the last block is short */
    struct block *blocks;
};

bool blocks_take(enum dtype dtype);
void blocks_measure_scale(const struct float_arrays *arrays);

/* After the scale, for the blocks that lie wholly within the first `count` elements. */
void blocks_measure_errors(const struct float_arrays *arrays, uint64_t count, double rms,
                           struct tolerance tolerance);

static inline double sum_of_lanes(const double lanes[SUM_LANES])
{
    double quarters[4];

    for (int i = 0; i < 4; i++)
        quarters[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]);
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}
