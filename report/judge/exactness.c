#include "report/judge/exactness.h"

/* Kernels choose their vector width by this, and with it their order of summation. */
enum { WIDEST_VECTOR = 16 };

/* A kernel may split its work by the size of a padded batch, even within the same grid. */
static bool has_same_layout(const struct pair *pair)
{
    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        if (!pair_is_steady(pair, r))
            continue;
        const struct region *eager = op_region(pair->eager, r);
        const struct region *replay = op_region(pair->replay, pair->counterpart[r]);

        if ((eager->address - replay->address) % WIDEST_VECTOR != 0 ||
            (eager->size != replay->size && (eager->rank || eager->owner_offset == 0)))
            return false;
    }
    return pair->eager->site->op.shared_bytes == pair->replay->site->op.shared_bytes;
}

/* The eager run sent new data, and the replay has what an earlier copy or memset left. */
static bool missed_an_upload(const struct pair *pair, uint32_t region)
{
    const struct op *eager = &pair->runs.eager->ops[pair->eager->seen[region].writer];
    uint32_t replay = pair->replay->seen[pair->counterpart[region]].writer;

    return op_kind(eager) == OP_UPLOAD && eager->partner != replay &&
           (replay == NO_OP || op_kind(&pair->runs.replay->ops[replay]) == OP_UPLOAD) &&
           (replay == NO_OP || pair->runs.replay->ops[replay].replay + 1 < pair->replay->replay);
}

/* Work that only one run does may have rounded an input, which no mark would show. */
static bool may_have_rounded_input(const struct turn *turn)
{
    const struct pair *pair = &turn->pair;

    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        uint32_t writer = pair->eager->seen[r].writer;

        if (!pair_is_steady(pair, r) || writer == NO_OP || op_region(pair->eager, r)->write_only ||
            missed_an_upload(pair, r))
            continue;
        enum agreement agreement =
            compare_input(pair, r, NULL, &turn->intake.circumstances).agreement;
        /* Padding that differs would hide rounding beside it, and an output's old content none. */
        bool may_hide_rounding = turn->outputs[r].write == WRITE_NONE &&
                                 !pair_written_by_partners(pair, r, (uint32_t)pair->counterpart[r]);

        if (agreement == WITHIN_TOLERANCE || agreement == ROUNDING ||
            (agreement != SAME_BITS && may_hide_rounding &&
             op_kind(&pair->runs.eager->ops[writer]) != OP_UPLOAD))
            return true;
    }
    return false;
}

bool must_be_exact(const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    const struct circumstances *circumstances = &turn->intake.circumstances;
    const struct output *output = &turn->outputs[region];

    if (!output->measured.exact || op_kind(pair->eager) != OP_KERNEL ||
        circumstances->other_algorithm || circumstances->inputs.scaled > 0 ||
        circumstances->inputs.blind || turn->intake.link_count || pair->replay->around ||
        pair->replay->warm_up ||
        output->comparison.error.absolute <= circumstances->tolerance.absolute)
        return false;
    /* The bits that differ must be its own, and not a neighbour's or those of other work. */
    if (pair->eager->seen[region].contested ||
        pair->replay->seen[pair->counterpart[region]].contested ||
        op_region(pair->eager, region)->shared || output->write == WRITE_ECHOED ||
        (output->comparison.by_digests && !output->comparison.differs_off_the_edge))
        return false;
    return has_same_layout(pair) && !may_have_rounded_input(turn);
}
