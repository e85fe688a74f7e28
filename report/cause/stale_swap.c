/* report/cause/stale_swap.c: the eager run exchanges two buffers, and the graph does not. */
#include "report/cause/rules.h"

static bool same_buffer(const struct region *a, const struct region *b)
{
    return a && b && a->address == b->address && a->owner == b->owner;
}

/* A stencil points a few elements into its buffers. */
static bool is_near(const struct region *a, const struct region *b)
{
    enum { HALO_BYTES = 32 };

    return larger(a->address, b->address) - smaller(a->address, b->address) < HALO_BYTES;
}

/* Whether a partner of one of the nodes in this node's launch points to the buffer. */
static bool step_uses(struct runs runs, const struct op *node, const struct region *buffer)
{
    struct stretch nodes = launch_of(runs.replay, node)->ops;

    for (uint32_t i = nodes.begin; i < nodes.end; i++) {
        const struct op *eager = eager_partner(runs, &runs.replay->ops[i]);

        for (uint32_t r = 0; eager && r < region_count(eager); r++)
            if (has_bit(eager->site->steady, r) && op_region(eager, r)->owner == buffer->owner &&
                (buffer->rank || is_near(op_region(eager, r), buffer)))
                return true;
    }
    return false;
}

/* A pointer that walks along one tensor, as in `cache[step]`, does not come back to its place. */
static bool walks_on(struct runs runs, struct access_to node, const struct region *own)
{
    enum { LONGEST_ROTATION = 3 };
    bool moves_within = false;

    for (int direction = -1; direction <= 1; direction += 2) {
        const struct op *op = node.op;

        for (int hop = 0; hop < LONGEST_ROTATION && (op = relaunch_of(runs.replay, op, direction));
             hop++) {
            const struct region *other = eager_region_for(runs, op, node.region);

            if (hop && same_buffer(other, own))
                return false;
            moves_within |= hop && other && other->owner == own->owner;
        }
    }
    return moves_within;
}

/* In the eager run, the node's pointer goes back and forth between two lasting buffers. */
static bool alternates(const struct scene *scene, struct access_to node, bool fed_back)
{
    struct runs runs = scene->runs;
    const struct region *own = eager_region_for(runs, node.op, node.region);

    if (!own || walks_on(runs, node, own))
        return false;
    for (int direction = -1; direction <= 1; direction += 2) {
        const struct op *next = relaunch_of(runs.replay, node.op, direction);
        const struct region *other = next ? eager_region_for(runs, next, node.region) : NULL;

        if (!other || other->address == own->address)
            continue;
        if (fed_back && step_uses(runs, next, own) && step_uses(runs, node.op, other))
            return true;
        const struct op *opposite = relaunch_of(runs.replay, node.op, -direction);

        /* A caching allocator also hands out two addresses in turn, but of one allocation. */
        if (opposite && other->owner != own->owner &&
            same_buffer(other, eager_region_for(runs, opposite, node.region)))
            return true;
    }
    return false;
}

struct fit fit_stale_swap(const struct scene *scene, const struct lead *lead)
{
    if (!lead)
        return NO_FIT;
    /* The host has swapped, so it reads the buffer that this launch did not write. */
    if (is_missing_write(lead) && lead->partner.op && alternates(scene, lead->partner, true))
        return (struct fit){
            lead->strength,
            must_format("The eager run swaps its buffers, and the graph does not: %s wrote the "
                        "same one again.",
                        event_phrase(scene->runs, lead->partner.op).text),
            .origin = lead->partner.op,
        };
    if (!went_elsewhere(lead))
        return NO_FIT;
    bool fed_back = in_graph(lead->twin.op);

    if (!alternates(scene, lead->read, fed_back) && !alternates(scene, lead->twin, fed_back))
        return NO_FIT;
    return (struct fit){
        lead->strength,
        must_format("The eager run swaps its buffers, and the graph starts from the same one each "
                    "time. The right bytes are in another, from %s.",
                    event_phrase(scene->runs, lead->twin.op).text),
        .origin = lead->twin.op,
    };
}
