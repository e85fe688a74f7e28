/* report/judge/compare_values.c: the comparison of two regions, element by element. */
#include <math.h>
#include <stdlib.h>

#include "report/judge/compare_parts.h"
#include "report/judge/infer.h"
#include "report/read/alloc.h"

/* A few huge elements would swamp the RMS, so it is held to this multiple of the geometric mean.
 * Products and squares of normal data stay under it. */
#define RMS_OVER_ORDINARY 16.0

struct scan {
    const struct question *question;
    struct allowance allowance;
    struct comparison result;
    double rms;
    double value_squared; /* these are sums over the elements that are no masks */
    double error_times_value;
    double error_squared;

    uint32_t width;
    uint64_t count;             /* of the elements before the limit */
    struct float_arrays arrays; /* the part that vector code sums up, which may be empty */
    struct span worst_block; /* if not empty, the worst element is in it and is yet to be found */
};

/* What the eager elements so far come to. Those with two entries have the masks in the second. */
struct scale {
    double squares[2];
    uint64_t counts[2];
    double fourth_powers;
    int64_t exponents;
    uint64_t nonzero;
};

/* A block's share of the scan's sums. */
struct error_sums {
    double times_values[SUM_LANES];
    double squares[SUM_LANES];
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

/* In elements. The last few, which fill no vector, are a block of their own. */
static struct span block_from(const struct scan *scan, uint64_t first)
{
    uint64_t in_vectors = scan->count / SUM_LANES * SUM_LANES;

    return (struct span){first, first < in_vectors ? smaller(first + BLOCK_ELEMENTS, in_vectors)
                                                   : scan->count};
}

static const struct block *summary_of(const struct scan *scan, struct span block)
{
    static const struct block not_plain;

    return block.begin < scan->arrays.count ? &scan->arrays.blocks[block.begin / BLOCK_ELEMENTS]
                                            : &not_plain;
}

static void add_values(struct scan *scan, struct span block, struct scale *scale)
{
    const struct question *question = scan->question;
    double squares[2][SUM_LANES] = {{0}};
    double fourth_powers[SUM_LANES] = {0};

    for (uint64_t i = block.begin; i < block.end; i++) {
        uint64_t at = i * scan->width;

        if (!is_selected(question->mask, at, at + scan->width))
            continue;
        double value = element_value(scan->result.dtype,
                                     load_bits(question->eager.snapshot.data, at, scan->width));
        double square = value * value;
        bool masked = value < MASK_LEVEL;

        if (isfinite(square)) {
            squares[masked][i % SUM_LANES] += square;
            scale->counts[masked]++;
            scale->exponents += value != 0 && !masked ? ilogb(value) : 0;
            scale->nonzero += value != 0 && !masked;
            if (!masked)
                fourth_powers[i % SUM_LANES] = fma(square, square, fourth_powers[i % SUM_LANES]);
        }
        scan->result.error.has_negatives |= value < 0;
        scan->result.error.exceeds_one |= value > 1;
    }
    scale->squares[0] += sum_of_lanes(squares[0]);
    scale->squares[1] += sum_of_lanes(squares[1]);
    scale->fourth_powers += sum_of_lanes(fourth_powers);
}

static void add_summed_values(struct scan *scan, const struct block_scale *summed,
                              struct scale *scale)
{
    scale->squares[0] += summed->squares;
    scale->counts[0] += summed->selected;
    scale->fourth_powers += summed->fourth_powers;
    scale->exponents += summed->exponents;
    scale->nonzero += summed->nonzero;
    scan->result.error.has_negatives |= summed->has_negatives;
    scan->result.error.exceeds_one |= summed->exceeds_one;
}

static void measure_scale(struct scan *scan)
{
    struct scale scale = {0};

    blocks_measure_scale(&scan->arrays);
    for (struct span block = block_from(scan, 0); block.begin < scan->count;
         block = block_from(scan, block.end))
        if (summary_of(scan, block)->scale.is_plain)
            add_summed_values(scan, &summary_of(scan, block)->scale, &scale);
        else
            add_values(scan, block, &scale);

    double squares = scan->value_squared = scale.squares[0];
    bool all_masked = scale.counts[0] == 0;

    scan->result.error.breadth =
        scale.fourth_powers > 0 ? squares / scale.fourth_powers * squares : 0;
    if (scale.counts[all_masked])
        scan->rms = sqrt(scale.squares[all_masked] / (double)scale.counts[all_masked]);
    if (scale.nonzero && !are_probabilities(scan->result.error))
        scan->rms =
            fmin(scan->rms,
                 RMS_OVER_ORDINARY * exp2((double)scale.exponents / (double)scale.nonzero + 0.5));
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

static enum agreement judge_float(struct scan *scan, double eager, double replay,
                                  struct error_sums *sums, unsigned lane)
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
        sums->times_values[lane] = fma(replay - eager, eager, sums->times_values[lane]);
        sums->squares[lane] = fma(error, error, sums->squares[lane]);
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

static double relative_error(enum dtype dtype, struct element element)
{
    return distance(dtype, element) /
           fmax(fabs(element_value(dtype, element.eager_bits)), SMALLEST_MAGNITUDE);
}

static void judge_element(struct scan *scan, struct element element, struct error_sums *sums,
                          unsigned lane)
{
    struct comparison *result = &scan->result;
    double eager = element_value(result->dtype, element.eager_bits);
    double replay = element_value(result->dtype, element.replay_bits);
    double rel_err = relative_error(result->dtype, element);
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
          floats ? judge_float(scan, eager, replay, sums, lane) : DIFFERENT);
}

/* The element at the same place in both runs. */
static struct element element_at(const struct scan *scan, uint64_t index)
{
    uint64_t at = index * scan->width;

    return (struct element){at, at, load_bits(scan->question->eager.snapshot.data, at, scan->width),
                            load_bits(scan->question->replay.snapshot.data, at, scan->width)};
}

static void judge_elements(struct scan *scan, struct span block)
{
    const struct question *question = scan->question;
    const struct snapshot *replay = &question->replay.snapshot;
    uint32_t width = scan->width;
    double worst = scan->result.max_rel_err;
    struct error_sums sums = {0};

    for (uint64_t i = block.begin; i < block.end; i++) {
        struct element at = {.offset = i * width};

        if (!is_selected(question->mask, at.offset, at.offset + width))
            continue;
        if (!replay_offset_of(question->eager.run, question->eager.region, question->replay.region,
                              at.offset, &at.replay_offset) ||
            at.replay_offset + width > replay->size) {
            tally_absent(&scan->result, question, at.offset, 1);
            continue;
        }
        scan->result.compared++;
        at.eager_bits = load_bits(question->eager.snapshot.data, at.offset, width);
        at.replay_bits = load_bits(replay->data, at.replay_offset, width);
        if (at.eager_bits != at.replay_bits)
            judge_element(scan, at, &sums, i % SUM_LANES);
    }
    scan->error_times_value += sum_of_lanes(sums.times_values);
    scan->error_squared += sum_of_lanes(sums.squares);
    if (scan->result.wrong || scan->result.max_rel_err > worst)
        scan->worst_block = (struct span){0, 0};
}

/* Where the type is a guess, some words may be pointers or integers. */
static bool may_hold_others(const struct scan *scan, struct span block)
{
    const struct run *run = scan->question->eager.run;
    const struct snapshot *eager = &scan->question->eager.snapshot;
    struct span held = {0, 0};
    bool may = false;

    if (run->allocation_count)
        held = (struct span){run->allocations[0].begin,
                             run->allocations[run->allocation_count - 1].end};
    for (uint64_t at = block.begin * scan->width; at < block.end * scan->width; at += 8)
        may |= load_bits(eager->data, at, 8) - held.begin < held.end - held.begin;
    for (uint64_t i = block.begin; scan->result.dtype == DTYPE_FLOAT32 && i < block.end; i++) {
        struct element element = element_at(scan, i);

        may |= may_be_integers(&scan->result, element) && element.eager_bits != element.replay_bits;
    }
    return may;
}

/* Whether the summary says all that there is to say. It does not count wrong elements. */
static bool summary_suffices(const struct scan *scan, struct span block)
{
    const struct block_errors *errors = &summary_of(scan, block)->errors;

    return errors->is_plain &&
           !(errors->past_tolerance && errors->scaled > scan->allowance.scaled) &&
           !(errors->any_differs && scan->result.dtype_inferred && may_hold_others(scan, block));
}

static void judge_summary(struct scan *scan, struct span block)
{
    const struct block *summary = summary_of(scan, block);
    const struct block_errors *errors = &summary->errors;
    struct comparison *result = &scan->result;

    result->compared += summary->scale.selected;
    if (!errors->any_differs)
        return;
    result->agreement =
        larger(result->agreement, errors->past_tolerance ? ROUNDING : WITHIN_TOLERANCE);
    if (errors->scaled > result->error.scaled)
        result->error.scaled = errors->scaled;
    if (errors->absolute > result->error.absolute)
        result->error.absolute = errors->absolute;
    scan->error_times_value += errors->times_values;
    scan->error_squared += errors->squares;
    if (!result->wrong && errors->relative > result->max_rel_err) {
        result->max_rel_err = errors->relative;
        scan->worst_block = block;
    }
}

static void find_worst_element(struct scan *scan)
{
    for (uint64_t i = scan->worst_block.begin; i < scan->worst_block.end; i++) {
        struct element element = element_at(scan, i);

        if (element.eager_bits != element.replay_bits &&
            is_selected(scan->question->mask, element.offset, element.offset + scan->width) &&
            relative_error(scan->result.dtype, element) == scan->result.max_rel_err) {
            scan->result.witnesses[WITNESS_WORST] = element;
            return;
        }
    }
}

/* How many of the first elements lie at the same places in both runs: all that the replay has,
 * unless it is padded inside. */
static uint64_t count_in_place(const struct scan *scan)
{
    const struct region *eager = scan->question->eager.region;
    const struct region *replay = scan->question->replay.region;
    bool same_rows =
        eager->rank != replay->rank || eager->rank < 2 ||
        memcmp(eager->shape + 1, replay->shape + 1, (eager->rank - 1) * sizeof *eager->shape) == 0;

    if (!same_rows || scan->question->eager.run->owner_groupings[eager->owner].rows)
        return 0;
    return smaller(replay->size, scan->question->replay.snapshot.size) / scan->width;
}

static void lay_out_arrays(struct scan *scan, enum vectors vectors)
{
    const struct question *question = scan->question;

    if (vectors == VECTORS_NONE || !blocks_take(scan->result.dtype))
        return;
    scan->arrays = (struct float_arrays){
        .vectors = vectors,
        .dtype = scan->result.dtype,
        .eager = question->eager.snapshot.data,
        .replay = question->replay.snapshot.data,
        .mask = question->mask,
        .count = scan->count / SUM_LANES * SUM_LANES,
        .blocks = must_alloc(scan->count / BLOCK_ELEMENTS + 1, sizeof(struct block)),
    };
}

struct comparison compare_values(const struct question *question)
{
    return compare_values_with(question, vectors_available());
}

struct comparison compare_values_with(const struct question *question, enum vectors vectors)
{
    uint64_t size = smaller(question->eager.snapshot.size, question->limit);
    struct scan scan = {.question = question};

    choose_dtype(question, size, &scan.result);
    scan.allowance =
        allowance_for(question->circumstances, scan.result.dtype, scan.result.dtype_inferred);
    scan.width = dtype_size(scan.result.dtype);
    scan.count = size / scan.width;
    lay_out_arrays(&scan, vectors);
    if (dtype_is_float(scan.result.dtype))
        measure_scale(&scan);
    blocks_measure_errors(&scan.arrays, count_in_place(&scan), scan.rms, scan.allowance.tolerance);
    for (struct span block = block_from(&scan, 0); block.begin < scan.count;
         block = block_from(&scan, block.end))
        (summary_suffices(&scan, block) ? judge_summary : judge_elements)(&scan, block);
    find_worst_element(&scan);
    free(scan.arrays.blocks);

    scan.result.error.typical = scan.result.error.scaled;
    if (scan.value_squared > 0) {
        scan.result.error.slope = scan.error_times_value / scan.value_squared;
        scan.result.error.typical = sqrt(scan.error_squared / scan.value_squared);
    }
    return scan.result;
}
