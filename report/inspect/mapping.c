#include "report/inspect/mapping.h"

#include "report/judge/lanes.h"
#include "report/judge/turn.h"

static struct runs runs_of(struct subjects subjects)
{
    return (struct runs){&subjects.eager->run, &subjects.replay->run};
}

static void forget_partners(struct run *run)
{
    for (uint32_t i = 0; i < run->op_count; i++)
        run->ops[i].partner = NO_OP;
    memset(run->owner_groupings, 0, run->owner_count * sizeof *run->owner_groupings);
}

static bool may_be_padded_in_groups(const struct pair *pair)
{
    for (uint32_t r = 0; pair->replay && r < region_count(pair->eager); r++)
        if (changed(&pair->eager->seen[r]) && pair->counterpart[r] != NO_REGION &&
            grouping_from_inputs(pair, r).rows)
            return true;
    return false;
}

void mapping_align(struct subjects subjects)
{
    struct runs runs = runs_of(subjects);

    forget_partners(runs.eager);
    forget_partners(runs.replay);
    lanes_align(runs);
    /* Padding inside an axis shows only in comparing, and passes from each tensor to the next. */
    for (uint32_t i = 0; i < runs.eager->op_count; i++) {
        struct turn turn = {.index = i};

        pair_open(runs, i, &turn.pair);
        if (may_be_padded_in_groups(&turn.pair))
            turn_compare(&turn, &(struct index_map){0});
    }
}

static struct comparison compare_exactly(const struct pair *pair, enum role role, uint32_t region)
{
    struct circumstances exact = {.tolerance.relative_given = true};
    enum write write = output_write(pair, region);

    if (!pair->eager->probed || !pair->replay->probed || pair->eager->around ||
        pair->replay->around || pair_rests(pair, region))
        return (struct comparison){0};
    if (role == ROLE_INPUT)
        return compare_input(pair, region, NULL, &exact);
    return compare_output(pair, region, write == WRITE_NONE ? WRITE_WHOLE : write, DTYPE_UNKNOWN,
                          &exact);
}

void mapping_match(struct subjects subjects, const struct op *eager, enum role role,
                   struct matches *matches)
{
    struct pair pair;
    uint64_t matched = 0;

    pair_open(runs_of(subjects), op_id(&subjects.eager->run, eager) - 1, &pair);
    struct roles own = subject_roles(subjects.eager, eager);
    struct roles other = subject_roles(subjects.replay, pair.replay);

    for (matches->count = 0; matches->count < own.counts[role]; matches->count++) {
        uint32_t region = own.regions[role][matches->count];
        struct match *match = &matches->items[matches->count];

        *match = (struct match){.eager = (int)matches->count,
                                .replay = role_number(&other, role, pair.counterpart[region])};
        if (match->replay < 0)
            continue;
        matched |= UINT64_C(1) << match->replay;
        match->comparison = compare_exactly(&pair, role, region);
        match->region = op_region(eager, region);
    }
    for (uint32_t i = 0; i < other.counts[role]; i++)
        if (!has_bit(matched, i))
            matches->items[matches->count++] = (struct match){.eager = -1, .replay = (int)i};
}

const char *match_result(const struct match *match)
{
    if (match->comparison.agreement == NOT_COMPARED)
        return "unchecked";
    return match->comparison.agreement == DIFFERENT ? "differ" : "equal";
}
