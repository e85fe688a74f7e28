#include "report/picture/overlay.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/compare_parts.h"
#include "report/read/alloc.h"
#include "report/read/shapes.h"

enum { LEAST_SHOWN = 256, GRADES_PER_OCTAVE = 16, GRADE_COUNT = 128 * GRADES_PER_OCTAVE };

static enum dtype dtype_of(const struct overlay *overlay)
{
    return overlay->comparison->dtype;
}

static bool was_compared(const struct overlay *overlay, uint64_t begin, uint64_t end)
{
    struct span wrong = overlay->comparison->wrong_span;

    return spans_overlap(begin, end, wrong.begin, wrong.end) &&
           is_selected(overlay->written, begin, end);
}

static enum likeness likeness_of(const struct overlay *overlay, struct span bytes, double error)
{
    if (error >= overlay->least_wrong && was_compared(overlay, bytes.begin, bytes.end))
        return LIKENESS_WRONG;
    return error >= fmin(overlay->least_wrong, noise_ceiling(dtype_of(overlay)))
               ? LIKENESS_UNCOUNTED
               : LIKENESS_CLOSE;
}

static double element_error(const struct overlay *overlay, const struct sample *sample)
{
    if (!dtype_is_float(dtype_of(overlay)))
        return INFINITY;
    double eager = element_value(dtype_of(overlay), sample->eager_bits);
    double replay = element_value(dtype_of(overlay), sample->replay_bits);

    if (eager == replay || (isnan(eager) && isnan(replay)))
        return 0;
    double error = fabs(replay - eager) / fmax(fabs(eager), overlay->scale);

    return isfinite(error) ? error : INFINITY;
}

static bool find_in_replay(const struct overlay *overlay, uint64_t offset, uint64_t *found)
{
    return replay_offset_of(overlay->eager.run, overlay->eager.region, overlay->replay.region,
                            offset, found) &&
           *found + dtype_size(dtype_of(overlay)) <= overlay->replay.snapshot.size;
}

/* A window ends before its allocation does, so what lies past it is merely not seen. */
static enum likeness likeness_of_absent(const struct overlay *overlay, struct span bytes)
{
    return overlay->comparison->missing && was_compared(overlay, bytes.begin, bytes.end)
               ? LIKENESS_MISSING
               : LIKENESS_UNSEEN;
}

static void walk_padding(const struct overlay *overlay, uint64_t begin, uint64_t end,
                         sample_visitor *visit, void *closure)
{
    uint32_t width = dtype_size(dtype_of(overlay));

    for (uint64_t index = begin; index < smaller(end, overlay->elements); index++)
        visit(&(struct sample){.index = index,
                               .count = 1,
                               .likeness = LIKENESS_PADDING,
                               .replay_bits =
                                   load_bits(overlay->replay.snapshot.data, index * width, width)},
              closure);
}

static void walk_values(const struct overlay *overlay, sample_visitor *visit, void *closure)
{
    uint32_t width = dtype_size(dtype_of(overlay));
    uint64_t end = smaller(overlay->eager.snapshot.size / width, overlay->elements);
    uint64_t next = 0;

    for (uint64_t index = 0; index < end; index++) {
        struct span bytes = {index * width, (index + 1) * width};
        struct sample sample = {index,
                                1,
                                LIKENESS_EQUAL,
                                0,
                                load_bits(overlay->eager.snapshot.data, bytes.begin, width),
                                0};
        uint64_t offset;

        if (!find_in_replay(overlay, bytes.begin, &offset)) {
            sample.likeness = likeness_of_absent(overlay, bytes);
            if (!overlay->frame_is_replays)
                visit(&sample, closure);
            continue;
        }
        sample.replay_bits = load_bits(overlay->replay.snapshot.data, offset, width);
        if (sample.replay_bits != sample.eager_bits)
            sample.error = element_error(overlay, &sample);
        if (sample.error > 0)
            sample.likeness = likeness_of(overlay, bytes, sample.error);
        if (overlay->frame_is_replays) {
            sample.index = offset / width;
            walk_padding(overlay, next, sample.index, visit, closure);
            next = sample.index + 1;
        }
        if (sample.index < overlay->elements)
            visit(&sample, closure);
    }
    if (overlay->frame_is_replays)
        walk_padding(overlay, next, overlay->elements, visit, closure);
}

static struct chunking chunking_of(const struct overlay *overlay)
{
    const struct snapshot *eager = &overlay->eager.snapshot;

    return (eager->form == SNAPSHOT_DIGESTS ? eager : &overlay->replay.snapshot)->chunking;
}

/* A sketch moves by about the length of the error. */
static double chunk_error(const struct overlay *overlay, const struct chunk_digest *eager,
                          const struct chunk_digest *replay, uint64_t count)
{
    double length = sqrt((double)eager->sum_of_squares);
    double moved = fmax(fabs((double)replay->projection - eager->projection),
                        fabs(sqrt((double)replay->sum_of_squares) - length));
    double error =
        fmax(moved / fmax(length, overlay->scale * sqrt((double)count)),
             fabs((double)replay->largest - eager->largest) / fmax(eager->largest, overlay->scale));

    return dtype_is_float(dtype_of(overlay)) && eager->specials == replay->specials &&
                   isfinite(error)
               ? error
               : INFINITY;
}

static void walk_digests(const struct overlay *overlay, sample_visitor *visit, void *closure)
{
    struct chunking chunking = chunking_of(overlay);
    struct chunk_digest *eager = digests_as(&overlay->eager.snapshot, chunking);
    struct chunk_digest *replay = digests_as(&overlay->replay.snapshot, chunking);
    uint32_t width = dtype_size(dtype_of(overlay));
    uint64_t size = overlay->eager.snapshot.size;
    uint64_t next = 0;

    for (uint64_t chunk = 0; eager && replay && chunk < chunk_count(chunking, size); chunk++) {
        struct span bytes = {chunk_begin(chunking, chunk), chunk_end(chunking, chunk, size)};
        struct sample sample = {.index = bytes.begin / width, .likeness = LIKENESS_EQUAL};

        if (sample.index >= overlay->elements)
            break;
        next = smaller(bytes.end / width, overlay->elements);
        sample.count = next - sample.index;
        if (bytes.end > overlay->replay.snapshot.size) {
            sample.likeness = likeness_of_absent(overlay, bytes);
        } else if (eager[chunk].hash == replay[chunk].hash) {
            sample.likeness = LIKENESS_EQUAL;
        } else if (chunk_end(chunking, chunk, overlay->replay.snapshot.size) != bytes.end) {
            sample.likeness = LIKENESS_UNSEEN;
        } else {
            sample.error = chunk_error(overlay, &eager[chunk], &replay[chunk], sample.count);
            sample.likeness = likeness_of(overlay, bytes, sample.error);
        }
        if (sample.count)
            visit(&sample, closure);
    }
    if (eager && replay && overlay->frame_is_replays && next < overlay->elements)
        visit(&(struct sample){.index = next,
                               .count = overlay->elements - next,
                               .likeness = LIKENESS_PADDING},
              closure);
    free(eager);
    free(replay);
}

void overlay_walk(const struct overlay *overlay, sample_visitor *visit, void *closure)
{
    (overlay->has_values ? walk_values : walk_digests)(overlay, visit, closure);
}

/* The geometric mean, which neither masks nor a few huge elements swamp. */
static double typical_size(const struct overlay *overlay)
{
    const struct snapshot *eager = &overlay->eager.snapshot;
    bool values = eager->form == SNAPSHOT_VALUES;
    uint32_t width = dtype_size(dtype_of(overlay));
    uint64_t end = values ? eager->size / width : chunk_count(eager->chunking, eager->size);
    double logarithms = 0;
    uint64_t count = 0;

    for (uint64_t i = 0; dtype_is_float(dtype_of(overlay)) && i < end; i++) {
        uint64_t at = values ? i * width : chunk_begin(eager->chunking, i);
        double size =
            values ? fabs(element_value(dtype_of(overlay), load_bits(eager->data, at, width)))
                   : ((const struct chunk_digest *)eager->data)[i].largest;

        if (isfinite(size) && size > 0 && is_selected(overlay->written, at, at + width)) {
            logarithms += log2(size);
            count++;
        }
    }
    return count ? exp2(logarithms / (double)count) : SMALLEST_MAGNITUDE;
}

struct census {
    uint64_t by_grade[GRADE_COUNT];
    double least[GRADE_COUNT];
};

static void count_sample(const struct sample *sample, void *closure)
{
    struct census *census = closure;

    if (sample->likeness != LIKENESS_WRONG)
        return;
    int grade = (int)fmax(
        0, fmin(log2(sample->error) * GRADES_PER_OCTAVE + GRADE_COUNT / 2.0, GRADE_COUNT - 1));

    census->least[grade] =
        census->by_grade[grade] ? fmin(census->least[grade], sample->error) : sample->error;
    census->by_grade[grade] += sample->count;
}

/* The judge says how many elements are wrong, and they are those with the largest errors. False if
 * there are not that many. */
static bool find_least_wrong(struct overlay *overlay)
{
    struct census *census = must_alloc(1, sizeof *census);
    uint64_t wanted = overlay->comparison->wrong;
    uint64_t found = 0;

    overlay->scale = typical_size(overlay);
    overlay->least_wrong = 0;
    overlay_walk(overlay, count_sample, census);
    overlay->least_wrong = INFINITY;
    for (int grade = GRADE_COUNT - 1; grade >= 0 && found < wanted; grade--) {
        found += census->by_grade[grade];
        if (census->by_grade[grade])
            overlay->least_wrong = census->least[grade];
    }
    free(census);
    return found >= wanted;
}

static bool ends_where_known(const struct region *region)
{
    return region->bounds == BOUNDS_TENSOR || region->bounds == BOUNDS_CALL || region->rank;
}

static void choose_frame(struct overlay *overlay)
{
    const struct content *eager = &overlay->eager;
    const struct content *replay = &overlay->replay;
    uint32_t width = dtype_size(dtype_of(overlay));
    uint64_t last;

    overlay->frame_is_replays = replay->snapshot.size > eager->snapshot.size &&
                                ends_where_known(eager->region) &&
                                ends_where_known(replay->region) &&
                                find_in_replay(overlay, eager->snapshot.size - width, &last);
    const struct content *frame = overlay->frame_is_replays ? replay : eager;

    overlay->frame = region_as(frame->region, dtype_of(overlay));
    overlay->elements = frame->snapshot.size / width;
    /* The rest of an allocation is likely to be other tensors. */
    if (!ends_where_known(frame->region))
        overlay->elements =
            smaller(overlay->elements,
                    larger(LEAST_SHOWN, 4 * (overlay->comparison->wrong_span.end / width)));
}

static struct content content_of(const struct run *run, const struct op *op,
                                 const struct region *region, enum overlay_subject subject)
{
    uint32_t index = (uint32_t)(region - op_region(op, 0));

    return (struct content){run, region,
                            (subject == OVERLAY_OUTPUT ? load_after : load_before)(run, op, index)};
}

/* Digests are compared by position, so padding inside the rows leaves nothing to compare. */
static bool lines_up(const struct overlay *overlay)
{
    uint64_t common = smaller(overlay->eager.snapshot.size, overlay->replay.snapshot.size);
    uint32_t width = dtype_size(dtype_of(overlay));
    uint64_t found;

    if (overlay->eager.snapshot.form == SNAPSHOT_NONE ||
        overlay->replay.snapshot.form == SNAPSHOT_NONE || common < width)
        return false;
    return overlay->has_values ||
           (find_in_replay(overlay, common - width, &found) && found == common - width);
}

bool overlay_open(struct overlay *overlay, struct runs runs, const struct finding *finding,
                  enum overlay_subject subject)
{
    bool output = subject == OVERLAY_OUTPUT;
    const struct inputs *inputs = &finding->inputs;
    const struct region *eager = output ? finding->region : inputs->region;
    const struct region *replay = output ? finding->replay_region : inputs->replay_region;

    if (!eager || !replay)
        return false;
    *overlay = (struct overlay){
        .comparison = output ? &finding->comparison : &inputs->comparison,
        .eager = content_of(runs.eager, finding->eager, eager, subject),
        .replay = content_of(runs.replay, finding->replay, replay, subject),
    };
    overlay->has_values = overlay->eager.snapshot.form == SNAPSHOT_VALUES &&
                          overlay->replay.snapshot.form == SNAPSHOT_VALUES;
    if (!lines_up(overlay)) {
        overlay_close(overlay);
        return false;
    }
    choose_frame(overlay);
    if (output) {
        struct content before = content_of(runs.eager, finding->eager, eager, OVERLAY_INPUT);

        overlay->written = mask_of_change(&before.snapshot, &overlay->eager.snapshot);
        snapshot_free(&before.snapshot);
    }
    /* A write can leave bytes as they were, and then the judge has looked at more. */
    if (!find_least_wrong(overlay) || overlay->comparison->missing) {
        free(overlay->written);
        overlay->written = NULL;
        find_least_wrong(overlay);
    }
    return true;
}

void overlay_close(struct overlay *overlay)
{
    snapshot_free(&overlay->eager.snapshot);
    snapshot_free(&overlay->replay.snapshot);
    free(overlay->written);
}

uint64_t overlay_worst(const struct overlay *overlay)
{
    const struct element *worst = &overlay->comparison->witnesses[WITNESS_WORST];

    return (overlay->frame_is_replays ? worst->replay_offset : worst->offset) /
           dtype_size(dtype_of(overlay));
}
