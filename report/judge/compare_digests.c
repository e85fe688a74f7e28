/* report/judge/compare_digests.c: the comparison of two regions, chunk by chunk, where the values
 * of one or both were not kept. A hash says whether a chunk differs, and its sketch by how much. */
#include <math.h>
#include <stdlib.h>

#include "report/judge/compare_parts.h"
#include "report/read/alloc.h"

/* Read as float32, small integers are far below this. */
#define SMALLEST_FLOAT_DATA 1e-30

struct scan {
    const struct question *question;
    struct chunking chunking;
    struct chunk_digest *eager;
    struct chunk_digest *replay;
    struct allowance allowance;
    struct comparison result;
    uint64_t size;
    double rms;
    bool wrong_off_the_edge;
};

struct chunk_digest *digests_as(const struct snapshot *snapshot, struct chunking chunking)
{
    if (snapshot->form == SNAPSHOT_VALUES)
        return digest_values(snapshot->data, snapshot->size, chunking);
    if (memcmp(&snapshot->chunking, &chunking, sizeof chunking) != 0)
        return NULL;
    return memcpy(must_alloc(snapshot_bytes(snapshot), 1), snapshot->data,
                  snapshot_bytes(snapshot));
}

static struct span chunk_span(const struct scan *scan, uint64_t chunk)
{
    return (struct span){chunk_begin(scan->chunking, chunk),
                         chunk_end(scan->chunking, chunk, scan->question->eager.snapshot.size)};
}

static bool is_compared(const struct scan *scan, uint64_t chunk)
{
    struct span span = chunk_span(scan, chunk);

    return span.begin < scan->size && is_selected(scan->question->mask, span.begin, span.end);
}

static uint64_t elements_in(const struct scan *scan, struct span span)
{
    return (span.end - span.begin) / dtype_size(scan->result.dtype);
}

static void measure_scale(struct scan *scan, uint64_t chunks)
{
    double sum = 0;
    double largest = 0;
    uint64_t count = 0;

    for (uint64_t chunk = 0; chunk < chunks; chunk++)
        if (is_compared(scan, chunk)) {
            sum += scan->eager[chunk].sum_of_squares;
            largest = fmax(largest, scan->eager[chunk].largest);
            count += elements_in(scan, chunk_span(scan, chunk));
        }
    scan->result.error.exceeds_one = largest > 1;
    scan->rms = count ? sqrt(sum / (double)count) : 0;
    if (scan->result.dtype_inferred && largest < SMALLEST_FLOAT_DATA)
        scan->result.dtype = DTYPE_INT32;
}

/* Each sketch moves by about the length of the error, which is held against that of the chunk. */
static enum agreement judge_sketches(struct scan *scan, uint64_t chunk, double *rel_err)
{
    const struct chunk_digest *eager = &scan->eager[chunk];
    const struct chunk_digest *replay = &scan->replay[chunk];
    struct error_profile *profile = &scan->result.error;
    double spread = sqrt((double)elements_in(scan, chunk_span(scan, chunk)));
    double length = sqrt((double)eager->sum_of_squares);
    double error = fmax(fabs((double)replay->projection - eager->projection),
                        fabs(sqrt((double)replay->sum_of_squares) - length));
    double peak_error = fabs((double)replay->largest - eager->largest);
    double peak = fmax(eager->largest, SMALLEST_MAGNITUDE);

    if (eager->specials != replay->specials || !isfinite(error + peak_error)) {
        profile->scaled = *rel_err = INFINITY;
        return DIFFERENT;
    }
    length = fmax(length, SMALLEST_MAGNITUDE);
    double scaled =
        fmax(error / fmax(length, scan->rms * spread), peak_error / fmax(peak, scan->rms));

    *rel_err = fmax(error / length, peak_error / peak);
    profile->typical = profile->scaled = fmax(profile->scaled, scaled);
    profile->absolute = fmax(profile->absolute, fmax(error / spread, peak_error));
    profile->slope = fmax(profile->slope, fabs(sqrt((double)replay->sum_of_squares) - length) /
                                              fmax(length, scan->rms * spread));

    /* The sketch is summed in float32, in an order of the probe's own. */
    const struct tolerance *tolerance = &scan->allowance.tolerance;
    if (*rel_err <= fmax(tolerance->relative, dtype_tolerance(DTYPE_FLOAT32)) ||
        fmax(error / spread, peak_error) <= tolerance->absolute)
        return WITHIN_TOLERANCE;
    return scaled <= scan->allowance.scaled ? ROUNDING : DIFFERENT;
}

/* Where rows are not known, a chunk at the end of a write may go on into padding. */
static bool may_hold_padding(const struct scan *scan, uint64_t chunk, uint64_t chunks)
{
    const struct question *question = scan->question;

    if (chunk_span(scan, chunk).end > scan->size)
        return true;
    if (!question->mask || question->eager.region->rank > 1)
        return false;
    return (chunk + 1 < chunks && !is_compared(scan, chunk + 1)) ||
           (chunk > 0 && !is_compared(scan, chunk - 1)) ||
           (chunk + 1 == chunks && question->eager.region->bounds != BOUNDS_CALL);
}

static void judge_chunk(struct scan *scan, uint64_t chunk, uint64_t chunks)
{
    struct span span = chunk_span(scan, chunk);
    uint64_t replay_size = scan->question->replay.snapshot.size;
    uint64_t count = elements_in(scan, span);
    enum agreement agreement = DIFFERENT;
    double rel_err = INFINITY;

    if (span.end > replay_size) {
        uint64_t first = larger(span.begin, replay_size);

        tally_absent(&scan->result, scan->question, first,
                     elements_in(scan, (struct span){first, span.end}));
        return;
    }
    bool same_hash = scan->eager[chunk].hash == scan->replay[chunk].hash;
    if (!same_hash && chunk_end(scan->chunking, chunk, replay_size) != span.end) {
        scan->result.partial = true;
        return;
    }
    scan->result.compared += count;
    if (same_hash)
        return;
    if (dtype_is_float(scan->result.dtype))
        agreement = judge_sketches(scan, chunk, &rel_err);
    bool off_the_edge = !may_hold_padding(scan, chunk, chunks);

    scan->result.differs_off_the_edge |= off_the_edge;
    scan->wrong_off_the_edge |= off_the_edge && agreement == DIFFERENT;
    tally(&scan->result, (struct element){span.begin, span.begin, 0, 0}, count, rel_err, agreement);
}

static bool rows_line_up(const struct question *question)
{
    const struct region *eager = question->eager.region;
    const struct region *replay = question->replay.region;
    uint64_t last = eager->size ? smaller(eager->size, replay->size) - 1 : 0;
    uint64_t mapped;

    return replay_offset_of(question->eager.run, eager, replay, last, &mapped) && mapped == last;
}

static void judge_chunks(struct scan *scan)
{
    const struct question *question = scan->question;
    struct comparison *result = &scan->result;
    uint64_t chunks = chunk_count(scan->chunking, question->eager.snapshot.size);

    measure_scale(scan, chunks);
    scan->allowance = allowance_for(question->circumstances, result->dtype, result->dtype_inferred);
    for (uint64_t chunk = 0; chunk < chunks; chunk++)
        if (is_compared(scan, chunk))
            judge_chunk(scan, chunk, chunks);

    /* Guessed to be float32, the data could as well be bfloat16 with its far coarser rounding. */
    if (result->dtype_inferred && dtype_is_float(result->dtype) &&
        result->error.scaled <= noise_ceiling(DTYPE_BFLOAT16) / 4)
        result->doubt = DOUBT_UNTYPED;
    if (!scan->wrong_off_the_edge)
        result->doubt = DOUBT_CHUNK_EDGE;
}

struct comparison compare_digests(const struct question *question)
{
    const struct snapshot *eager = &question->eager.snapshot;
    const struct snapshot *replay = &question->replay.snapshot;
    struct scan scan = {
        .question = question,
        .chunking = (eager->form == SNAPSHOT_DIGESTS ? eager : replay)->chunking,
        .size = smaller(eager->size, question->limit),
        .result = {.by_digests = true, .error.sketched = true},
    };

    scan.result.dtype = scan.chunking.dtype;
    scan.result.dtype_inferred =
        scan.result.dtype != declared_dtype(question) && scan.result.dtype != question->likely;
    scan.eager = digests_as(eager, scan.chunking);
    scan.replay = digests_as(replay, scan.chunking);
    if (scan.eager && scan.replay && rows_line_up(question))
        judge_chunks(&scan);
    else if (eager->size == replay->size && snapshot_hash(eager) == snapshot_hash(replay))
        scan.result.compared = elements_in(&scan, (struct span){0, scan.size});
    else
        scan.result.partial = true;
    free(scan.eager);
    free(scan.replay);
    return scan.result;
}
