/* report/judge/blocks_vector.h: the loops of blocks.c, which includes it for each instruction set.
 *
 * It takes NAMED(name), TARGET, the WIDTH of a vector of DOUBLES, and V(name) for the intrinsics.
 * An element that is not selected is 0 in both runs, and so changes nothing. */

#define WIDEN(floats) V(cvtps_pd)(LOAD_FLOATS(floats))
#define BITS(doubles) ((NAMED(bits))(doubles))
#define ABS(doubles) ((DOUBLES)(BITS(doubles) & INT64_MAX))

typedef int64_t NAMED(bits) __attribute__((vector_size(8 * WIDTH)));

TARGET static void NAMED(scale_of)(const float *values, uint32_t count, struct block_scale *scale)
{
    double squares[SUM_LANES];
    double fourth_powers[SUM_LANES];
    DOUBLES lowest = {0};
    DOUBLES highest = {0};
    NAMED(bits) exponents = {0};
    NAMED(bits) nonzero = {0};

    for (uint32_t lane = 0; lane < SUM_LANES; lane += WIDTH) {
        DOUBLES sum = {0};
        DOUBLES sum_of_fourths = {0};

        for (uint32_t i = lane; i < count; i += SUM_LANES) {
            DOUBLES value = WIDEN(values + i);
            DOUBLES square = value * value;
            NAMED(bits) exponent = (NAMED(bits))V(srli_epi64)((INTEGERS)ABS(value), 52);

            sum += square;
            sum_of_fourths += square * square;
            lowest = V(min_pd)(lowest, value);
            highest = V(max_pd)(highest, value);
            exponents += exponent;
            nonzero -= exponent > 0;
        }
        V(storeu_pd)(squares + lane, sum);
        V(storeu_pd)(fourth_powers + lane, sum_of_fourths);
    }
    exponents -= (nonzero << 10) - nonzero; /* the bias of 1023 */
    for (int lane = 0; lane < WIDTH; lane++) {
        scale->exponents += (int32_t)exponents[lane];
        scale->nonzero += (uint32_t)nonzero[lane];
    }
    scale->squares = sum_of_lanes(squares);
    scale->fourth_powers = sum_of_lanes(fourth_powers);
    scale->has_negatives = LARGEST(-lowest) > 0;
    scale->exceeds_one = LARGEST(highest) > 1;
    scale->is_plain = isfinite(scale->squares) && -LARGEST(-lowest) >= MASK_LEVEL;
}

/* An error is scaled by its own element or by the RMS. Rounding keeps order, so of the second kind
 * only the largest needs dividing. */
TARGET static void NAMED(errors_of)(const float *eager, const float *replay, uint32_t count,
                                    const struct job *job, struct block_errors *errors)
{
    const DOUBLES rms = V(set1_pd)(job->rms);
    const DOUBLES relative_tolerance = V(set1_pd)(job->tolerance.relative);
    const DOUBLES absolute_tolerance = V(set1_pd)(job->tolerance.absolute);
    double times_values[SUM_LANES];
    double squares[SUM_LANES];
    DOUBLES absolute = {0};
    DOUBLES relative = {0};
    DOUBLES relative_of_large = {0};
    DOUBLES absolute_of_small = {0};
    DOUBLES excess = {0};

    for (uint32_t lane = 0; lane < SUM_LANES; lane += WIDTH) {
        DOUBLES products = {0};
        DOUBLES sum = {0};

        for (uint32_t i = lane; i < count; i += SUM_LANES) {
            DOUBLES value = WIDEN(eager + i);
            DOUBLES change = WIDEN(replay + i) - value;
            DOUBLES error = ABS(change);
            DOUBLES magnitude = V(max_pd)(ABS(value), V(set1_pd)(SMALLEST_MAGNITUDE));
            DOUBLES share = error / magnitude;
            NAMED(bits) is_large = magnitude >= rms;

            products += change * value;
            sum += error * error;
            absolute = V(max_pd)(absolute, error);
            relative = V(max_pd)(relative, share);
            relative_of_large = V(max_pd)(relative_of_large, (DOUBLES)(BITS(share) & is_large));
            absolute_of_small = V(max_pd)(absolute_of_small, (DOUBLES)(BITS(error) & ~is_large));
            excess =
                V(max_pd)(excess, error - (absolute_tolerance + relative_tolerance * magnitude));
        }
        V(storeu_pd)(times_values + lane, products);
        V(storeu_pd)(squares + lane, sum);
    }
    double of_large = LARGEST(relative_of_large);
    double of_small = job->rms > 0 ? LARGEST(absolute_of_small) / job->rms : 0;

    errors->absolute = LARGEST(absolute);
    errors->relative = LARGEST(relative);
    errors->scaled = of_large > of_small ? of_large : of_small;
    errors->times_values = sum_of_lanes(times_values);
    errors->squares = sum_of_lanes(squares);
    errors->past_tolerance = LARGEST(excess) > 0;
    errors->is_plain = isfinite(errors->squares);
}

#undef WIDEN
#undef BITS
#undef ABS
#undef NAMED
#undef TARGET
#undef WIDTH
#undef DOUBLES
#undef INTEGERS
#undef V
#undef LOAD_FLOATS
#undef LARGEST
