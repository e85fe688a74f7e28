#include "report/judge/turn.h"

#include "report/judge/sharing.h"
#include "report/judge/survey.h"

/* Noise above this can hide a real error; float32 noise stays far below. */
#define COARSE_NOISE 1e-3

static bool both_probed(const struct pair *pair)
{
    return pair->replay && pair->eager->probed && pair->replay->probed;
}

/* A grouping stays with its tensor, unless the rows fit better without it. */
static struct comparison compare_padded(const struct turn *turn, uint32_t region, enum dtype likely)
{
    const struct pair *pair = &turn->pair;
    enum write write = turn->outputs[region].write;
    struct grouping *grouping =
        &pair->runs.eager->owner_groupings[op_region(pair->eager, region)->owner];
    struct circumstances circumstances = turn->intake.circumstances;

    circumstances.measured = turn->outputs[region].measured;
    struct comparison plain = compare_output(pair, region, write, likely, &circumstances);

    if (grouping->rows || plain.agreement != DIFFERENT)
        return plain;
    *grouping = grouping_from_inputs(pair, region);
    if (!grouping->rows)
        return plain;
    struct comparison grouped = compare_output(pair, region, write, likely, &circumstances);

    if (grouped.wrong <= plain.wrong)
        return grouped;
    *grouping = (struct grouping){0};
    return plain;
}

static bool may_be_another_writers(const struct pair *pair, uint32_t region,
                                   const struct comparison *comparison)
{
    return op_kind(pair->eager) != OP_DOWNLOAD &&
           (pair->eager->seen[region].contested ||
            pair->replay->seen[pair->counterpart[region]].contested ||
            (region_is_shared(pair, region) && !is_own_shared_write(pair, region, comparison)));
}

void turn_compare(struct turn *turn, const struct index_map *written_dtypes)
{
    const struct pair *pair = &turn->pair;
    const struct survey *survey =
        survey_of(turn->intake.circumstances.tolerance.surveys, pair->runs.eager);

    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        const struct region *region = op_region(pair->eager, r);
        struct output *output = &turn->outputs[r];
        enum dtype likely = op_kind(pair->eager) == OP_DOWNLOAD
                                ? index_map_get(written_dtypes, buffer_key(region))
                                : DTYPE_UNKNOWN;

        *output = (struct output){.write = output_write(pair, r)};
        output->hidden = output->write == WRITE_NONE && region->access == ACCESS_UNKNOWN &&
                         !pair->eager->seen[r].before && !pair->eager->seen[r].rests;
        if (output->write == WRITE_NONE)
            continue;
        turn->has_output = true;
        output->measured = survey_output(survey, turn->index, r);
        if (both_probed(pair) && pair->counterpart[r] != NO_REGION)
            output->comparison = compare_padded(turn, r, likely);

        enum agreement agreement = output->comparison.agreement;
        bool agrees = agreement != NOT_COMPARED && agreement != DIFFERENT;
        bool floats = dtype_is_float(output->comparison.dtype);

        if (agreement == DIFFERENT && may_be_another_writers(pair, r, &output->comparison))
            output->comparison.doubt = DOUBT_CONCURRENT;
        else
            turn->differs |= agreement == DIFFERENT;
        turn->floats_agree |= agrees && floats;
        turn->agree_noisily |= agrees && output->comparison.error.typical > COARSE_NOISE;
        turn->integers_agree |= agrees && !floats && output->comparison.dtype != DTYPE_UNKNOWN;
    }
}

enum check turn_check(const struct turn *turn)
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
            if (trusted &&
                (comparison->agreement == NOT_COMPARED || comparison->partial ||
                 differs_at_edges_only(comparison) || comparison->doubt == DOUBT_CONCURRENT))
                whole = false;
        } else if (trusted && (output->hidden || pair_rests(pair, r) ||
                               op_region(pair->eager, r)->bounds == BOUNDS_WINDOW)) {
            whole = false;
        }
    }
    if (!both_probed(pair) || (turn->has_output && !seen))
        return CHECK_NONE;
    return whole ? CHECK_FULLY : CHECK_PARTLY;
}
