#include "report/read/flow.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/clocks.h"
#include "report/read/contention.h"
#include "report/read/graphs.h"
#include "report/read/index_map.h"
#include "report/read/resting.h"

bool owns_change(const struct op *op, uint32_t index)
{
    const struct region *region = op_region(op, index);
    uint64_t first_changed = region->address + op->seen[index].written.begin;

    if (op->seen[index].foreign_from &&
        op->seen[index].written.begin >= op->seen[index].foreign_from)
        return false;
    for (uint32_t other = 0; other < region_count(op); other++)
        if (op_region(op, other)->address > region->address &&
            op_region(op, other)->address <= first_changed && changed(&op->seen[other]))
            return false;
    return true;
}

static uint64_t output_key(const struct run *run, const struct site *site, uint32_t region)
{
    return position_key(node_key(run, site)) + site->op.regions[region].args[0];
}

/* What a node was seen to write, it also writes in the graphs that take its graph's place. */
static void share_writes(struct run *run)
{
    struct index_map outputs = {0};

    for (int sharing = 0; sharing < 2; sharing++)
        for (uint32_t i = 0; i < run->site_count; i++) {
            struct site *site = run->sites[i];

            for (uint32_t r = 0;
                 site->graph && site->op.kind == OP_KERNEL && r < site->op.region_count; r++)
                if (has_bit(site->writes, r))
                    *index_map_at(&outputs, output_key(run, site, r)) = 1;
                else if (sharing && index_map_get(&outputs, output_key(run, site, r)))
                    site->writes |= UINT64_C(1) << r;
        }
    index_map_free(&outputs);
}

static void find_writes(struct run *run)
{
    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct op *op = &run->ops[i];

        for (uint32_t r = 0; op_kind(op) != OP_DOWNLOAD && r < region_count(op); r++)
            if (op_region(op, r)->access == ACCESS_WRITE ||
                (changed(&op->seen[r]) && owns_change(op, r)))
                op->site->writes |= UINT64_C(1) << r;
    }
    share_writes(run);
    run->owner_writers = store_alloc(run->owner_count, sizeof *run->owner_writers);
    for (uint32_t i = 0; i < run->site_count; i++)
        for (uint32_t r = 0; r < run->sites[i]->op.region_count; r++)
            run->owner_writers[run->sites[i]->op.regions[r].owner] +=
                has_bit(run->sites[i]->writes, r);
}

static uint64_t argument_key(const struct site *site, uint16_t offset)
{
    return (uint64_t)site->op.kernel << 16 | offset;
}

/* A watched tensor stands for the part of it that a kernel points to and no probe could read. */
static void trust_watched(const struct run *run, struct site *site)
{
    const struct region *regions = site->op.regions;
    uint64_t pointers = site->steady;

    for (uint32_t r = 0; r < site->op.region_count; r++)
        for (uint32_t inner = 0; regions[r].watched && inner < site->op.region_count; inner++)
            if (has_bit(pointers, inner) && regions[inner].owner == regions[r].owner &&
                (regions[inner].bounds == BOUNDS_WINDOW ||
                 regions[inner].size > run->scope.max_digest))
                site->steady |= UINT64_C(1) << r;
}

/* Arguments carry stack junk. A word is trusted if it is a pointer in every launch of its kernel.
 */
static void find_steady_pointers(struct run *run)
{
    uint32_t *launches = must_alloc(run->kernel_count, sizeof *launches);
    struct index_map pointers = {0};

    for (uint32_t i = 0; i < run->site_count; i++) {
        const struct site *site = run->sites[i];

        if (site->op.kind != OP_KERNEL)
            continue;
        launches[site->op.kernel]++;
        for (uint32_t r = 0; r < site->op.region_count; r++)
            for (unsigned a = 0; a < site->op.regions[r].arg_count; a++)
                ++*index_map_at(&pointers, argument_key(site, site->op.regions[r].args[a]));
    }
    for (uint32_t i = 0; i < run->site_count; i++) {
        struct site *site = run->sites[i];

        site->steady = site->op.kind == OP_KERNEL ? 0 : UINT64_MAX;
        for (uint32_t r = 0; site->op.kind == OP_KERNEL && r < site->op.region_count; r++)
            for (unsigned a = 0; a < site->op.regions[r].arg_count; a++)
                if (index_map_get(&pointers, argument_key(site, site->op.regions[r].args[a])) ==
                    launches[site->op.kernel])
                    site->steady |= UINT64_C(1) << r;
        trust_watched(run, site);
    }
    index_map_free(&pointers);
    free(launches);
}

/* Both tables hold an operation's index plus 1, so that "none" comes out as NO_OP. */
void flow_find_writers(struct run *run)
{
    uint32_t *by_owner = store_alloc(run->owner_count, sizeof *by_owner);
    struct index_map by_pointer = {0};

    for (uint32_t i = 0; i < run->op_count; i++) {
        struct op *op = &run->ops[i];

        for (uint32_t r = 0; r < region_count(op); r++) {
            const struct region *region = op_region(op, r);
            bool one_tensor =
                region->rank || region->bounds == BOUNDS_TENSOR || region->bounds == BOUNDS_BLOCK;
            uint32_t writer = one_tensor ? 0 : index_map_get(&by_pointer, region->address);

            if (!writer && (one_tensor || region->bounds != BOUNDS_WINDOW))
                writer = by_owner[region->owner];
            op->seen[r].writer = writer - 1;
        }
        for (uint32_t r = 0; r < region_count(op); r++)
            if (has_bit(op->site->writes, r))
                by_owner[op_region(op, r)->owner] =
                    *index_map_at(&by_pointer, op_region(op, r)->address) = i + 1;
    }
    index_map_free(&by_pointer);
    store_free(by_owner);
}

static bool have_same_pointers(const struct op *a, const struct op *b)
{
    bool same = region_count(a) == region_count(b);

    for (uint32_t r = 0; same && r < region_count(a); r++)
        same = op_region(a, r)->args[0] == op_region(b, r)->args[0];
    return same;
}

static void chain_launches(struct run *run)
{
    struct index_map latest = {0};

    for (uint32_t i = 0; i < run->op_count; i++) {
        if (!in_graph(&run->ops[i]))
            continue;
        uint32_t *previous = index_map_at(&latest, node_key(run, run->ops[i].site));

        if (*previous && have_same_pointers(&run->ops[*previous - 1], &run->ops[i]))
            run->ops[*previous - 1].next_launch = i;
        *previous = i + 1;
    }
    index_map_free(&latest);
}

static int by_begin(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;

    return (a->begin > b->begin) - (a->begin < b->begin);
}

/* An address may be allocated more than once. */
static void merge_allocations(struct run *run)
{
    uint32_t kept = 0;

    if (!run->allocation_count)
        return;
    qsort(run->allocations, run->allocation_count, sizeof *run->allocations, by_begin);
    for (uint32_t i = 1; i < run->allocation_count; i++) {
        struct span *last = &run->allocations[kept];

        if (run->allocations[i].begin <= last->end)
            last->end = larger(last->end, run->allocations[i].end);
        else
            run->allocations[++kept] = run->allocations[i];
    }
    run->allocation_count = kept + 1;
}

void flow_trace(struct run *run)
{
    run->owner_groupings = store_alloc(run->owner_count, sizeof *run->owner_groupings);
    find_steady_pointers(run);
    graphs_survey(run);
    clocks_mark_overlaps(run);
    contention_mark(run);
    find_writes(run);
    flow_find_writers(run);
    resting_recall(run);
    chain_launches(run);
    merge_allocations(run);
}

uint32_t flow_source(const struct run *run, const struct op *op, uint32_t region)
{
    enum { COPY_SOURCE = 1 };
    uint32_t writer = op->seen[region].writer;

    while (writer != NO_OP && op_kind(&run->ops[writer]) == OP_COPY &&
           region_count(&run->ops[writer]) > COPY_SOURCE)
        writer = run->ops[writer].seen[COPY_SOURCE].writer;
    return writer;
}
