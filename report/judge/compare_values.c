/* report/judge/compare_values.c: the comparison of two regions, element by element. */
#include <math.h>

#include "report/judge/compare_parts.h"
#include "report/judge/infer.h"

/* Attention masks are numbers below this. They would swamp the RMS and hide every error. */
#define MASK_LEVEL (-5000.0)

/* So would a few huge elements, so it is held to this multiple of the geometric mean. Products and
 * squares of normal data stay under it. */
#define RMS_OVER_ORDINARY 16.0

struct scan {
    const struct question *question;
    struct allowance allowance;
    struct comparison result;
    double rms;
    double value_squared; /* these are sums over the elements that are no masks */
    double error_times_value;
    double error_squared;
};

static void choose_dtype(const struct question *question, uint64_t size, struct comparison *result)
{
    enum dtype declared = declared_dtype(question);
    const struct snapshot *replay = &question->replay.snapshot;
    enum dtype dtype = declared == DTYPE_UNKNOWN ? question->likely : declared;

    if (!question->eager.region->dtype_given)
        dtype = settle_dtype(dtype, question->eager.snapshot.data, size, question->mask);
    /* The eager run may have written nothing but zeros. */
    if (dtype == DTYPE_UNKNOWN)
        dtype = infer_dtype(replay->data, smaller(size, replay->size), question->mask);
    if (size % dtype_size(dtype) != 0 && question->eager.region->bounds == BOUNDS_CALL)
        dtype = DTYPE_UNKNOWN;
    result->dtype = dtype;
    result->dtype_inferred = dtype != declared;
}

static void measure_scale(struct scan *scan, uint64_t size)
{
    const struct question *question = scan->question;
    enum dtype dtype = scan->result.dtype;
    uint32_t element = dtype_size(dtype);
    double sums[2] = {0};
    uint64_t counts[2] = {0};
    double fourth_powers = 0;
    int64_t exponents = 0;
    uint64_t nonzero = 0;

    for (uint64_t at = 0; at + element <= size; at += element) {
        if (!is_selected(question->mask, at, at + element))
            continue;
        double value = element_value(dtype, load_bits(question->eager.snapshot.data, at, element));
        bool masked = value < MASK_LEVEL;

        if (isfinite(value * value)) {
            sums[masked] += value * value;
            counts[masked]++;
            exponents += value != 0 && !masked ? ilogb(value) : 0;
            nonzero += value != 0 && !masked;
            fourth_powers += masked ? 0 : value * value * value * value;
        }
        scan->result.error.has_negatives |= value < 0;
        scan->result.error.exceeds_one |= value > 1;
    }
    scan->value_squared = sums[0];
    scan->result.error.breadth = fourth_powers > 0 ? sums[0] / fourth_powers * sums[0] : 0;
    bool all_masked = counts[0] == 0;
    scan->rms = counts[all_masked] ? sqrt(sums[all_masked] / (double)counts[all_masked]) : 0;
    if (nonzero && !are_probabilities(scan->result.error))
        scan->rms =
            fmin(scan->rms, RMS_OVER_ORDINARY * exp2((double)exponents / (double)nonzero + 0.5));
}

/* Tables of pointers differ between any two runs. */
static bool holds_addresses(const struct question *question, struct element element)
{
    uint64_t eager_at = element.offset / 8 * 8;
    uint64_t replay_at = element.replay_offset / 8 * 8;

    return eager_at + 8 <= question->eager.snapshot.size &&
           replay_at + 8 <= question->replay.snapshot.size &&
           run_holds_address(question->eager.run,
                             load_bits(question->eager.snapshot.data, eager_at, 8)) &&
           run_holds_address(question->replay.run,
                             load_bits(question->replay.snapshot.data, replay_at, 8));
}

/* In a struct of floats and integers, the integers pass for subnormal floats. */
static bool may_be_integers(const struct comparison *result, struct element element)
{
    return result->dtype_inferred && result->dtype == DTYPE_FLOAT32 &&
           (element.eager_bits | element.replay_bits) < 1U << 23;
}

static enum agreement judge_float(struct scan *scan, double eager, double replay)
{
    struct error_profile *profile = &scan->result.error;
    const struct tolerance *tolerance = &scan->allowance.tolerance;
    double error = fabs(replay - eager);
    double magnitude = fmax(fabs(eager), SMALLEST_MAGNITUDE);

    if (!isfinite(error)) {
        profile->scaled = INFINITY;
        return DIFFERENT;
    }
    double scaled = error / fmax(magnitude, scan->rms);

    profile->scaled = fmax(profile->scaled, scaled);
    if (eager >= MASK_LEVEL) {
        profile->absolute = fmax(profile->absolute, error);
        scan->error_times_value += (replay - eager) * eager;
        scan->error_squared += error * error;
    }
    if (error <= tolerance->absolute + tolerance->relative * magnitude)
        return WITHIN_TOLERANCE;
    return scaled <= scan->allowance.scaled ? ROUNDING : DIFFERENT;
}

/* Doubles cannot tell neighbouring 64-bit integers apart. */
static double distance(enum dtype dtype, struct element element)
{
    if (dtype != DTYPE_INT64 && dtype != DTYPE_UINT64)
        return fabs(element_value(dtype, element.replay_bits) -
                    element_value(dtype, element.eager_bits));
    uint64_t bias = dtype == DTYPE_INT64 ? UINT64_C(1) << 63 : 0;
    uint64_t eager = element.eager_bits ^ bias;
    uint64_t replay = element.replay_bits ^ bias;

    return (double)(larger(eager, replay) - smaller(eager, replay));
}

static void judge_element(struct scan *scan, struct element element)
{
    struct comparison *result = &scan->result;
    double eager = element_value(result->dtype, element.eager_bits);
    double replay = element_value(result->dtype, element.replay_bits);
    double rel_err = distance(result->dtype, element) / fmax(fabs(eager), SMALLEST_MAGNITUDE);
    bool floats = dtype_is_float(result->dtype) && !may_be_integers(result, element);
    bool may_be_pointer = result->dtype_inferred || !dtype_is_float(result->dtype);

    if (may_be_pointer && holds_addresses(scan->question, element))
        return;
    if (floats && (eager == replay || (isnan(eager) && isnan(replay)))) {
        tally(result, element, 1, 0, WITHIN_TOLERANCE);
        return;
    }
    if (!floats && dtype_is_float(result->dtype))
        result->error.scaled = INFINITY;
    tally(result, element, 1, isfinite(rel_err) ? rel_err : INFINITY,
          floats ? judge_float(scan, eager, replay) : DIFFERENT);
}

struct comparison compare_values(const struct question *question)
{
    const struct snapshot *eager = &question->eager.snapshot;
    const struct snapshot *replay = &question->replay.snapshot;
    uint64_t size = smaller(eager->size, question->limit);
    struct scan scan = {.question = question};

    choose_dtype(question, size, &scan.result);
    scan.allowance =
        allowance_for(question->circumstances, scan.result.dtype, scan.result.dtype_inferred);
    if (dtype_is_float(scan.result.dtype))
        measure_scale(&scan, size);

    uint32_t width = dtype_size(scan.result.dtype);
    for (struct element at = {0}; at.offset + width <= size; at.offset += width) {
        if (!is_selected(question->mask, at.offset, at.offset + width))
            continue;
        if (!replay_offset_of(question->eager.run, question->eager.region, question->replay.region,
                              at.offset, &at.replay_offset) ||
            at.replay_offset + width > replay->size) {
            tally_absent(&scan.result, question, at.offset, 1);
            continue;
        }
        scan.result.compared++;
        at.eager_bits = load_bits(eager->data, at.offset, width);
        at.replay_bits = load_bits(replay->data, at.replay_offset, width);
        if (at.eager_bits != at.replay_bits)
            judge_element(&scan, at);
    }
    scan.result.error.typical = scan.result.error.scaled;
    if (scan.value_squared > 0) {
        scan.result.error.slope = scan.error_times_value / scan.value_squared;
        scan.result.error.typical = sqrt(scan.error_squared / scan.value_squared);
    }
    return scan.result;
}
