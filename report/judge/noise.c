#include "report/judge/noise.h"

#include <math.h>

/* Over the six operations before, noise was seen to grow 2.7 times, and a bug to jump 11. */
#define GROWTH 5.0

static const struct precision {
    double tolerance;
    double other_algorithm;
    double ceiling;
} precisions[DTYPE_COUNT] = {
    [DTYPE_FLOAT64] = {1e-12, 1e-11, 1e-7},   [DTYPE_FLOAT32] = {1e-5, 1e-4, 1e-2},
    [DTYPE_FLOAT16] = {2e-3, 4e-3, 0.1},      [DTYPE_BFLOAT16] = {2e-2, 3e-2, 0.5},
    [DTYPE_FLOAT8_E4M3] = {0.13, 0.13, 0.75}, [DTYPE_FLOAT8_E5M2] = {0.26, 0.26, 0.9},
};

double dtype_tolerance(enum dtype dtype)
{
    return precisions[dtype].tolerance;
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
    return (struct noise){fmax(a.scaled, b.scaled), fmax(a.absolute, b.absolute),
                          coarser_dtype(a.coarsest, b.coarsest), a.blind || b.blind};
}

void noise_history_add(struct noise_history *history, struct noise noise)
{
    history->recent[history->count++ % (sizeof history->recent / sizeof *history->recent)] =
        noise.scaled;
    history->worst = noise_merge(history->worst, noise);
}

double noise_history_recent(const struct noise_history *history)
{
    double largest = 0;

    for (unsigned i = 0; i < sizeof history->recent / sizeof *history->recent; i++)
        largest = fmax(largest, history->recent[i]);
    return largest;
}

struct allowance allowance_for(const struct circumstances *circumstances, enum dtype dtype)
{
    const struct noise *inputs = &circumstances->inputs;
    struct allowance allowance = {.tolerance = circumstances->tolerance};
    enum dtype working = dtype;
    double least = precisions[dtype].tolerance;

    if (allowance.tolerance.relative_given)
        return allowance;
    allowance.tolerance.relative = precisions[dtype].tolerance;
    /* Another algorithm may round its partial results to any type that it handles. */
    if (circumstances->other_algorithm) {
        working = coarser_dtype(dtype, circumstances->coarsest_region);
        least = precisions[working].other_algorithm;
    }
    double inherited = inputs->scaled > 0 ? fmax(inputs->scaled, circumstances->recent) : 0;

    allowance.ceiling = precisions[coarser_dtype(working, inputs->coarsest)].ceiling;
    allowance.scaled = fmax(least, fmin(GROWTH * inherited, allowance.ceiling));
    return allowance;
}

struct noise noise_of_unseen(const struct circumstances *circumstances, enum dtype dtype)
{
    struct noise noise = circumstances->inputs;

    if (noise.scaled > 0)
        noise.scaled = fmax(noise.scaled, circumstances->recent);
    if (circumstances->other_algorithm) {
        enum dtype working = coarser_dtype(dtype, circumstances->coarsest_region);

        noise.scaled = fmax(noise.scaled, precisions[working].other_algorithm / GROWTH);
        noise.coarsest = coarser_dtype(noise.coarsest, working);
    }
    return noise;
}

bool noise_was_magnified(const struct circumstances *circumstances, struct allowance allowance,
                         struct error_profile error)
{
    double carried = GROWTH * circumstances->inputs.absolute;

    if (error.scaled > allowance.ceiling)
        return false;
    /* An exponential turns an absolute error into a relative one; a subtraction keeps it. */
    return (error.nonnegative && error.scaled <= carried) ||
           (error.absolute <= carried && fabs(error.slope) <= allowance.scaled);
}
