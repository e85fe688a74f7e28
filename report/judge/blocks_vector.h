/* report/judge/blocks_vector.h: the loops of blocks.c, which includes it for each instruction set.
 *
 * It takes the macros that it undefines at its end: the WIDTH of a vector of DOUBLES, V(name) for
 * the intrinsics, and so on. LARGER_SIZE(size, x) is the larger of `size` and |x|. */

#define WIDEN(floats) V(cvtps_pd)(LOAD_FLOATS(floats))
#define BITS(doubles) ((NAMED(bits))(doubles))
#define ABS(doubles) ((DOUBLES)(BITS(doubles) & INT64_MAX))

/* Two vectors at a time, so that no sum waits for its last addition. */
#define UNROLLED _Pragma("GCC unroll 2")

typedef int64_t NAMED(bits) __attribute__((vector_size(8 * WIDTH)));

TARGET static void NAMED(widen_bfloat16)(const uint8_t *bytes, uint32_t count, float *values)
{
    for (size_t i = 0; i < count; i += 2 * WIDTH) {
        INTEGERS words = V(cvtepu16_epi32)(LOAD_HALVES((const void *)(bytes + 2 * i)));

        V(storeu_ps)(values + i, (FLOATS)V(slli_epi32)(words, 16));
    }
}

/* What needs no doubles, and so goes twice as wide. Gives whether all is plain, but for NaNs. */
TARGET static bool NAMED(range_of)(const struct staged *block, struct block_scale *scale)
{
    enum { BIAS = 127, FRACTION_BITS = 23 };
    typedef uint32_t words __attribute__((vector_size(8 * WIDTH)));
    FLOATS lowest = {0};
    FLOATS highest = {0};
    words exponents = {0};
    words nonzero = {0};
    words least = ~(words){0}; /* the bits of a magnitude less 1, so that 0 is the most */

    for (size_t i = 0; i < block->count; i += 2 * WIDTH) {
        FLOATS value = V(loadu_ps)(block->values + i);
        words magnitude = (words)value & INT32_MAX;

        lowest = V(min_ps)(lowest, value);
        highest = V(max_ps)(highest, value);
        exponents += magnitude >> FRACTION_BITS;
        nonzero += (words)V(min_epu32)((INTEGERS)magnitude, V(set1_epi32)(1));
        least = (words)V(min_epu32)((INTEGERS)least, (INTEGERS)(magnitude - 1));
    }
    for (int lane = 0; lane < 2 * WIDTH; lane++) {
        scale->exponents += (int32_t)exponents[lane];
        scale->nonzero += nonzero[lane];
    }
    scale->exponents -= BIAS * (int32_t)scale->nonzero;
    scale->has_negatives = ANY(lowest < 0);
    scale->exceeds_one = ANY(highest > 1);
    return !ANY((lowest < (float)MASK_LEVEL) | (least < (1U << FRACTION_BITS) - 1));
}

TARGET static void NAMED(scale_of)(const struct staged *block, struct block_scale *scale)
{
    double squares[SUM_LANES];
    double fourth_powers[SUM_LANES];

    for (size_t lane = 0; lane < SUM_LANES; lane += 2 * WIDTH) {
        DOUBLES sums[2] = {{0}};
        DOUBLES fourths[2] = {{0}};

        for (size_t i = lane; i < block->count; i += SUM_LANES) {
            fetch_ahead(block, i);
            UNROLLED for (size_t half = 0; half < 2; half++)
            {
                DOUBLES value = WIDEN(block->values + i + half * WIDTH);
                DOUBLES square = value * value;

                sums[half] += square;
                fourths[half] = V(fmadd_pd)(square, square, fourths[half]);
            }
        }
        UNROLLED for (size_t half = 0; half < 2; half++)
        {
            V(storeu_pd)(squares + lane + half * WIDTH, sums[half]);
            V(storeu_pd)(fourth_powers + lane + half * WIDTH, fourths[half]);
        }
    }
    scale->squares = sum_of_lanes(squares);
    scale->fourth_powers = sum_of_lanes(fourth_powers);
    scale->is_plain = NAMED(range_of)(block, scale) && isfinite(scale->squares);
}

TARGET static bool NAMED(any_past)(const struct staged *eager, const struct staged *replay,
                                   struct tolerance tolerance)
{
    NAMED(bits) past = {0};

    for (size_t i = 0; i < eager->count; i += WIDTH) {
        DOUBLES value = WIDEN(eager->values + i);
        DOUBLES magnitude = V(max_pd)(ABS(value), V(set1_pd)(SMALLEST_MAGNITUDE));

        past |= ABS(WIDEN(replay->values + i) - value) >
                tolerance.absolute + tolerance.relative * magnitude;
    }
    return ANY(past);
}

/* An error is scaled by its own element or by the RMS. Rounding keeps order, so of the second kind
 * only the largest needs dividing. */
TARGET static void NAMED(errors_of)(const struct staged *eager, const struct staged *replay,
                                    const struct job *job, struct block_errors *errors)
{
    const DOUBLES rms = V(set1_pd)(job->rms);
    double times_values[SUM_LANES];
    double squares[SUM_LANES];
    DOUBLES absolute = {0};
    DOUBLES relative = {0};
    DOUBLES relative_of_large = {0};
    DOUBLES absolute_of_small = {0};

    for (size_t lane = 0; lane < SUM_LANES; lane += 2 * WIDTH) {
        DOUBLES products[2] = {{0}};
        DOUBLES sums[2] = {{0}};

        for (size_t i = lane; i < eager->count; i += SUM_LANES) {
            fetch_ahead(eager, i);
            fetch_ahead(replay, i);
            UNROLLED for (size_t half = 0; half < 2; half++)
            {
                DOUBLES value = WIDEN(eager->values + i + half * WIDTH);
                DOUBLES change = WIDEN(replay->values + i + half * WIDTH) - value;
                DOUBLES magnitude = LARGER_SIZE(V(set1_pd)(SMALLEST_MAGNITUDE), value);
                DOUBLES share = change / magnitude;

                products[half] = V(fmadd_pd)(change, value, products[half]);
                sums[half] = V(fmadd_pd)(change, change, sums[half]);
                absolute = LARGER_SIZE(absolute, change);
                relative = LARGER_SIZE(relative, share);
                relative_of_large =
                    LARGER_SIZE_IF(relative_of_large, share, magnitude, _CMP_GE_OQ, rms);
                absolute_of_small =
                    LARGER_SIZE_IF(absolute_of_small, change, magnitude, _CMP_LT_OQ, rms);
            }
        }
        UNROLLED for (size_t half = 0; half < 2; half++)
        {
            V(storeu_pd)(times_values + lane + half * WIDTH, products[half]);
            V(storeu_pd)(squares + lane + half * WIDTH, sums[half]);
        }
    }
    double of_large = LARGEST(relative_of_large);
    double of_small = job->rms > 0 ? LARGEST(absolute_of_small) / job->rms : 0;

    errors->absolute = LARGEST(absolute);
    errors->relative = LARGEST(relative);
    errors->scaled = of_large > of_small ? of_large : of_small;
    errors->times_values = sum_of_lanes(times_values);
    errors->squares = sum_of_lanes(squares);
    errors->past_tolerance =
        is_surely_past(job->tolerance, errors) || (!is_surely_within(job->tolerance, errors) &&
                                                   NAMED(any_past)(eager, replay, job->tolerance));
    errors->is_plain = isfinite(errors->squares);
}

#undef WIDEN
#undef BITS
#undef ABS
#undef UNROLLED
#undef NAMED
#undef TARGET
#undef WIDTH
#undef DOUBLES
#undef INTEGERS
#undef V
#undef LOAD_FLOATS
#undef LARGEST
#undef FLOATS
#undef LOAD_HALVES
#undef ANY
#undef LARGER_SIZE
#undef LARGER_SIZE_IF
