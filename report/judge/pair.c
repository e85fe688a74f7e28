#include "report/judge/pair.h"

#include "report/read/graphs.h"

uint64_t step_of(struct runs runs, const struct op *op)
{
    bool is_partner = !is_alone(runs) && op->partner < runs.eager->op_count &&
                      runs.eager->ops[op->partner].partner != NO_OP &&
                      &runs.replay->ops[runs.eager->ops[op->partner].partner] == op;

    return is_partner ? runs.eager->ops[op->partner].step : op->step;
}

bool same_operation(struct runs runs, const struct op *eager, const struct op *replay)
{
    return op_kind(eager) == op_kind(replay) &&
           strcmp(op_name(runs.eager, eager), op_name(runs.replay, replay)) == 0;
}

static bool share_argument(const struct region *a, const struct region *b)
{
    for (unsigned i = 0; i < a->arg_count; i++)
        for (unsigned j = 0; j < b->arg_count; j++)
            if (a->args[i] == b->args[j])
                return true;
    return false;
}

static bool same_rows(const struct region *a, const struct region *b)
{
    return a->rank && b->rank && a->shape[a->rank - 1] == b->shape[b->rank - 1];
}

bool pair_written_by_partners(const struct pair *pair, uint32_t e, uint32_t r)
{
    uint32_t eager = pair->eager->seen[e].writer;
    uint32_t replay = pair->replay->seen[r].writer;

    return eager != NO_OP && replay != NO_OP && pair->runs.eager->ops[eager].partner == replay;
}

/* How well two regions fit each other; 0 if they cannot be counterparts. */
static int affinity(const struct pair *pair, uint32_t e, uint32_t r)
{
    const struct region *eager = op_region(pair->eager, e);
    const struct region *replay = op_region(pair->replay, r);
    bool same_role =
        has_bit(pair->eager->site->writes, e) == has_bit(pair->replay->site->writes, r);
    bool typed = eager->dtype != DTYPE_UNKNOWN && replay->dtype != DTYPE_UNKNOWN;

    /* Stack junk can repeat a pointer so often that its real place is not listed. */
    bool lost_arguments =
        eager->arg_count == MAX_REGION_ARGS || replay->arg_count == MAX_REGION_ARGS;
    int fit = 1 + 32 * same_role + 8 * (eager->dtype == replay->dtype) +
              4 * has_bit(pair->replay->site->steady, r) + 2 * same_rows(eager, replay) +
              (eager->size == replay->size);

    if (pair->same_kernel && op_kind(pair->eager) != OP_KERNEL)
        return e == r;
    /* Any argument fits better. The two runs may also have been told to watch different tensors. */
    if (is_added_by_watch(pair->eager, e) || is_added_by_watch(pair->replay, r))
        return eager->watched && replay->watched && eager->size == replay->size &&
               has_bit(pair->eager->site->steady, e) == has_bit(pair->replay->site->steady, r);
    if (pair->same_kernel)
        return share_argument(eager, replay) ||
                       (lost_arguments && pair_written_by_partners(pair, e, r))
                   ? fit
                   : 0;
    if (typed && dtype_is_float(eager->dtype) != dtype_is_float(replay->dtype))
        return 0;
    return fit +
           16 * (pair_written_by_partners(pair, e, r) && !has_bit(pair->eager->site->writes, e));
}

/* With one kernel, an argument's place says it all, and two may share a pointer in one run only. */
static void match_by_argument(struct pair *pair)
{
    for (uint32_t e = 0; e < region_count(pair->eager); e++) {
        int best = 0;

        for (uint32_t r = 0; r < region_count(pair->replay); r++) {
            int fit = affinity(pair, e, r);

            if (fit > best) {
                best = fit;
                pair->counterpart[e] = (int)r;
            }
        }
    }
}

/* With two kernels, the best fits are taken first, and ties go by order. */
static void match_by_likeness(struct pair *pair)
{
    uint64_t taken = 0;

    for (;;) {
        int best = 0;
        uint32_t best_e = 0;
        uint32_t best_r = 0;

        for (uint32_t e = 0; e < region_count(pair->eager); e++)
            for (uint32_t r = 0;
                 pair->counterpart[e] == NO_REGION && r < region_count(pair->replay); r++) {
                int fit = has_bit(taken, r) ? 0 : affinity(pair, e, r);

                if (fit > best) {
                    best = fit;
                    best_e = e;
                    best_r = r;
                }
            }
        if (!best)
            return;
        pair->counterpart[best_e] = (int)best_r;
        taken |= UINT64_C(1) << best_r;
    }
}

static uint64_t bytes_before_next_pointer(const struct pair *pair, uint32_t index)
{
    const struct region *region = op_region(pair->eager, index);
    uint64_t limit = region->size;
    int counterpart = pair->counterpart[index];

    if (is_alone(pair->runs) && counterpart != NO_REGION && in_graph(pair->replay)) {
        struct span extent = graph_extent(&pair->runs.replay->graphs[pair->replay->site->graph - 1],
                                          op_region(pair->replay, (uint32_t)counterpart));

        limit = smaller(limit, extent.end - extent.begin);
    }
    if (pair->eager->seen[index].foreign_from)
        limit = smaller(limit, pair->eager->seen[index].foreign_from);
    if (counterpart != NO_REGION && pair->replay->seen[counterpart].foreign_from)
        limit = smaller(limit, pair->replay->seen[counterpart].foreign_from);
    for (uint32_t other = 0;
         region->bounds != BOUNDS_CALL && !region->watched && other < region_count(pair->eager);
         other++) {
        uint64_t address = op_region(pair->eager, other)->address;

        if (address > region->address && !is_added_by_watch(pair->eager, other) &&
            (!pair->replay || pair->counterpart[other] != NO_REGION))
            limit = smaller(limit, address - region->address);
    }
    return limit;
}

void pair_open(struct runs runs, uint32_t eager_op, struct pair *pair)
{
    const struct op *eager = &runs.eager->ops[eager_op];

    pair->runs = runs;
    pair->eager = eager;
    pair->replay = eager->partner == NO_OP ? NULL : &runs.replay->ops[eager->partner];
    pair->same_kernel = pair->replay && same_operation(runs, eager, pair->replay);
    for (uint32_t e = 0; e < MAX_REGIONS; e++)
        pair->counterpart[e] = NO_REGION;
    if (pair->same_kernel)
        match_by_argument(pair);
    else if (pair->replay)
        match_by_likeness(pair);
    for (uint32_t e = 0; e < region_count(eager); e++)
        pair->limit[e] = bytes_before_next_pointer(pair, e);
}

bool pair_is_steady(const struct pair *pair, uint32_t region)
{
    int counterpart = pair->counterpart[region];

    return has_bit(pair->eager->site->steady, region) &&
           (!pair->replay || (counterpart != NO_REGION &&
                              has_bit(pair->replay->site->steady, (uint32_t)counterpart)));
}

bool pair_launched_alike(const struct pair *pair)
{
    if (!pair->same_kernel)
        return false;
    const struct operation *eager = &pair->eager->site->op;
    const struct operation *replay = &pair->replay->site->op;

    return memcmp(eager->grid, replay->grid, sizeof eager->grid) == 0 &&
           memcmp(eager->block, replay->block, sizeof eager->block) == 0;
}
