#include "report/judge/noise.h"

#include <math.h>

/* However noisy two eager runs are, an error past this share of the tensor's scale is none. */
#define MOST_ALLOWED 0.5

/* Rounding errors cancel in a slope, which so stays under their typical size, or twice that after
 * a square. */
#define GROWTH_OF_SLOPE 3.0

/* The share of choices that rounding is expected to flip, in multiples of its typical error. */
#define FLIPS_PER_ERROR 10.0

static const struct precision {
    double tolerance;
    double other_algorithm;
    double ceiling;
    double drift;
} precisions[DTYPE_COUNT] = {
    [DTYPE_FLOAT64] = {1e-12, 1e-11, 1e-7, 1e-9},  [DTYPE_FLOAT32] = {1e-5, 1e-4, 1e-2, 1e-3},
    [DTYPE_FLOAT16] = {2e-3, 4e-3, 0.1, 0.02},     [DTYPE_BFLOAT16] = {2e-2, 3e-2, 0.5, 0.1},
    [DTYPE_FLOAT8_E4M3] = {0.13, 0.13, 0.75, 0.3}, [DTYPE_FLOAT8_E5M2] = {0.26, 0.26, 0.9, 0.5},
};

double dtype_tolerance(enum dtype dtype)
{
    return precisions[dtype].tolerance;
}

double noise_drift_limit(enum dtype coarsest)
{
    return precisions[coarsest].drift;
}

double noise_ceiling(enum dtype coarsest)
{
    return precisions[coarsest].ceiling;
}

enum dtype coarser_dtype(enum dtype a, enum dtype b)
{
    return dtype_tolerance(a) >= dtype_tolerance(b) ? a : b;
}

struct noise noise_merge(struct noise a, struct noise b)
{
    return (struct noise){
        .scaled = fmax(a.scaled, b.scaled),
        .typical = fmax(a.typical, b.typical),
        .absolute = fmax(a.absolute, b.absolute),
        .in_exponent = fmax(a.in_exponent, b.in_exponent),
        .coarsest = coarser_dtype(a.coarsest, b.coarsest),
        .origin = a.origin && (!b.origin || a.origin < b.origin) ? a.origin : b.origin,
        .explained = a.explained || b.explained,
        .blind = a.blind || b.blind,
        .sketched = a.sketched || b.sketched,
    };
}

struct noise noise_from_errors(struct error_profile error, enum dtype coarsest)
{
    return (struct noise){
        .scaled = error.scaled,
        .typical = error.typical,
        .absolute = error.absolute,
        .in_exponent = error.has_negatives || error.sketched ? error.absolute : 0,
        .coarsest = coarsest,
        .sketched = error.sketched,
    };
}

struct noise noise_times(struct noise noise, double factor)
{
    noise.scaled *= factor;
    noise.typical *= factor;
    noise.absolute *= factor;
    noise.in_exponent *= factor;
    return noise;
}

void noise_history_add(struct noise_history *history, struct noise noise)
{
    history->recent[history->count++ % (sizeof history->recent / sizeof *history->recent)] = noise;
    history->worst = noise_merge(history->worst, noise);
}

struct noise noise_history_recent(const struct noise_history *history)
{
    struct noise largest = {0};

    for (unsigned i = 0; i < sizeof history->recent / sizeof *history->recent; i++)
        largest = noise_merge(largest, history->recent[i]);
    return largest;
}

struct allowance allowance_for(const struct circumstances *circumstances, enum dtype dtype,
                               bool inferred)
{
    const struct noise *inputs = &circumstances->inputs;
    struct allowance allowance = {.tolerance = circumstances->tolerance};
    enum dtype working = inferred ? coarser_dtype(dtype, circumstances->coarsest_named) : dtype;
    double least = precisions[working].tolerance;

    if (allowance.tolerance.relative_given)
        return allowance;
    allowance.tolerance.relative = precisions[dtype].tolerance;
    /* Another algorithm may round its partial results to any type that it handles. */
    if (circumstances->other_algorithm) {
        working = coarser_dtype(working, circumstances->coarsest_region);
        least = precisions[working].other_algorithm;
    }
    double inherited = inputs->scaled > 0 ? fmax(inputs->scaled, circumstances->recent.scaled) : 0;
    double measured = fmin(NOISE_GROWTH * circumstances->measured.scaled, MOST_ALLOWED);

    allowance.ceiling = fmax(noise_ceiling(coarser_dtype(working, inputs->coarsest)), measured);
    allowance.least = fmax(least, fmin(NOISE_GROWTH * circumstances->measured.typical, measured));
    allowance.uncapped = NOISE_GROWTH * inherited;
    allowance.scaled =
        fmax(fmax(least, measured), fmin(NOISE_GROWTH * inherited, allowance.ceiling));
    return allowance;
}

double collective_excess(const struct circumstances *circumstances, struct allowance allowance,
                         struct error_profile error)
{
    const struct noise *inputs = &circumstances->inputs;
    if (allowance.tolerance.relative_given || !errors_are_broad(error) || are_probabilities(error))
        return 0;
    double recent = inputs->scaled > 0 ? circumstances->recent.typical : 0;
    double spread =
        error.typical / fmax(allowance.least, NOISE_GROWTH * fmax(inputs->typical, recent));
    double shift = fabs(error.slope) / fmax(allowance.least, GROWTH_OF_SLOPE * inputs->typical);

    /* A subtraction that cancels leaves the same errors on smaller values. */
    bool cancels = !circumstances->takes_difference && error.absolute <= 2 * inputs->absolute &&
                   !errors_move_together(error);

    if (error.scaled <= noise_ceiling(DTYPE_FLOAT32) &&
        noise_was_magnified(circumstances, allowance, error))
        return 0;
    return cancels ? 0 : fmax(spread, shift);
}

struct noise noise_of_unseen(const struct circumstances *circumstances, enum dtype dtype)
{
    struct noise noise = circumstances->inputs;

    if (noise.scaled > 0) {
        noise.scaled = fmax(noise.scaled, circumstances->recent.scaled);
        noise.typical = fmax(noise.typical, circumstances->recent.typical);
    }
    if (circumstances->other_algorithm) {
        enum dtype working = coarser_dtype(dtype, circumstances->coarsest_region);

        noise.scaled = fmax(noise.scaled, precisions[working].other_algorithm / NOISE_GROWTH);
        noise.typical = fmax(noise.typical, precisions[working].other_algorithm / NOISE_GROWTH);
        noise.coarsest = coarser_dtype(noise.coarsest, working);
        noise.explained |= dtype_is_float(working);
    }
    return noise;
}

/* An exponential turns an absolute error into a relative one, and a subtraction keeps it while the
 * values shrink. Other operations that would fit those excuses can hide a bug behind them, so past
 * what any float32 could stray, they must look the part. */
bool noise_was_magnified(const struct circumstances *circumstances, struct allowance allowance,
                         struct error_profile error)
{
    const struct noise *inputs = &circumstances->inputs;
    bool slight = error.scaled <= noise_ceiling(DTYPE_FLOAT32);
    bool probabilities = are_probabilities(error);

    if (error.scaled > allowance.ceiling || circumstances->takes_difference)
        return false;
    if (!error.has_negatives && (slight || probabilities) &&
        error.scaled <= NOISE_GROWTH * (slight ? inputs->absolute : inputs->in_exponent))
        return true;
    return (slight || error.scaled <= 2 * allowance.scaled) &&
           error.absolute <= NOISE_GROWTH * inputs->absolute &&
           fabs(error.slope) <= allowance.scaled;
}

bool rounding_may_flip(struct error_profile scores, uint64_t flipped, uint64_t choices)
{
    double expected = FLIPS_PER_ERROR * scores.typical * (double)choices;

    return expected >= 0.01 && (double)flipped <= 1 + 5 * expected;
}
