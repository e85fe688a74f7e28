#include "report/judge/claims.h"

#include <stdlib.h>

#include "report/judge/compare.h"
#include "report/read/alloc.h"
#include "report/read/graphs.h"

/* A pool hands one address to hundreds of nodes, so only some of their pairs are tried. */
enum { MOST_DISPUTES = 256, DISPUTES_PER_CLAIM = 4 };

/* A region that a node may write. */
struct claim {
    const struct region *region;
    uint32_t position; /* of the node among its launch's operations */
    uint32_t index;    /* of the region */
    uint32_t witness;  /* a launch of the node that changed it while nothing else ran, or NO_OP */
    bool writes;       /* else it is only in the graph's pool */
};

struct claim_list {
    struct claim *items; /* by address */
    uint32_t count;
    bool listed;
};

/* A claim of each of two graphs, on some of the same bytes. */
struct dispute {
    const struct claim *claims[2];
    struct span bytes;
    struct span proven; /* what both were seen to write, in an earlier overlap */
};

struct dispute_list {
    struct dispute *items;
    uint32_t count;
};

struct claims {
    const struct run *run;
    struct claim_list *by_graph;
    struct dispute_list *disputes;
    uint32_t dispute_list_count;
    struct index_map disputes_of_graphs; /* an index into `disputes`, plus 1 */
};

struct claims *claims_create(const struct run *run)
{
    struct claims *claims = must_alloc(1, sizeof *claims);

    claims->run = run;
    claims->by_graph = must_alloc(run->graph_count, sizeof *claims->by_graph);
    return claims;
}

void claims_free(struct claims *claims)
{
    for (uint32_t i = 0; i < claims->run->graph_count; i++)
        free(claims->by_graph[i].items);
    for (uint32_t i = 0; i < claims->dispute_list_count; i++)
        free(claims->disputes[i].items);
    free(claims->by_graph);
    free(claims->disputes);
    index_map_free(&claims->disputes_of_graphs);
    free(claims);
}

static int by_address(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;

    return a->region->address != b->region->address
               ? order_of(a->region->address, b->region->address)
               : order_of(a->position, b->position);
}

static uint32_t find_witness(const struct run *run, uint32_t first, uint32_t region)
{
    const struct site *site = run->ops[first].site;

    for (uint32_t i = first; i != NO_OP && run->ops[i].site == site; i = run->ops[i].next_launch)
        if (changed(&run->ops[i].seen[region]) && !run->ops[i].around &&
            !launch_of(run, &run->ops[i])->overlapped)
            return i;
    return NO_OP;
}

static const struct claim_list *claims_of(struct claims *claims, uint32_t graph)
{
    const struct run *run = claims->run;
    struct claim_list *list = &claims->by_graph[graph - 1];
    struct stretch ops = run->launches[run->graphs[graph - 1].first_launch].ops;

    for (uint32_t i = ops.begin; !list->listed && i < ops.end; i++) {
        const struct op *op = &run->ops[i];

        for (uint32_t r = 0; r < region_count(op); r++) {
            const struct region *region = op_region(op, r);
            bool writes = has_bit(op->site->writes, r);

            if (has_bit(op->site->steady, r) && region->access != ACCESS_READ &&
                (writes || region->captured))
                *APPEND(list->items, list->count) = (struct claim){
                    region, i - ops.begin, r, writes ? find_witness(run, i, r) : NO_OP, writes};
        }
    }
    if (!list->listed && list->count)
        qsort(list->items, list->count, sizeof *list->items, by_address);
    list->listed = true;
    return list;
}

/* Tensors of a pool that share addresses. One graph's output that another reads is one tensor. */
static bool share_pool(const struct region *a, const struct region *b)
{
    return a->captured && b->captured && a->owner != b->owner;
}

/* What a node changes beyond the next pointer of either graph may be a neighbour's doing. */
static struct span extent_of(const struct claim *claim, const struct claim *other,
                             const struct graph *graphs[2])
{
    const struct region *region = claim->region;
    struct span extent = region_span(region);

    if (region->access == ACCESS_WRITE || share_pool(region, other->region))
        return extent;
    for (int i = 0; i < 2; i++)
        extent.end = smaller(extent.end, graph_next_pointer(graphs[i], region->address));
    return extent;
}

/* Pairs each claim of one side with those of the other that start inside it. */
static void add_disputes(struct dispute_list *list, const struct claim_list *lists[2],
                         const struct graph *graphs[2], int side)
{
    const struct claim_list *others = lists[!side];
    uint32_t first = 0;

    for (uint32_t i = 0; i < lists[side]->count; i++) {
        const struct claim *claim = &lists[side]->items[i];
        uint32_t added = 0;

        while (first < others->count &&
               others->items[first].region->address < claim->region->address + (uint64_t)side)
            first++;
        for (uint32_t j = first; j < others->count && j - first < MOST_DISPUTES; j++) {
            const struct claim *other = &others->items[j];
            struct dispute dispute = {
                .bytes =
                    span_common(extent_of(claim, other, graphs), extent_of(other, claim, graphs)),
            };
            bool both_may_write =
                (claim->writes && other->writes) || share_pool(claim->region, other->region);

            if (other->region->address >= region_span(claim->region).end ||
                added == DISPUTES_PER_CLAIM || list->count == MOST_DISPUTES)
                break;
            if (dispute.bytes.begin >= dispute.bytes.end || !both_may_write)
                continue;
            dispute.claims[side] = claim;
            dispute.claims[!side] = other;
            *APPEND(list->items, list->count) = dispute;
            added++;
        }
    }
}

static const struct dispute_list *disputes_of(struct claims *claims, uint32_t first,
                                              uint32_t second)
{
    uint32_t *found = index_map_at(&claims->disputes_of_graphs, (uint64_t)first << 32 | second);

    if (!*found) {
        const struct claim_list *lists[] = {claims_of(claims, first), claims_of(claims, second)};
        const struct graph *graphs[] = {&claims->run->graphs[first - 1],
                                        &claims->run->graphs[second - 1]};
        struct dispute_list *list = APPEND(claims->disputes, claims->dispute_list_count);

        add_disputes(list, lists, graphs, 0);
        add_disputes(list, lists, graphs, 1);
        *found = claims->dispute_list_count;
    }
    return &claims->disputes[*found - 1];
}

/* One side of a dispute, in one launch. Masks have a byte for each of the disputed ones. */
struct side {
    const struct run *run;
    const struct launch *launch;
    const struct claim_list *claims;
    const struct claim *claim;
    struct span bytes;
    uint64_t chunk; /* the coarsest digests that were gone by, or 0 */
};

static const struct op *op_of(const struct side *side, const struct claim *claim)
{
    return &side->run->ops[side->launch->ops.begin + claim->position];
}

/* Takes over both snapshots. NULL where they cannot be compared. */
static uint8_t *differing_bytes(struct side *side, struct snapshot a, struct snapshot b)
{
    uint8_t *mask = a.size == b.size ? mask_of_change(&a, &b) : NULL;

    if (mask)
        memmove(mask, mask + (side->bytes.begin - side->claim->region->address),
                side->bytes.end - side->bytes.begin);
    if (a.form == SNAPSHOT_DIGESTS)
        side->chunk = larger(side->chunk, a.chunking.chunk_bytes);
    snapshot_free(&a);
    snapshot_free(&b);
    return mask;
}

static uint8_t *changed_bytes(struct side *side, const struct op *op)
{
    uint32_t index = side->claim->index;

    if (!changed(&op->seen[index]))
        return NULL;
    return differing_bytes(side, load_before(side->run, op, index),
                           load_after(side->run, op, index));
}

/* Clears in `novel` the bytes whose content `state` shares with one that `claim` of `other` saw. */
static void drop_known_bytes(struct side *side, const struct side *other, const struct claim *claim,
                             uint8_t *novel,
                             struct snapshot (*state)(const struct run *, const struct op *,
                                                      uint32_t))
{
    const struct op *theirs = op_of(other, claim);

    for (int after = 0; after < 2; after++) {
        uint8_t *differs =
            differing_bytes(side, state(side->run, op_of(side, side->claim), side->claim->index),
                            (after ? load_after : load_before)(side->run, theirs, claim->index));

        for (uint64_t at = 0; at < side->bytes.end - side->bytes.begin; at++)
            novel[at] &= differs && differs[at];
        free(differs);
    }
}

/* Bytes that the node found or left as none of the other launch's writers did. */
static uint8_t *unexplained_bytes(struct side *side, const struct side *other)
{
    uint64_t size = side->bytes.end - side->bytes.begin;
    uint8_t *found = memset(must_alloc(size, 1), 1, size);
    uint8_t *left = memset(must_alloc(size, 1), 1, size);

    for (uint32_t i = 0; i < other->claims->count; i++) {
        const struct claim *claim = &other->claims->items[i];
        const struct op *theirs = op_of(other, claim);
        struct span common = span_common(region_span(claim->region), side->bytes);
        bool declared = claim->region->access == ACCESS_WRITE;

        if (common.begin >= common.end || (!declared && !changed(&theirs->seen[claim->index])))
            continue;
        if (claim->region->address == side->claim->region->address) {
            drop_known_bytes(side, other, claim, left, load_after);
            drop_known_bytes(side, other, claim, found, load_before);
        } else if (declared) {
            memset(found + (common.begin - side->bytes.begin), 0, common.end - common.begin);
            memset(left + (common.begin - side->bytes.begin), 0, common.end - common.begin);
        }
    }
    for (uint64_t at = 0; at < size; at++)
        left[at] |= found[at];
    free(found);
    return left;
}

/* What it changed in this launch comes first, since an index may move its writes. */
static uint8_t *written_bytes(struct side *side, const struct side *other)
{
    uint32_t witness = side->claim->witness;
    uint8_t *alone = witness == NO_OP ? NULL : changed_bytes(side, &side->run->ops[witness]);
    uint8_t *now = changed_bytes(side, op_of(side, side->claim));

    if (!now)
        return alone;
    uint8_t *unexplained = unexplained_bytes(side, other);

    for (uint64_t at = 0; at < side->bytes.end - side->bytes.begin; at++)
        now[at] &= unexplained[at] || (alone && alone[at]);
    free(unexplained);
    free(alone);
    return now;
}

static struct span hull(const uint8_t *a, const uint8_t *b, struct span bytes)
{
    struct span hull = {0, 0};

    for (uint64_t at = 0; at < bytes.end - bytes.begin; at++)
        if ((!a || a[at]) && (!b || b[at]))
            hull = (struct span){hull.end ? hull.begin : bytes.begin + at, bytes.begin + at + 1};
    return hull;
}

/* Two halves of a buffer can meet inside one chunk of its digests. */
static bool only_touch(uint8_t *masks[2], struct span common, struct span bytes, uint64_t chunk)
{
    if (common.end - common.begin > chunk || !masks[0] || !masks[1])
        return false;
    struct span first = hull(masks[0], NULL, bytes);
    struct span second = hull(masks[1], NULL, bytes);

    return first.begin != second.begin && first.end != second.end;
}

/* The bytes that both sides write; empty if none. */
static struct span settle(struct side sides[2])
{
    struct span bytes = sides[0].bytes;
    uint8_t *masks[2] = {0};
    bool both_write = true;

    if (share_pool(sides[0].claim->region, sides[1].claim->region))
        return bytes;
    for (int i = 0; i < 2 && both_write; i++)
        if (sides[i].claim->region->access != ACCESS_WRITE) {
            masks[i] = written_bytes(&sides[i], &sides[!i]);
            both_write = masks[i] != NULL;
        }
    struct span common = !both_write            ? (struct span){0, 0}
                         : masks[0] || masks[1] ? hull(masks[0], masks[1], bytes)
                                                : bytes;

    if (only_touch(masks, common, bytes, larger(sides[0].chunk, sides[1].chunk)))
        common = (struct span){0, 0};
    free(masks[0]);
    free(masks[1]);
    return common;
}

/* A launch may be unprobed, or store what is there already, and then it shows nothing. */
static bool write_apart(struct side sides[2])
{
    uint8_t *masks[2];

    for (int i = 0; i < 2; i++)
        masks[i] = changed_bytes(&sides[i], op_of(&sides[i], sides[i].claim));
    bool apart = masks[0] && masks[1] && hull(masks[0], masks[1], sides[0].bytes).end == 0;

    free(masks[0]);
    free(masks[1]);
    return apart;
}

/* From the first node that is given these bytes to the last. */
static struct stretch nodes_using(const struct graph *graph, struct span bytes)
{
    struct stretch nodes = {graph->node_count, 0};

    for (uint32_t node = 0; node < graph->node_count; node++) {
        const struct site *site = graph->sites[node];

        for (uint32_t r = 0; site && r < site->op.region_count; r++) {
            struct span common = span_common(graph_extent(graph, &site->op.regions[r]), bytes);

            if (has_bit(site->steady, r) && common.begin < common.end)
                nodes = (struct stretch){(uint32_t)smaller(nodes.begin, node), node + 1};
        }
    }
    return nodes;
}

/* The host may start the later graph once the earlier says that it is done with the bytes, or hold
 * the later one in a host node until then. */
static bool may_be_ordered(const struct graph *later, const struct graph *earlier,
                           struct span bytes)
{
    return later->synchronises || earlier->synchronises ||
           (earlier->last_signal && earlier->last_signal >= nodes_using(earlier, bytes).end) ||
           (later->first_host_node && later->first_host_node <= nodes_using(later, bytes).begin);
}

/* The clash's writers are in the order of `launches`. */
static struct clash try_dispute(struct claims *claims, struct dispute *dispute,
                                const struct launch *launches[2])
{
    struct clash clash = {0};
    struct side sides[2];

    for (int i = 0; i < 2; i++) {
        sides[i] = (struct side){
            .run = claims->run,
            .launch = launches[i],
            .claims = claims_of(claims, launches[i]->graph),
            .claim = dispute->claims[i],
            .bytes = dispute->bytes,
        };
        clash.writers[i] = op_of(&sides[i], sides[i].claim);
    }
    clash.bytes = settle(sides);
    if (clash.bytes.end)
        dispute->proven = clash.bytes;
    else if (dispute->proven.end && !write_apart(sides))
        clash.bytes = dispute->proven;
    return clash;
}

bool claims_clash(struct claims *claims, const struct launch *later, const struct launch *earlier,
                  struct clash *clash)
{
    const struct graph *graphs = claims->run->graphs;
    bool swapped = later->graph > earlier->graph;
    const struct launch *launches[] = {swapped ? earlier : later, swapped ? later : earlier};
    const struct dispute_list *disputes =
        disputes_of(claims, launches[0]->graph, launches[1]->graph);

    *clash = (struct clash){0};
    for (uint32_t d = 0; d < disputes->count && (!clash->bytes.end || clash->may_be_ordered); d++) {
        struct dispute *dispute = &disputes->items[d];
        bool ordered =
            may_be_ordered(&graphs[later->graph - 1], &graphs[earlier->graph - 1], dispute->bytes);

        if (ordered && clash->bytes.end)
            continue;
        struct clash found = try_dispute(claims, dispute, launches);

        if (found.bytes.end)
            *clash = (struct clash){
                {found.writers[swapped], found.writers[!swapped]}, found.bytes, ordered};
    }
    return clash->bytes.end != 0;
}
