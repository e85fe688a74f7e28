#include "report/judge/survival.h"

#include "report/cause/factor.h"
#include "report/judge/exactness.h"
#include "report/judge/sharing.h"
#include "report/read/alloc.h"
#include "report/read/graphs.h"

/* How far past its allowance an output must be for no tail of the noise to explain it. */
#define CLEAR_JUMP 2.0

static uint64_t habit_of(const struct pair *pair, uint32_t region)
{
    const struct site *site = pair->replay->site;

    if (site->graph)
        return position_key(node_key(pair->runs.replay, site)) +
               (site->op.kind == OP_KERNEL ? site->op.regions[pair->counterpart[region]].args[0]
                                           : (uint64_t)pair->counterpart[region]);
    return position_key(~(uint64_t)(site->op.kind == OP_KERNEL ? site->op.kernel : 0)) +
           op_region(pair->eager, region)->args[0] + ((uint64_t)site->op.kind << 16);
}

static bool can_alarm(const struct survival *survival, const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    const struct output *output = &turn->outputs[region];

    /* Before a graph has run, a difference is likelier to be a warm-up paired with real work. */
    return output->comparison.doubt == DOUBT_NONE && dtype_is_float(output->comparison.dtype) &&
           !pair->replay->warm_up && (pair->replay->replay > 0 || !pair->runs.replay->replays) &&
           turn->index < survival->end_of_whole_steps &&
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
           !turn->intake.circumstances.takes_difference &&
           (comparison->excess >= CLEAR_JUMP || is_off_by_a_frozen_factor(turn, region));
}

uint32_t survival_add_difference(struct survival *survival, const struct turn *turn,
                                 uint32_t region, enum difference_kind kind)
{
    struct trail *trail = &survival->trail;
    bool seen = kind == DIFFERENCE_SEEN;
    bool compared = seen || kind == DIFFERENCE_SLIGHT;

    *STORE_APPEND(trail->differences, trail->count) = (struct difference){
        .kind = kind,
        .op = turn->index,
        .region = region,
        .counterpart = turn->pair.counterpart[region],
        .comparison = turn->outputs[region].comparison,
        .circumstances = turn->intake.circumstances,
        .habit = compared ? habit_of(&turn->pair, region) : 0,
        .first_source = turn->first_source,
        .source_count = turn->intake.link_count,
        .beside_agreement = seen && turn->floats_agree,
        .is_jump = seen && is_jump(turn, region),
        .offered =
            seen && region_is_shared(&turn->pair, region) && is_sole_output(&turn->pair, region),
        .can_alarm = seen && can_alarm(survival, turn, region),
    };
    struct difference *added = &trail->differences[trail->count - 1];

    added->from_certain = seen && added->comparison.doubt == DOUBT_NONE;
    added->from_alarming = added->can_alarm;
    for (uint32_t i = 0; i < turn->intake.link_count; i++) {
        const struct link *link = &turn->intake.links[i];

        added->from_certain |= link->carries && trail->differences[link->difference].from_certain;
        added->from_alarming |= link->carries && trail->differences[link->difference].from_alarming;
    }
    return trail->count - 1;
}

static void conclude_at(struct survival *survival, uint32_t end, uint32_t end_op,
                        enum consequence consequence)
{
    const struct difference *last = &survival->trail.differences[end];
    bool host_read = consequence == CONSEQUENCE_HOST_READ;

    /* A walk takes the whole trail, so it is spared where it could change nothing. */
    if (survival->survivor.root != NO_DIFFERENCE || (!host_read && !last->from_alarming) ||
        (!last->from_certain && survival->doubtful.root != NO_DIFFERENCE))
        return;
    struct root root = trail_find_root(&survival->trail, survival->runs.eager, end);
    struct survivor survivor = {root.difference, end_op, consequence};

    if (!host_read && !root.alarming)
        return;
    if (root.certain)
        survival->survivor = survivor;
    else if (survival->doubtful.root == NO_DIFFERENCE)
        survival->doubtful = survivor;
}

/* An argmax that happens to agree excuses nothing; floats that agree do. */
void survival_settle_inputs(struct survival *survival, struct turn *turn)
{
    struct trail *trail = &survival->trail;
    bool only_chooses = turn->integers_agree && !turn->floats_agree && !turn->differs &&
                        op_kind(turn->pair.eager) == OP_KERNEL;
    bool passes_on = turn->intake.link_count && !turn->floats_agree &&
                     reaches_shared_memory(survival->runs.eager, turn->pair.eager);

    turn->first_source = trail->source_count;
    for (uint32_t i = 0; i < turn->intake.link_count; i++) {
        const struct link *link = &turn->intake.links[i];
        struct difference *source = &trail->differences[link->difference];

        *STORE_APPEND(trail->sources, trail->source_count) = *link;
        source->read |= link->direct && link->carries && turn->differs;
        source->healed |= link->consumes && turn->floats_agree && !turn->differs;
        source->absorbed |= link->consumes && link->carries && turn->floats_agree && !turn->differs;
        source->buried |= link->consumes && link->carries && turn->agree_noisily && !turn->differs;
        if (link->consumes && link->carries && only_chooses && !source->absorbed &&
            (source->can_alarm || source->kind == DIFFERENCE_RELAYED))
            conclude_at(survival, link->difference, turn->index, CONSEQUENCE_CHOSEN_FROM);
        if (!passes_on || !link->consumes || !link->carries || source->kind != DIFFERENCE_SEEN ||
            source->comparison.doubt != DOUBT_NONE)
            continue;
        source->offered = true;
        if (source->can_alarm && !turn->has_output)
            conclude_at(survival, link->difference, turn->index, CONSEQUENCE_SHARED);
    }
}

uint32_t survival_note_compared(struct survival *survival, const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    bool differs = turn->outputs[region].comparison.agreement == DIFFERENT;
    uint32_t difference =
        differs ? survival_add_difference(survival, turn, region, DIFFERENCE_SEEN) : NO_DIFFERENCE;
    bool host_reads =
        op_kind(pair->eager) == OP_DOWNLOAD ||
        (op_region(pair->eager, region)->host_visible && pair_is_steady(pair, region));

    trail_note_habit(&survival->trail, habit_of(pair, region), difference);
    if (turn->outputs[region].comparison.agreement == SAME_BITS && in_graph(pair->replay))
        *index_map_at(&survival->trail.exact, habit_of(pair, region)) = 1;
    if (differs && host_reads)
        conclude_at(survival, difference, turn->index, CONSEQUENCE_HOST_READ);
    else if (differs && region_is_shared(pair, region) &&
             survival->trail.differences[difference].can_alarm)
        conclude_at(survival, difference, turn->index, CONSEQUENCE_SHARED);
    return difference;
}

/* Work that only the replay does may have rounded an input, which no mark would show. */
static bool was_given_rounded_input(const struct turn *turn)
{
    const struct pair *pair = &turn->pair;

    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        if (!pair_is_steady(pair, r) || pair->eager->seen[r].writer == NO_OP)
            continue;
        enum agreement agreement =
            compare_input(pair, r, NULL, &turn->intake.circumstances).agreement;

        if (agreement == WITHIN_TOLERANCE || agreement == ROUNDING)
            return true;
    }
    return false;
}

static uint32_t add_slight_difference(struct survival *survival, const struct turn *turn,
                                      uint32_t region)
{
    uint32_t index = survival_add_difference(survival, turn, region, DIFFERENCE_SLIGHT);
    struct difference *slight = &survival->trail.differences[index];
    struct error_profile error = slight->comparison.error;

    slight->unlike_atomics =
        index_map_get(&survival->trail.exact, slight->habit) || errors_move_together(error);
    return index;
}

/* The same launch on the same inputs differs only through atomics, or through an argument that the
 * graph froze. A small error of the second kind must not pile up, step by step, as if it were
 * noise. */
void survival_trace_noise(struct survival *survival, const struct turn *turn, uint32_t region,
                          struct noise *noise)
{
    const struct circumstances *circumstances = &turn->intake.circumstances;
    const struct comparison *comparison = &turn->outputs[region].comparison;
    const struct pair *pair = &turn->pair;

    if (survival->survivor.root == NO_DIFFERENCE && must_be_exact(turn, region)) {
        survival->survivor = (struct survivor){add_slight_difference(survival, turn, region),
                                               turn->index, CONSEQUENCE_INEXACT};
        return;
    }
    if (survival->survivor.root == NO_DIFFERENCE && is_off_by_a_frozen_factor(turn, region)) {
        survival->survivor = (struct survivor){add_slight_difference(survival, turn, region),
                                               turn->index, CONSEQUENCE_SCALED};
        return;
    }
    noise->origin = circumstances->inputs.origin;
    noise->explained = circumstances->inputs.explained || circumstances->inputs.blind ||
                       circumstances->other_algorithm || turn->intake.link_count;
    if (!noise->explained && !noise->origin) {
        noise->explained = op_kind(pair->eager) != OP_KERNEL || was_given_rounded_input(turn);
        noise->origin = noise->explained ? 0 : add_slight_difference(survival, turn, region) + 1;
    }
    bool telling = op_kind(pair->eager) == OP_DOWNLOAD || errors_are_broad(comparison->error);

    if (noise->explained || !telling ||
        comparison->error.typical <= noise_drift_limit(noise->coarsest) ||
        comparison->error.typical <= NOISE_GROWTH * circumstances->measured.typical ||
        circumstances->tolerance.relative_given || comparison->agreement != ROUNDING)
        return;
    struct survivor *slot = survival->trail.differences[noise->origin - 1].unlike_atomics
                                ? &survival->survivor
                                : &survival->doubtful;
    if (slot->root == NO_DIFFERENCE)
        *slot = (struct survivor){noise->origin - 1, turn->index, CONSEQUENCE_DRIFTED};
}

/* An error that grew until it stood out began where the same node first strayed. */
static void go_back_to_slight(struct survival *survival)
{
    const struct difference *root = &survival->trail.differences[survival->survivor.root];
    struct noise inputs = root->circumstances.inputs;
    const struct difference *origin =
        inputs.origin ? &survival->trail.differences[inputs.origin - 1] : NULL;

    if (origin && !inputs.explained && origin->unlike_atomics && origin->habit == root->habit)
        survival->survivor.root = inputs.origin - 1;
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
            replay_end = (uint32_t)larger(replay_end, runs.eager->ops[i].partner + 1);
        }
    for (uint32_t i = end; i < runs.eager->op_count; i++)
        lopsided |= op_kind(&runs.eager->ops[i]) == OP_DOWNLOAD;
    for (uint32_t i = replay_end; i < runs.replay->op_count; i++)
        lopsided |= op_kind(&runs.replay->ops[i]) == OP_DOWNLOAD;
    return lopsided ? end : runs.eager->op_count;
}

struct survival survival_begin(struct runs runs)
{
    return (struct survival){
        .runs = runs,
        .survivor.root = NO_DIFFERENCE,
        .doubtful.root = NO_DIFFERENCE,
        .end_of_whole_steps = is_alone(runs) ? 0 : find_end_of_whole_steps(runs),
    };
}

static uint32_t replay_of(const struct survival *survival, uint32_t difference)
{
    const struct op *eager = &survival->runs.eager->ops[survival->trail.differences[difference].op];

    return survival->runs.replay->ops[eager->partner].replay;
}

/* For a difference that no trail from the host leads to. It is the root if nothing else is, and if
 * it is in an earlier replay, whose output may have been overwritten before the host looked. */
static void conclude_earlier(struct survival *survival, uint32_t difference,
                             enum consequence consequence)
{
    struct survivor later = survival->survivor;
    bool found = later.root != NO_DIFFERENCE;

    if (difference == NO_DIFFERENCE)
        return;
    /* Noise also hides the trail, so a wrong copy to the host may have none. */
    bool untraced = found && consequence == CONSEQUENCE_BURIED && difference < later.root;
    if (found && !untraced && replay_of(survival, difference) >= replay_of(survival, later.root))
        return;
    survival->survivor.root = NO_DIFFERENCE;
    conclude_at(survival, difference, survival->trail.differences[difference].op, consequence);
    if (found && survival->survivor.root != NO_DIFFERENCE)
        later.root = survival->survivor.root;
    if (found)
        survival->survivor = later;
}

void survival_finish(struct survival *survival)
{
    struct runs runs = survival->runs;
    struct trail *trail = &survival->trail;
    bool found = survival->survivor.root != NO_DIFFERENCE;
    uint64_t step = found ? runs.eager->ops[survival->survivor.end_op].step : 0;

    conclude_earlier(survival, trail_first_unhealed(trail, runs.eager, step),
                     CONSEQUENCE_NEVER_HEALED);
    conclude_earlier(survival, trail_first_buried(trail), CONSEQUENCE_BURIED);
    if (survival->survivor.root != NO_DIFFERENCE)
        go_back_to_slight(survival);
}
