#include "report/judge/examine.h"

#include <math.h>
#include <stdlib.h>

#include "report/read/alloc.h"

struct examiner {
    struct runs runs;
    struct tolerance tolerance;
    struct examination *result;
    struct marks marks;
    struct noise_history history;
    struct index_map written_dtypes; /* by owner and pointer, for copies that have no type */
    struct index_map downloaded;     /* the keys that it will be asked for */
};

static void count_output(struct examiner *examiner, const struct turn *turn,
                         const struct comparison *comparison)
{
    struct examination *result = examiner->result;
    bool agrees = comparison->agreement == WITHIN_TOLERANCE || comparison->agreement == ROUNDING;

    result->elements += comparison->compared;
    result->rounded_outputs += comparison->agreement == ROUNDING;
    if (comparison->agreement == ROUNDING)
        result->worst_rounding = fmax(result->worst_rounding, comparison->error.scaled);
    result->digest_outputs += comparison->by_digests;
    result->inferred_outputs += comparison->dtype_inferred && comparison->agreement != SAME_BITS;
    if (agrees && comparison->max_rel_err > result->largest.comparison.max_rel_err)
        result->largest = (struct largest_error){turn->index, *comparison};
}

/* Weights are as unseen as a large output, but they came from the host and it did not. */
static bool is_likely_output(const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    bool any_from_device = false;
    bool this_from_device = false;

    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        uint32_t writer = pair->eager->seen[r].writer;
        bool from_device =
            turn->outputs[r].hidden &&
            (writer == NO_OP || op_kind(&pair->runs.eager->ops[writer]) != OP_UPLOAD);

        any_from_device |= from_device;
        this_from_device |= from_device && r == region;
    }
    return !turn->has_output && (this_from_device || !any_from_device);
}

static struct mark mark_unseen(struct examiner *examiner, const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    struct mark mark = {
        .difference = NO_DIFFERENCE,
        .noise =
            noise_of_unseen(&turn->intake.circumstances, op_region(pair->eager, region)->dtype),
    };

    if (op_kind(pair->eager) == OP_KERNEL &&
        (!pair->eager->probed ||
         (pair->replay && (!pair->replay->probed || pair->replay->around)))) {
        mark.noise = noise_merge(mark.noise, examiner->history.worst);
        mark.noise.coarsest =
            coarser_dtype(mark.noise.coarsest, turn->intake.circumstances.coarsest_region);
        mark.noise.blind = true;
    }
    if (op_kind(pair->eager) == OP_UPLOAD && pair->counterpart[region] != NO_REGION &&
        !in_graph(pair->replay))
        mark.difference = survival_add_difference(&examiner->result->survival, turn, region,
                                                  DIFFERENCE_SUSPECTED);
    else if (turn->intake.link_count &&
             (!turn->outputs[region].hidden || is_likely_output(turn, region)))
        mark.difference =
            survival_add_difference(&examiner->result->survival, turn, region, DIFFERENCE_RELAYED);
    return mark;
}

/* What a difference leaves in an output that still agrees is not noise. Counted as such, it would
 * raise the allowance, step by step, until the difference itself passed for rounding. */
static struct noise measured_noise(const struct turn *turn, const struct comparison *comparison)
{
    const struct circumstances *circumstances = &turn->intake.circumstances;
    enum dtype coarsest = coarser_dtype(comparison->dtype, circumstances->inputs.coarsest);
    struct noise noise = noise_from_errors(
        comparison->error, comparison->dtype_inferred
                               ? coarser_dtype(coarsest, circumstances->coarsest_named)
                               : coarsest);
    double expected = fmax(noise_of_unseen(circumstances, comparison->dtype).scaled,
                           dtype_tolerance(comparison->dtype) / 2);

    return circumstances->takes_difference && noise.scaled > expected
               ? noise_times(noise, expected / noise.scaled)
               : noise;
}

static struct mark mark_seen(struct examiner *examiner, const struct turn *turn, uint32_t region)
{
    const struct comparison *comparison = &turn->outputs[region].comparison;
    const struct circumstances *circumstances = &turn->intake.circumstances;
    struct mark mark = {.difference =
                            survival_note_compared(&examiner->result->survival, turn, region)};

    count_output(examiner, turn, comparison);
    if (comparison->agreement == DIFFERENT) {
        mark.checkable = comparison->has_witnesses;
        mark.noise = noise_of_unseen(circumstances, comparison->dtype);
        if (comparison->by_digests && comparison->dtype_inferred && comparison->doubt != DOUBT_NONE)
            mark.noise = noise_merge(mark.noise, UNTYPED_NOISE);
    } else if (dtype_is_float(comparison->dtype)) {
        if (comparison->agreement != SAME_BITS && comparison->error.scaled > 0) {
            mark.noise = measured_noise(turn, comparison);
            survival_trace_noise(&examiner->result->survival, turn, region, &mark.noise);
        }
        noise_history_add(&examiner->history, mark.noise);
    }
    return mark;
}

static void record_output(struct examiner *examiner, const struct turn *turn, uint32_t index)
{
    const struct pair *pair = &turn->pair;
    const struct region *region = op_region(pair->eager, index);
    const struct output *output = &turn->outputs[index];
    const struct comparison *comparison = &output->comparison;
    bool seen = comparison->agreement != NOT_COMPARED;
    struct mark mark = seen ? mark_seen(examiner, turn, index) : mark_unseen(examiner, turn, index);
    struct span written = {0, pair->limit[index]};

    if (op_kind(pair->eager) == OP_DOWNLOAD)
        return;

    if (output->write == WRITE_CHANGED)
        written = (struct span){pair->eager->seen[index].written.begin,
                                smaller(pair->eager->seen[index].written.end, written.end)};
    /* One blind mark serves for any number of unprobed launches. */
    if ((output->write != WRITE_ECHOED && !output->hidden) || mark.noise.blind)
        marks_overwrite(
            &examiner->marks, region->owner,
            (struct span){region->address + written.begin, region->address + written.end},
            output->write == WRITE_WHOLE);
    if (comparison->agreement == DIFFERENT)
        written = comparison->wrong_span;
    mark.pointer = region->address;
    mark.span = (struct span){region->address + written.begin, region->address + written.end};
    marks_add(&examiner->marks, region->owner, mark);
    if (seen && index_map_get(&examiner->downloaded, buffer_key(region)))
        *index_map_at(&examiner->written_dtypes, buffer_key(region)) =
            comparison->by_digests && comparison->dtype_inferred ? DTYPE_UNKNOWN
                                                                 : comparison->dtype;
}

static void take_turn(struct examiner *examiner, uint32_t index)
{
    struct turn turn = {.index = index};

    pair_open(examiner->runs, index, &turn.pair);
    turn.intake = intake_gather(&turn.pair, &examiner->marks, &examiner->result->survival.trail,
                                &examiner->history, examiner->tolerance);
    turn_compare(&turn, &examiner->written_dtypes);
    examiner->result->checks[index - examiner->result->first] = turn_check(&turn);
    examiner->result->readings[index - examiner->result->first] = reading_of(&turn);
    survival_settle_inputs(&examiner->result->survival, &turn);
    for (uint32_t r = 0; r < region_count(turn.pair.eager); r++)
        if (turn.outputs[r].write != WRITE_NONE || turn.outputs[r].hidden)
            record_output(examiner, &turn, r);
    free(turn.intake.links);
}

void examine_stretch(struct runs runs, struct tolerance tolerance, struct stretch stretch,
                     struct examination *examination)
{
    struct examiner *examiner = must_alloc(1, sizeof *examiner);

    *examiner = (struct examiner){.runs = runs, .tolerance = tolerance, .result = examination};
    *examination = (struct examination){
        .examiner = examiner,
        .survival = survival_begin(runs),
        .checks = store_alloc(stretch.end - stretch.begin, sizeof *examination->checks),
        .readings = store_alloc(stretch.end - stretch.begin, sizeof *examination->readings),
        .first = stretch.begin,
        .examined = stretch.begin,
        .largest.op = NO_OP,
    };
    for (const struct op *op = runs.eager->ops + stretch.begin; op < runs.eager->ops + stretch.end;
         op++)
        for (uint32_t r = 0; op_kind(op) == OP_DOWNLOAD && r < region_count(op); r++)
            *index_map_at(&examiner->downloaded, buffer_key(op_region(op, r))) = 1;
    while (examination->examined < stretch.end &&
           (examination->survival.survivor.root == NO_DIFFERENCE || is_alone(runs)))
        take_turn(examiner, examination->examined++);
}

void examine(struct runs runs, struct tolerance tolerance, struct examination *examination)
{
    examine_stretch(runs, tolerance, (struct stretch){0, runs.eager->op_count}, examination);
    survival_finish(&examination->survival);
}

void examine_further(struct examination *examination, uint64_t last_step)
{
    const struct run *eager = examination->survival.runs.eager;

    while (examination->examined < eager->op_count &&
           eager->ops[examination->examined].step <= last_step)
        take_turn(examination->examiner, examination->examined++);
}

void examination_free(struct examination *examination)
{
    marks_free(&examination->examiner->marks);
    index_map_free(&examination->examiner->written_dtypes);
    index_map_free(&examination->examiner->downloaded);
    free(examination->examiner);
    trail_free(&examination->survival.trail);
    store_free(examination->checks);
    store_free(examination->readings);
}
