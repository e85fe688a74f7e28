#include "report/judge/compare.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/compare_parts.h"
#include "report/read/alloc.h"

/* The largest of many random errors, over their root mean square. */
#define WORST_OVER_TYPICAL 3.0

enum dtype declared_dtype(const struct question *question)
{
    enum dtype eager = question->eager.region->dtype;
    enum dtype replay = question->replay.region->dtype;

    if (question->eager.region->dtype_given)
        return eager;
    /* One run may have allocated as bytes what the other has as floats. */
    if (dtype_size(eager) == 1 && !dtype_is_float(eager) && replay != DTYPE_UNKNOWN)
        return replay;
    return eager;
}

double element_value(enum dtype dtype, uint64_t bits)
{
    switch (dtype) {
    case DTYPE_FLOAT64:
        return double_from_bits(bits);
    case DTYPE_INT8:
        return (int8_t)bits;
    case DTYPE_INT16:
        return (int16_t)bits;
    case DTYPE_INT32:
        return (int32_t)bits;
    case DTYPE_INT64:
        return (double)(int64_t)bits;
    default:
        return dtype_is_float(dtype) ? dtype_decode_float(dtype, bits) : (double)bits;
    }
}

static void widen(struct span *span, uint64_t begin, uint64_t end)
{
    span->begin = span->begin < span->end ? smaller(span->begin, begin) : begin;
    span->end = larger(span->end, end);
}

void tally(struct comparison *comparison, struct element element, uint64_t count, double rel_err,
           enum agreement agreement)
{
    bool first_wrong = agreement == DIFFERENT && comparison->wrong == 0;
    bool competes = agreement == DIFFERENT || comparison->wrong == 0;

    if (first_wrong || (competes && rel_err > comparison->max_rel_err)) {
        comparison->max_rel_err = rel_err;
        comparison->witnesses[WITNESS_WORST] = element;
    }
    if (agreement > comparison->agreement)
        comparison->agreement = agreement;
    if (agreement != DIFFERENT)
        return;
    if (first_wrong)
        comparison->witnesses[WITNESS_FIRST] = element;
    comparison->witnesses[WITNESS_LAST] = element;
    comparison->wrong += count;
    widen(&comparison->wrong_span, element.offset,
          element.offset + count * dtype_size(comparison->dtype));
}

void tally_absent(struct comparison *comparison, const struct question *question, uint64_t offset,
                  uint64_t count)
{
    if (question->replay.region->bounds == BOUNDS_WINDOW) {
        comparison->partial = true;
        return;
    }
    comparison->missing += count;
    widen(&comparison->wrong_span, offset, offset + count * dtype_size(comparison->dtype));
}

static void conclude(struct comparison *comparison, const struct circumstances *circumstances)
{
    struct allowance allowance =
        allowance_for(circumstances, comparison->dtype, comparison->dtype_inferred);
    bool floats = dtype_is_float(comparison->dtype);

    if (comparison->agreement == NOT_COMPARED && comparison->compared)
        comparison->agreement = SAME_BITS;
    if (comparison->wrong && floats &&
        noise_was_magnified(circumstances, allowance, comparison->error)) {
        comparison->agreement = ROUNDING;
        comparison->wrong = 0;
    }
    comparison->has_witnesses = comparison->wrong && !comparison->by_digests;
    if (comparison->missing) {
        comparison->agreement = DIFFERENT;
        if (!comparison->wrong) {
            comparison->max_rel_err = INFINITY;
            comparison->witnesses[WITNESS_WORST].offset = comparison->wrong_span.begin;
        }
    } else if (comparison->agreement != DIFFERENT) {
        comparison->doubt = DOUBT_NONE;
    } else if (comparison->dtype == DTYPE_UNKNOWN) {
        comparison->doubt = DOUBT_UNTYPED;
    } else if (floats && circumstances->inputs.blind &&
               comparison->error.scaled <= allowance.ceiling) {
        comparison->doubt = DOUBT_BLIND;
    }
}

struct comparison compare(const struct question *question)
{
    enum snapshot_form eager = question->eager.snapshot.form;
    enum snapshot_form replay = question->replay.snapshot.form;

    if (eager == SNAPSHOT_NONE || replay == SNAPSHOT_NONE)
        return (struct comparison){.partial = true};
    bool by_values = eager == SNAPSHOT_VALUES && replay == SNAPSHOT_VALUES;
    struct circumstances circumstances = *question->circumstances;
    struct question asked = *question;

    if (by_values && circumstances.inputs.sketched)
        circumstances.inputs = noise_times(circumstances.inputs, WORST_OVER_TYPICAL);
    asked.circumstances = &circumstances;
    struct comparison comparison = by_values ? compare_values(&asked) : compare_digests(&asked);

    struct allowance allowance =
        allowance_for(&circumstances, comparison.dtype, comparison.dtype_inferred);
    double collective =
        by_values ? collective_excess(&circumstances, allowance, comparison.error) : 0;
    double excess = fmax(collective, comparison.error.scaled / allowance.scaled);

    /* No single element stands out, so they are looked at again as if there were no noise. */
    if (comparison.agreement == ROUNDING && collective > 1) {
        circumstances.inputs = (struct noise){.coarsest = circumstances.inputs.coarsest,
                                              .blind = circumstances.inputs.blind};
        comparison = compare_values(&asked);
    }
    comparison.excess = excess;
    conclude(&comparison, &circumstances);
    if (comparison.wrong && dtype_is_float(comparison.dtype) && !comparison.missing &&
        comparison.doubt == DOUBT_NONE && collective <= 1 && !circumstances.takes_difference &&
        comparison.error.scaled <= fmin(allowance.uncapped, 2 * allowance.ceiling))
        comparison.doubt = DOUBT_DROWNED;
    return comparison;
}

static void mark_changes(uint8_t *restrict mask, const uint8_t *old, const uint8_t *new,
                         uint64_t size)
{
    enum { STRIDE = 16 }; /* at -O2, only a loop of a known length becomes vector code */
    uint64_t at = 0;

    for (; at + STRIDE <= size; at += STRIDE)
        for (uint64_t i = 0; i < STRIDE; i++)
            mask[at + i] = old[at + i] != new[at + i];
    for (; at < size; at++)
        mask[at] = old[at] != new[at];
}

/* A mask is as long as its region, so a region that no probe could have read gets none. */
uint8_t *mask_of_change(const struct snapshot *before, const struct snapshot *after)
{
    if (before->form == SNAPSHOT_NONE || after->form == SNAPSHOT_NONE || after->size > UINT32_MAX)
        return NULL;
    uint8_t *mask = must_alloc(after->size, 1);

    if (before->form == SNAPSHOT_VALUES && after->form == SNAPSHOT_VALUES) {
        mark_changes(mask, before->data, after->data, after->size);
        return mask;
    }
    struct chunking chunking = (before->form == SNAPSHOT_DIGESTS ? before : after)->chunking;
    struct chunk_digest *old = digests_as(before, chunking);
    struct chunk_digest *new = digests_as(after, chunking);

    for (uint64_t chunk = 0; chunk < chunk_count(chunking, after->size); chunk++) {
        uint64_t begin = chunk_begin(chunking, chunk);

        if (!old || !new || old[chunk].hash != new[chunk].hash)
            memset(mask + begin, 1, chunk_end(chunking, chunk, after->size) - begin);
    }
    free(old);
    free(new);
    return mask;
}
