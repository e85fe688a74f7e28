#include "report/read/contention.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/read/alloc.h"
#include "report/read/clocks.h"
#include "report/read/flow.h"
#include "report/read/order.h"

/* These keep the time linear. */
enum {
    NEAREST_TOUCHES = 64,
    MOST_RUNNING = 16,
    LAUNCHES_NEAR_UPLOAD = 32,
    WEIGHT_OF_GRAPH = 8,
};

/* A region that an operation may have written. */
struct touch {
    struct op *op;
    uint32_t region;
    struct span bytes;
};

struct touches {
    struct touch *items;
    uint32_t count;
};

static const struct region *region_of(const struct touch *touch)
{
    return op_region(touch->op, touch->region);
}

static struct span changed_span(const struct op *op, uint32_t region)
{
    uint64_t address = op_region(op, region)->address;

    return (struct span){address + op->seen[region].written.begin,
                         address + op->seen[region].written.end};
}

static void add_touches(struct touches *touches, struct run *run, const struct launch *launch)
{
    for (uint32_t i = launch->ops.begin; i < launch->ops.end; i++) {
        struct op *op = &run->ops[i];

        for (uint32_t r = 0; op_kind(op) != OP_DOWNLOAD && r < region_count(op); r++) {
            const struct region *region = op_region(op, r);
            bool seen = changed(&op->seen[r]);

            if (region->access != ACCESS_READ && (seen || !op->seen[r].before) &&
                (seen || has_bit(op->site->steady, r)))
                *APPEND(touches->items, touches->count) =
                    (struct touch){op, r, seen ? changed_span(op, r) : region_span(region)};
        }
    }
}

static int by_pointer(const void *left, const void *right)
{
    const struct touch *a = left;
    const struct touch *b = right;
    int order = order_of(region_of(a)->address, region_of(b)->address);

    return order ? order : order_of((uintptr_t)a->op, (uintptr_t)b->op);
}

/* Where a region runs on into its neighbours, a change belongs to the nearest pointer. */
static void yield_to(const struct touch *touch, const struct touch *rival)
{
    const struct region *own = region_of(touch);
    const struct region *other = region_of(rival);
    struct sighting *seen = &touch->op->seen[touch->region];

    if (!changed(seen) || !has_bit(rival->op->site->steady, rival->region))
        return;
    if (other->address > own->address && !has_own_bounds(own))
        seen->foreign_from = smaller(seen->foreign_from ? seen->foreign_from : own->size,
                                     other->address - own->address);
    else if (other->address >= own->address || has_own_bounds(other))
        seen->contested = true;
}

/* Takes over `touches`. */
static void contest(struct touches touches,
                    bool (*are_concurrent)(const struct op *, const struct op *, const void *),
                    const void *closure)
{
    if (touches.count)
        qsort(touches.items, touches.count, sizeof *touches.items, by_pointer);
    for (uint32_t i = 0; i < touches.count; i++) {
        const struct touch *a = &touches.items[i];

        for (uint32_t j = i + 1; j < touches.count && j - i <= NEAREST_TOUCHES; j++) {
            const struct touch *b = &touches.items[j];

            if (region_of(b)->address >= a->bytes.end)
                break;
            if (spans_overlap(a->bytes.begin, a->bytes.end, b->bytes.begin, b->bytes.end) &&
                are_concurrent(a->op, b->op, closure)) {
                yield_to(a, b);
                yield_to(b, a);
            }
        }
    }
    free(touches.items);
}

static bool in_other_launches(const struct op *a, const struct op *b, const void *closure)
{
    (void)closure;
    return a->launch != b->launch;
}

static void contest_launches(uint32_t entering, const uint32_t *running, uint32_t running_count,
                             void *closure)
{
    struct run *run = closure;

    for (uint32_t i = 0; i < running_count && i < MOST_RUNNING; i++) {
        struct touches touches = {0};

        add_touches(&touches, run, &run->launches[entering]);
        add_touches(&touches, run, &run->launches[running[i]]);
        contest(touches, in_other_launches, NULL);
    }
}

static bool on_other_branches(const struct op *a, const struct op *b, const void *order)
{
    return are_unordered(order, a->site->node, b->site->node);
}

static void contest_branches(struct run *run, const struct graph *graph)
{
    struct order order = order_of_nodes(graph);

    for (uint32_t i = graph->first_launch; i != NO_OP; i = run->launches[i].next_of_graph) {
        struct touches touches = {0};

        add_touches(&touches, run, &run->launches[i]);
        contest(touches, on_other_branches, &order);
    }
    free(order.bits);
}

static uint32_t changed_regions(const struct op *op)
{
    uint32_t count = 0;

    for (uint32_t r = 0; r < region_count(op); r++)
        count += changed(&op->seen[r]);
    return count;
}

/* An upload has no clock. It landed during the kernel if the kernel left its very bytes there. */
static bool may_show_upload(const struct run *run, const struct touch *touch,
                            const struct touch *upload)
{
    struct span region = region_span(region_of(touch));
    struct snapshot after = load_after(run, touch->op, touch->region);
    bool shows;

    if (after.form == SNAPSHOT_VALUES && upload->bytes.begin >= region.begin &&
        upload->bytes.end <= region.end)
        shows = (XXH3_64bits((const char *)after.data + (upload->bytes.begin - region.begin),
                             upload->bytes.end - upload->bytes.begin) |
                 1) == upload->op->seen[upload->region].hash;
    else
        shows = (upload->bytes.begin > region.begin && !has_own_bounds(region_of(touch))) ||
                changed_regions(touch->op) > 1;
    snapshot_free(&after);
    return shows;
}

static void contest_with_upload(struct run *run, const struct launch *launch,
                                const struct touch *upload)
{
    for (uint32_t i = launch->ops.begin; i < launch->ops.end; i++)
        for (uint32_t r = 0; op_kind(&run->ops[i]) == OP_KERNEL && r < region_count(&run->ops[i]);
             r++) {
            struct touch touch = {&run->ops[i], r, changed_span(&run->ops[i], r)};
            struct span common = span_common(touch.bytes, upload->bytes);

            if (common.begin < common.end && may_show_upload(run, &touch, upload))
                yield_to(&touch, upload);
        }
}

static void contest_upload(struct run *run, struct op *op)
{
    struct touch upload = {op, 0, region_span(op_region(op, 0))};

    for (int direction = -1; direction <= 1; direction += 2) {
        int left = LAUNCHES_NEAR_UPLOAD;

        for (uint32_t i = op->launch + direction; i < run->launch_count && left > 0;
             i += direction) {
            const struct launch *launch = &run->launches[i];

            if (launch->stream != launch_of(run, op)->stream ||
                launch->thread != launch_of(run, op)->thread)
                contest_with_upload(run, launch, &upload);
            left -= launch->graph ? WEIGHT_OF_GRAPH : 1;
        }
    }
}

void contention_mark(struct run *run)
{
    clocks_sweep(run, contest_launches, run);
    for (uint32_t i = 0; i < run->graph_count; i++)
        if (run->graphs[i].concurrent && run->graphs[i].launch_count &&
            run->graphs[i].node_count <= MOST_ORDERED_NODES)
            contest_branches(run, &run->graphs[i]);
    for (uint32_t i = 0; i < run->op_count; i++)
        if (op_kind(&run->ops[i]) == OP_UPLOAD && !in_graph(&run->ops[i]) &&
            region_count(&run->ops[i]))
            contest_upload(run, &run->ops[i]);
}
