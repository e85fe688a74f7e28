#include "report/judge/examine.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/intake.h"
#include "report/judge/outputs.h"
#include "report/read/alloc.h"

/* Noise above this can hide a real error; float32 noise stays far below. */
#define COARSE_NOISE 1e-3

/* How far past its allowance an output must be for no tail of the noise to explain it. */
#define CLEAR_JUMP 2.0

struct examiner {
    struct runs runs;
    struct tolerance tolerance;
    struct examination *result;
    struct marks marks;
    struct noise_history history;
    struct index_map written_dtypes; /* by owner and pointer, for copies that have no type */
    uint32_t end_of_whole_steps;     /* in a run that was cut, a difference may yet have healed */
};

struct output {
    enum write write;
    bool hidden; /* it may have been written, and no probe saw */
    struct comparison comparison;
};

/* The operation in hand. */
struct turn {
    uint32_t index;
    struct pair pair;
    struct intake intake;
    struct output outputs[MAX_REGIONS];
    bool floats_agree;
    bool agree_noisily;
    bool integers_agree;
    bool differs;
    bool has_output;
    uint32_t first_source;
};

static uint64_t buffer_key(const struct region *region)
{
    return position_key(region->owner) + region->address;
}

static bool both_probed(const struct pair *pair)
{
    return pair->replay && pair->eager->probed && pair->replay->probed;
}

static void compare_outputs(struct examiner *examiner, struct turn *turn)
{
    const struct pair *pair = &turn->pair;

    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        const struct region *region = op_region(pair->eager, r);
        struct output *output = &turn->outputs[r];
        enum dtype likely = op_kind(pair->eager) == OP_DOWNLOAD
                                ? index_map_get(&examiner->written_dtypes, buffer_key(region))
                                : DTYPE_UNKNOWN;

        *output = (struct output){.write = output_write(pair, r)};
        output->hidden = output->write == WRITE_NONE && region->access == ACCESS_UNKNOWN &&
                         !pair->eager->seen[r].before;
        if (output->write == WRITE_NONE)
            continue;
        turn->has_output = true;
        if (both_probed(pair) && pair->counterpart[r] != NO_REGION)
            output->comparison =
                compare_output(pair, r, output->write, likely, &turn->intake.circumstances);

        enum agreement agreement = output->comparison.agreement;
        bool agrees = agreement != NOT_COMPARED && agreement != DIFFERENT;
        bool floats = dtype_is_float(output->comparison.dtype);

        turn->differs |= agreement == DIFFERENT;
        turn->floats_agree |= agrees && floats;
        turn->agree_noisily |= agrees && output->comparison.error.typical > COARSE_NOISE;
        turn->integers_agree |= agrees && !floats && output->comparison.dtype != DTYPE_UNKNOWN;
    }
}

static enum check assess_check(const struct turn *turn)
{
    const struct pair *pair = &turn->pair;
    bool seen = false;
    bool whole = both_probed(pair) && !pair->eager->site->op.incomplete &&
                 !pair->replay->site->op.incomplete;

    for (uint32_t r = 0; both_probed(pair) && r < region_count(pair->eager); r++) {
        const struct output *output = &turn->outputs[r];
        const struct comparison *comparison = &output->comparison;
        bool trusted = pair_is_steady(pair, r);

        if (output->write != WRITE_NONE) {
            seen |= comparison->agreement != NOT_COMPARED;
            if (trusted && (comparison->agreement == NOT_COMPARED || comparison->partial ||
                            differs_at_edges_only(comparison)))
                whole = false;
        } else if (trusted &&
                   (output->hidden || op_region(pair->eager, r)->bounds == BOUNDS_WINDOW)) {
            whole = false;
        }
    }
    if (!both_probed(pair) || (turn->has_output && !seen))
        return CHECK_NONE;
    return whole ? CHECK_FULLY : CHECK_PARTLY;
}

static uint64_t habit_of(const struct pair *pair, uint32_t region)
{
    const struct site *site = pair->replay->site;

    if (site->graph)
        return position_key((uint64_t)site->graph << 32 | site->node) +
               (uint64_t)pair->counterpart[region];
    return position_key(~(uint64_t)(site->op.kind == OP_KERNEL ? site->op.kernel : 0)) +
           op_region(pair->eager, region)->args[0] + ((uint64_t)site->op.kind << 16);
}

static bool can_alarm(const struct examiner *examiner, const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    const struct output *output = &turn->outputs[region];

    /* Before a graph has run, a difference is likelier to be a warm-up paired with real work. */
    return output->comparison.doubt == DOUBT_NONE && dtype_is_float(output->comparison.dtype) &&
           !pair->replay->warm_up && (pair->replay->replay > 0 || !pair->runs.replay->replays) &&
           turn->index < examiner->end_of_whole_steps &&
           (output->write != WRITE_ECHOED || pair_launched_alike(pair));
}

static bool is_jump(const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    const struct comparison *comparison = &turn->outputs[region].comparison;
    const struct region *eager = op_region(pair->eager, region);
    const struct region *replay = op_region(pair->replay, pair->counterpart[region]);
    bool same_rows = eager->rank == replay->rank &&
                     (eager->rank < 2 || memcmp(eager->shape + 1, replay->shape + 1,
                                                (eager->rank - 1) * sizeof *eager->shape) == 0);

    return pair->same_kernel && same_rows && !comparison->missing && !turn->floats_agree &&
           !turn->intake.circumstances.takes_difference && comparison->excess >= CLEAR_JUMP;
}

static uint32_t add_difference(struct examiner *examiner, const struct turn *turn, uint32_t region,
                               enum difference_kind kind)
{
    struct trail *trail = &examiner->result->trail;
    bool seen = kind == DIFFERENCE_SEEN;

    *APPEND(trail->differences, trail->count) = (struct difference){
        .kind = kind,
        .op = turn->index,
        .region = region,
        .counterpart = turn->pair.counterpart[region],
        .comparison = turn->outputs[region].comparison,
        .circumstances = turn->intake.circumstances,
        .habit = seen ? habit_of(&turn->pair, region) : 0,
        .first_source = turn->first_source,
        .source_count = turn->intake.link_count,
        .beside_agreement = seen && turn->floats_agree,
        .is_jump = seen && is_jump(turn, region),
        .can_alarm = seen && can_alarm(examiner, turn, region),
    };
    return trail->count - 1;
}

static void conclude_at(struct examiner *examiner, uint32_t end, uint32_t end_op,
                        enum consequence consequence)
{
    struct examination *result = examiner->result;
    struct root root = trail_find_root(&result->trail, examiner->runs.eager, end);
    struct survivor survivor = {root.difference, end_op, consequence};

    if (result->survivor.root != NO_DIFFERENCE ||
        (consequence != CONSEQUENCE_HOST_READ && !root.alarming))
        return;
    if (root.certain)
        result->survivor = survivor;
    else if (result->doubtful.root == NO_DIFFERENCE)
        result->doubtful = survivor;
}

/* An argmax that happens to agree excuses nothing; floats that agree do. */
static void settle_inputs(struct examiner *examiner, struct turn *turn)
{
    struct trail *trail = &examiner->result->trail;
    bool only_chooses = turn->integers_agree && !turn->floats_agree && !turn->differs &&
                        op_kind(turn->pair.eager) == OP_KERNEL;

    turn->first_source = trail->source_count;
    for (uint32_t i = 0; i < turn->intake.link_count; i++) {
        const struct link *link = &turn->intake.links[i];
        struct difference *source = &trail->differences[link->difference];

        *APPEND(trail->sources, trail->source_count) = *link;
        source->read |= link->direct && link->carries && turn->differs;
        source->healed |= link->consumes && turn->floats_agree && !turn->differs;
        source->buried |= link->consumes && link->carries && turn->agree_noisily && !turn->differs;
        if (link->consumes && link->carries && only_chooses && !source->healed &&
            (source->can_alarm || source->kind == DIFFERENCE_RELAYED))
            conclude_at(examiner, link->difference, turn->index, CONSEQUENCE_CHOSEN_FROM);
    }
}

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
        (!pair->eager->probed || (pair->replay && !pair->replay->probed))) {
        mark.noise = noise_merge(mark.noise, examiner->history.worst);
        mark.noise.coarsest =
            coarser_dtype(mark.noise.coarsest, turn->intake.circumstances.coarsest_region);
        mark.noise.blind = true;
    }
    if (op_kind(pair->eager) == OP_UPLOAD && pair->counterpart[region] != NO_REGION &&
        !in_graph(pair->replay))
        mark.difference = add_difference(examiner, turn, region, DIFFERENCE_SUSPECTED);
    else if (turn->intake.link_count &&
             (!turn->outputs[region].hidden || is_likely_output(turn, region)))
        mark.difference = add_difference(examiner, turn, region, DIFFERENCE_RELAYED);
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
    struct mark mark = {.difference = NO_DIFFERENCE};

    count_output(examiner, turn, comparison);
    if (comparison->agreement == DIFFERENT) {
        mark.difference = add_difference(examiner, turn, region, DIFFERENCE_SEEN);
        mark.checkable = comparison->has_witnesses;
        mark.noise = noise_of_unseen(circumstances, comparison->dtype);
        if (comparison->by_digests && comparison->dtype_inferred && comparison->doubt != DOUBT_NONE)
            mark.noise = noise_merge(mark.noise, UNTYPED_NOISE);
    } else if (dtype_is_float(comparison->dtype)) {
        if (comparison->agreement != SAME_BITS)
            mark.noise = measured_noise(turn, comparison);
        noise_history_add(&examiner->history, mark.noise);
    }
    trail_note_habit(&examiner->result->trail, habit_of(&turn->pair, region), mark.difference);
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

    if (comparison->agreement == DIFFERENT &&
        (op_kind(pair->eager) == OP_DOWNLOAD ||
         (region->host_visible && pair_is_steady(pair, index))))
        conclude_at(examiner, mark.difference, turn->index, CONSEQUENCE_HOST_READ);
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
    if (seen)
        *index_map_at(&examiner->written_dtypes, buffer_key(region)) =
            comparison->by_digests && comparison->dtype_inferred ? DTYPE_UNKNOWN
                                                                 : comparison->dtype;
}

static void take_turn(struct examiner *examiner, uint32_t index)
{
    struct turn turn = {.index = index};

    pair_open(examiner->runs, index, &turn.pair);
    turn.intake = intake_gather(&turn.pair, &examiner->marks, &examiner->result->trail,
                                &examiner->history, examiner->tolerance);
    compare_outputs(examiner, &turn);
    examiner->result->checks[index] = assess_check(&turn);
    settle_inputs(examiner, &turn);
    for (uint32_t r = 0; r < region_count(turn.pair.eager); r++)
        if (turn.outputs[r].write != WRITE_NONE || turn.outputs[r].hidden)
            record_output(examiner, &turn, r);
    free(turn.intake.links);
}

static bool ended_cleanly(const struct run *run)
{
    return !run->cut && (run->state == STATE_DONE || run->state == STATE_IDLE) &&
           !run->first_unfinished_step;
}

/* After the last copy to the host that both have, the runs may be doing different things. */
static uint32_t find_end_of_whole_steps(struct runs runs)
{
    uint32_t end = 0;
    uint32_t replay_end = 0;
    bool lopsided = !ended_cleanly(runs.eager) || !ended_cleanly(runs.replay);

    for (uint32_t i = 0; i < runs.eager->op_count; i++)
        if (op_kind(&runs.eager->ops[i]) == OP_DOWNLOAD && runs.eager->ops[i].partner != NO_OP) {
            end = i + 1;
            replay_end = runs.eager->ops[i].partner + 1;
        }
    for (uint32_t i = end; i < runs.eager->op_count; i++)
        lopsided |= op_kind(&runs.eager->ops[i]) == OP_DOWNLOAD;
    for (uint32_t i = replay_end; i < runs.replay->op_count; i++)
        lopsided |= op_kind(&runs.replay->ops[i]) == OP_DOWNLOAD;
    return lopsided ? end : runs.eager->op_count;
}

static uint32_t replay_of(const struct examiner *examiner, uint32_t difference)
{
    const struct op *eager =
        &examiner->runs.eager->ops[examiner->result->trail.differences[difference].op];

    return examiner->runs.replay->ops[eager->partner].replay;
}

/* For a difference that no trail from the host leads to. It is the root if nothing else is, and if
 * it is in an earlier replay, whose output may have been overwritten before the host looked. */
static void conclude_earlier(struct examiner *examiner, uint32_t difference,
                             enum consequence consequence)
{
    struct examination *result = examiner->result;
    struct survivor later = result->survivor;
    bool found = later.root != NO_DIFFERENCE;

    if (difference == NO_DIFFERENCE)
        return;
    /* Noise also hides the trail, so a wrong copy to the host may have none. */
    bool untraced = found && consequence == CONSEQUENCE_BURIED && difference < later.root;
    if (found && !untraced && replay_of(examiner, difference) >= replay_of(examiner, later.root))
        return;
    result->survivor.root = NO_DIFFERENCE;
    conclude_at(examiner, difference, result->trail.differences[difference].op, consequence);
    if (found && result->survivor.root != NO_DIFFERENCE)
        later.root = result->survivor.root;
    if (found)
        result->survivor = later;
}

void examine(struct runs runs, struct tolerance tolerance, struct examination *examination)
{
    struct examiner examiner = {
        .runs = runs,
        .tolerance = tolerance,
        .result = examination,
        .marks = marks_create(runs.eager->owner_count),
        .end_of_whole_steps = find_end_of_whole_steps(runs),
    };

    *examination = (struct examination){
        .survivor.root = NO_DIFFERENCE,
        .doubtful.root = NO_DIFFERENCE,
        .checks = must_alloc(runs.eager->op_count, sizeof *examination->checks),
        .largest.op = NO_OP,
    };
    while (examination->examined < runs.eager->op_count &&
           examination->survivor.root == NO_DIFFERENCE)
        take_turn(&examiner, examination->examined++);

    struct trail *trail = &examination->trail;
    bool found = examination->survivor.root != NO_DIFFERENCE;
    uint64_t step = found ? runs.eager->ops[examination->survivor.end_op].step : 0;

    conclude_earlier(&examiner, trail_first_unhealed(trail, runs.eager, step),
                     CONSEQUENCE_NEVER_HEALED);
    conclude_earlier(&examiner, trail_first_buried(trail), CONSEQUENCE_BURIED);
    marks_free(&examiner.marks);
    index_map_free(&examiner.written_dtypes);
}

void examination_free(struct examination *examination)
{
    trail_free(&examination->trail);
    free(examination->checks);
}
