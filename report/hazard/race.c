/* report/hazard/race.c: two nodes that no edge orders use the same bytes, and one writes them. */
#include <stdlib.h>

#include "report/hazard/footprint.h"
#include "report/hazard/rules.h"
#include "report/hazard/words.h"
#include "report/read/alloc.h"
#include "report/read/graphs.h"

/* A program may edit its graph before every launch, and a pool gives one address to many nodes. */
enum { VERSIONS_CHECKED = 4, MOST_PAIRS_WEIGHED = 1 << 16, MOST_KEPT = 1 << 10 };

#define OPEN_EXTENT "they may use different parts of it"

static int by_address(const void *left, const void *right)
{
    const struct node_use *a = left;
    const struct node_use *b = right;
    int order = order_of(a->extent.begin, b->extent.begin);

    return order ? order : order_of((uintptr_t)a->op, (uintptr_t)b->op);
}

static void list_accesses(const struct survey *survey, struct branches *branches)
{
    const struct run *run = survey->run;
    struct stretch ops = run->launches[branches->graph->first_launch].ops;

    for (const struct op *op = run->ops + ops.begin; op < run->ops + ops.end; op++)
        for (uint32_t r = 0; r < region_count(op); r++) {
            struct use use = use_of(&survey->uses, op->site, r);

            if (use.is_plausible && op_region(op, r)->size)
                *APPEND(branches->accesses, branches->count) = (struct node_use){
                    .op = op,
                    .index = r,
                    .region = op_region(op, r),
                    .extent = graph_extent(branches->graph, op_region(op, r)),
                    .use = use,
                };
        }
    if (branches->count)
        qsort(branches->accesses, branches->count, sizeof *branches->accesses, by_address);
}

static bool are_other_tensors(const struct region *a, const struct region *b)
{
    return a->owner != b->owner && a->captured && b->captured;
}

/* A copy may be pitched, so only its ends are certain. A kernel may use any part. */
static bool writes_what_it_uses(const struct branches *branches, struct node_use *writer,
                                struct node_use *other)
{
    struct span extent = other->extent;

    if (!writer->use.writes)
        return false;
    if (are_other_tensors(writer->region, other->region))
        return true;
    if (op_kind(other->op) == OP_KERNEL)
        return writes_all(branches, writer, extent) ||
               (other->use.writes
                    ? op_kind(writer->op) == OP_KERNEL && write_same_word(branches, writer, other)
                    : writes_all_but_zeros(branches, writer, extent));
    if (other->region->access == ACCESS_WRITE)
        return writes_some(branches, writer, extent);
    return writes_some(branches, writer, (struct span){extent.begin, extent.begin + 1}) ||
           writes_some(branches, writer, (struct span){extent.end - 1, extent.end});
}

static bool share_a_flag(const struct site *a, const struct site *b)
{
    for (uint32_t i = 0; i < a->op.region_count; i++)
        for (uint32_t j = 0; has_bit(a->code_synchronises, i) && j < b->op.region_count; j++)
            if (has_bit(b->code_synchronises, j) &&
                a->op.regions[i].address == b->op.regions[j].address)
                return true;
    return false;
}

static const char *find_doubt(const struct branches *branches, const struct node_use *a,
                              const struct node_use *b)
{
    if (!is_sure(a->use) || !is_sure(b->use))
        return UNPROVEN_POINTER;
    if ((!a->use.is_known || a->use.synchronises) && (!b->use.is_known || b->use.synchronises) &&
        !are_other_tensors(a->region, b->region))
        return "both may use atomics, which only their PTX would show";
    if (branches->graph->polls || share_a_flag(a->op->site, b->op->site))
        return "they may wait for each other through memory";
    return NULL;
}

static void count_replays(const struct run *run, const struct graph *graph,
                          struct graph_hazard *hazard)
{
    hazard->replays = graph->launch_count;
    hazard->last_replay = run->launches[graph->last_launch].replay;
}

static uint64_t place_key(const struct site *site)
{
    return position_key(mix(site->op.kernel, site->label.source));
}

/* The reader is the victim, or else the later of the two. */
static void report(struct survey *survey, const struct branches *branches, const struct node_use *a,
                   const struct node_use *b, const char *doubt)
{
    bool a_suffers = a->use.writes == b->use.writes ? a->op > b->op : b->use.writes;
    const struct node_use *victim = a_suffers ? a : b;
    const struct node_use *writer = a_suffers ? b : a;
    struct graph_hazard *hazard = hazard_add(survey, HAZARD_RACE, victim->op);
    struct span common = span_common(victim->extent, region_span(writer->region));

    hazard->origin = writer->op;
    hazard->bytes = is_empty(common) ? writer->extent : common;
    hazard->doubt = doubt;
    /* Either way round, since one missing edge can make each node the other's victim. */
    hazard->family = place_key(victim->op->site) + place_key(writer->op->site);
    count_replays(survey->run, branches->graph, hazard);
    hazard_explain(
        hazard,
        must_format("It %s %s%s that %s %s, and no edge of the graph orders the two.",
                    use_words(victim->use), region_words(victim->region).text,
                    are_other_tensors(a->region, b->region) ? " in the memory of another one" : "",
                    op_words(survey->run, writer->op).text, use_words(writer->use)),
        are_other_tensors(a->region, b->region)
            ? "Keep a tensor that another stream uses until the streams have joined, or call "
              "record_stream on it."
            : "Make the later one's stream wait for the other's during the capture, or add the "
              "edge.");
}

/* Atomics may meet, and a flag may be polled. The bodies of a condition exclude each other. */
static bool may_conflict(const struct node_use *a, const struct node_use *b)
{
    return (a->use.writes || b->use.writes) && !(a->use.synchronises && b->use.synchronises) &&
           !(a->use.synchronises && !a->use.writes) && !(b->use.synchronises && !b->use.writes) &&
           !(a->op->site->conditional && b->op->site->conditional);
}

static void weigh_pair(struct survey *survey, const struct branches *branches, struct node_use *a,
                       struct node_use *b, uint32_t kept[2])
{
    bool collide = writes_what_it_uses(branches, a, b) || writes_what_it_uses(branches, b, a);
    const char *doubt = collide ? find_doubt(branches, a, b) : OPEN_EXTENT;

    if ((!collide && a->extent.begin != b->extent.begin) || kept[doubt != NULL]++ >= MOST_KEPT)
        return;
    report(survey, branches, a, b, doubt);
    survey->hazards.items[survey->hazards.count - 1].is_usual = !collide;
}

/* A region with no known end runs over its neighbours, where only a probe can show a write. */
static uint64_t reach_of(const struct node_use *access)
{
    return access->use.writes ? region_span(access->region).end : access->extent.end;
}

static void check_graph(struct survey *survey, struct branches *branches)
{
    uint32_t kept[2] = {0};
    uint32_t weighed = 0;

    branches->order = order_of_nodes(branches->graph);
    list_accesses(survey, branches);
    struct node_use *end = branches->accesses + branches->count;

    for (struct node_use *a = branches->accesses; a < end; a++) {
        for (struct node_use *b = a + 1; b < end && b->extent.begin < reach_of(a); b++)
            if (may_conflict(a, b) &&
                are_unordered(&branches->order, a->op->site->node, b->op->site->node) &&
                (b->extent.begin < a->extent.end || weighed++ < MOST_PAIRS_WEIGHED))
                weigh_pair(survey, branches, a, b, kept);
        free(a->written);
        a->written = NULL;
    }
    free(branches->accesses);
    free(branches->order.bits);
}

static uint64_t version_key(const struct graph *graph)
{
    uint64_t key = graph->shape;

    for (uint32_t i = 0; i < graph->edge_count; i++)
        key = mix(key, (uint64_t)graph->edges[i].from << 32 | graph->edges[i].to);
    for (uint32_t i = 0; i < graph->pointer_count; i++)
        key = mix(key, graph->pointers[i]);
    return key;
}

void find_races(struct survey *survey)
{
    const struct run *run = survey->run;
    struct footprints footprints = {0};
    struct index_map versions = {0};

    for (const struct graph *graph = run->graphs; graph < run->graphs + run->graph_count; graph++) {
        if (!graph->concurrent || !graph->launch_count || !graph->pointer_count ||
            graph->node_count > MOST_ORDERED_NODES ||
            (*index_map_at(&versions, version_key(graph)))++ >= VERSIONS_CHECKED)
            continue;
        if (!footprints.writers)
            footprints = footprints_learn(run, &survey->uses);
        check_graph(survey,
                    &(struct branches){.run = run, .graph = graph, .footprints = &footprints});
    }
    footprints_free(&footprints);
    index_map_free(&versions);
}
