#include "report/judge/around.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/flow.h"
#include "report/read/graphs.h"

enum role {
    ROLE_READS,
    ROLE_MAY_WRITE, /* it may spoil what an earlier node left, but there is nothing to compare */
    ROLE_WRITES,
};

/* One region of one node. */
struct use {
    uint32_t op;
    uint32_t region;
    enum role role;
    struct span extent;
};

/* The operations that write some bytes. */
struct writers {
    uint32_t first; /* NO_OP if there is none */
    uint32_t last;
};

/* One launch's memory, cut at both ends of every extent. */
struct footprint {
    struct use *uses;
    uint32_t use_count;
    uint64_t *cuts;
    uint32_t cut_count;
    struct writers *writers; /* from each cut to the next */
};

static uint64_t output_key(const struct op *op, uint32_t region)
{
    return (uint64_t)op->site->op.kernel << 16 | op_region(op, region)->args[0];
}

/* A write can leave bytes as they were, so any launch of the kernel may have to show it. */
static struct index_map find_outputs(const struct run *eager)
{
    struct index_map outputs = {0};

    for (const struct op *op = eager->ops; op < eager->ops + eager->op_count; op++)
        for (uint32_t r = 0; op_kind(op) == OP_KERNEL && r < region_count(op); r++)
            if (has_bit(op->site->writes, r))
                *index_map_at(&outputs, output_key(op, r)) = 1;
    return outputs;
}

static void follow_partner(const struct pair *pair, const struct index_map *outputs,
                           struct use *use)
{
    enum role role = ROLE_READS;
    bool has_counterpart = false;

    for (uint32_t e = 0; e < region_count(pair->eager); e++) {
        const struct sighting *seen = &pair->eager->seen[e];

        if (pair->counterpart[e] != (int)use->region)
            continue;
        has_counterpart = true;
        if (changed(seen) && seen->written.begin < pair->limit[e]) {
            role = ROLE_WRITES;
            use->extent.end = larger(
                use->extent.end, use->extent.begin + smaller(seen->written.end, pair->limit[e]));
        } else if (role == ROLE_READS &&
                   (!seen->before || index_map_get(outputs, output_key(pair->eager, e)))) {
            role = ROLE_MAY_WRITE;
        }
    }
    if (has_counterpart || !has_bit(pair->replay->site->steady, use->region))
        use->role = role;
}

static void add_uses(struct footprint *footprint, struct runs runs, uint32_t index,
                     const struct index_map *outputs)
{
    const struct op *op = &runs.replay->ops[index];
    struct pair pair = {0};

    if (op->partner != NO_OP)
        pair_open(runs, op->partner, &pair);
    for (uint32_t r = 0; op_kind(op) != OP_DOWNLOAD && r < region_count(op); r++) {
        const struct region *region = op_region(op, r);
        struct use *use = APPEND(footprint->uses, footprint->use_count);

        *use = (struct use){index, r, ROLE_MAY_WRITE,
                            graph_extent(&runs.replay->graphs[op->site->graph - 1], region)};
        if (region->access != ACCESS_UNKNOWN)
            use->role = region->access == ACCESS_WRITE ? ROLE_WRITES : ROLE_READS;
        else if (pair.same_kernel)
            follow_partner(&pair, outputs, use);
        *APPEND(footprint->cuts, footprint->cut_count) = use->extent.begin;
        *APPEND(footprint->cuts, footprint->cut_count) = use->extent.end;
    }
}

static uint32_t first_piece(const struct footprint *footprint, struct span extent)
{
    const uint64_t *cut = bsearch(&extent.begin, footprint->cuts, footprint->cut_count,
                                  sizeof *footprint->cuts, order_of_numbers);

    return (uint32_t)(cut - footprint->cuts);
}

static void add_writers(struct writers *to, struct writers more)
{
    if (more.first != NO_OP)
        *to = (struct writers){(uint32_t)smaller(to->first, more.first),
                               (uint32_t)larger(to->last, more.last)};
}

static void find_writers(struct footprint *footprint)
{
    uint32_t distinct = 0;

    qsort(footprint->cuts, footprint->cut_count, sizeof *footprint->cuts, order_of_numbers);
    for (uint32_t i = 0; i < footprint->cut_count; i++)
        if (i == 0 || footprint->cuts[i] != footprint->cuts[distinct - 1])
            footprint->cuts[distinct++] = footprint->cuts[i];
    footprint->cut_count = distinct;
    footprint->writers = must_alloc(distinct, sizeof *footprint->writers);
    for (uint32_t i = 0; i < distinct; i++)
        footprint->writers[i].first = NO_OP;
    for (const struct use *use = footprint->uses; use < footprint->uses + footprint->use_count;
         use++)
        for (uint32_t i = first_piece(footprint, use->extent);
             use->role != ROLE_READS && footprint->cuts[i] < use->extent.end; i++)
            add_writers(&footprint->writers[i], (struct writers){use->op, use->op});
}

static void resolve_use(struct run *run, const struct footprint *footprint, const struct use *use)
{
    struct op *op = &run->ops[use->op];
    struct sighting *seen = &op->seen[use->region];
    struct sighting whole = *seen;
    struct writers writers = {NO_OP, 0};

    for (uint32_t i = first_piece(footprint, use->extent); footprint->cuts[i] < use->extent.end;
         i++)
        add_writers(&writers, footprint->writers[i]);
    /* Among branches, the order of the list is only one of those in which nodes can run. */
    bool in_order = writers.first == writers.last || !run->graphs[op->site->graph - 1].concurrent;
    bool repeats = op->site->conditional;
    bool finds_entry = writers.first == NO_OP || (writers.first >= use->op && in_order && !repeats);
    bool leaves_exit = writers.last <= use->op && in_order;

    *seen = (struct sighting){.writer = whole.writer};
    if (use->role == ROLE_WRITES)
        op->site->writes |= UINT64_C(1) << use->region;
    if (use->role == ROLE_READS) {
        seen->before = finds_entry               ? whole.before
                       : leaves_exit && !repeats ? blob_after(&whole)
                                                 : 0;
    } else if (leaves_exit && finds_entry) {
        *seen = whole;
    } else if (leaves_exit && use->role == ROLE_WRITES) {
        seen->after = blob_after(&whole);
        seen->hash = whole.hash;
        seen->written.end = op_region(op, use->region)->size;
    }
}

static void resolve_launch(struct runs runs, const struct launch *launch,
                           const struct index_map *outputs)
{
    struct footprint footprint = {0};

    for (uint32_t i = launch->ops.begin; i < launch->ops.end; i++)
        add_uses(&footprint, runs, i, outputs);
    if (footprint.use_count)
        find_writers(&footprint);
    for (uint32_t i = 0; i < footprint.use_count; i++)
        if (runs.replay->ops[footprint.uses[i].op].around)
            resolve_use(runs.replay, &footprint, &footprint.uses[i]);
    free(footprint.uses);
    free(footprint.cuts);
    free(footprint.writers);
}

/* Nothing says which of the eager run's own nodes made a change. */
static void forget_sightings(struct run *run)
{
    for (struct op *op = run->ops; op < run->ops + run->op_count; op++)
        for (uint32_t r = 0; op->around && r < region_count(op); r++) {
            op->seen[r] = (struct sighting){.writer = op->seen[r].writer};
            op->probed = false;
        }
}

static bool was_probed_around(const struct run *run, const struct launch *launch)
{
    for (uint32_t i = launch->ops.begin; i < launch->ops.end; i++)
        if (run->ops[i].around)
            return true;
    return false;
}

void around_resolve(struct runs runs)
{
    struct run *run = runs.replay;
    bool any = false;

    forget_sightings(runs.eager);
    for (uint32_t i = 0; i < run->op_count; i++)
        if (run->ops[i].around && op_kind(&run->ops[i]) == OP_KERNEL) {
            run->ops[i].site->writes = 0;
            any = true;
        } else {
            any |= run->ops[i].around;
        }
    if (!any)
        return;
    struct index_map outputs = find_outputs(runs.eager);

    for (uint32_t i = 0; i < run->launch_count; i++)
        if (was_probed_around(run, &run->launches[i]))
            resolve_launch(runs, &run->launches[i], &outputs);
    index_map_free(&outputs);
    flow_find_writers(run);
}
