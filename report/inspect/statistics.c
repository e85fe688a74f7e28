#include "report/inspect/statistics.h"

#include <math.h>

#include "report/judge/compare.h"

/* Doubles cannot tell neighbouring 64-bit integers apart. */
static bool is_below(enum dtype dtype, uint64_t left, uint64_t right)
{
    if (dtype == DTYPE_INT64)
        return (int64_t)left < (int64_t)right;
    if (dtype == DTYPE_UINT64)
        return left < right;
    return element_value(dtype, left) < element_value(dtype, right);
}

static void measure_values(const struct tensor *tensor, struct statistics *statistics)
{
    enum dtype dtype = tensor->region.dtype;
    uint32_t width = dtype_size(dtype);
    long double sum = 0;
    long double squares = 0;

    for (uint64_t i = 0; i < statistics->elements; i++) {
        uint64_t bits = load_bits(tensor->snapshot.data, i * width, width);
        double value = element_value(dtype, bits);

        statistics->nans += isnan(value) != 0;
        statistics->infinities += isinf(value) != 0;
        statistics->zeros += value == 0;
        if (!isfinite(value))
            continue;
        if (!statistics->has_finite || is_below(dtype, bits, statistics->min_bits))
            statistics->min_bits = bits;
        if (!statistics->has_finite || is_below(dtype, statistics->max_bits, bits))
            statistics->max_bits = bits;
        statistics->has_finite = true;
        statistics->largest = fmax(statistics->largest, fabs(value));
        sum += value;
        squares += (long double)value * value;
    }
    uint64_t finite = statistics->elements - statistics->nans - statistics->infinities;

    if (finite) {
        statistics->mean = (double)(sum / finite);
        statistics->rms = (double)sqrtl(squares / finite);
    }
}

static void measure_digests(const struct snapshot *snapshot, struct statistics *statistics)
{
    const struct chunk_digest *digests = snapshot->data;
    double squares = 0;

    for (uint64_t i = 0; i < chunk_count(snapshot->chunking, snapshot->size); i++) {
        statistics->largest = fmax(statistics->largest, digests[i].largest);
        squares += digests[i].sum_of_squares;
    }
    statistics->rms = sqrt(squares / (double)larger(statistics->elements, 1));
}

struct statistics statistics_of(const struct tensor *tensor)
{
    const struct snapshot *snapshot = &tensor->snapshot;
    enum dtype dtype = tensor->region.dtype;
    struct statistics statistics = {.elements = tensor->region.size / dtype_size(dtype)};

    if (snapshot->form == SNAPSHOT_VALUES) {
        statistics.form = SNAPSHOT_VALUES;
        measure_values(tensor, &statistics);
    } else if (snapshot->form == SNAPSHOT_DIGESTS && snapshot->chunking.dtype == dtype &&
               dtype_is_float(dtype)) {
        statistics.form = SNAPSHOT_DIGESTS;
        measure_digests(snapshot, &statistics);
    }
    return statistics;
}
