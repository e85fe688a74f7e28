/* report/cause/stale_pointer.c: the right bytes are at another address. */
#include "report/cause/rules.h"

#define MOVING_POINTER_FIX                                                                         \
    "Keep the index in device memory, or copy through a buffer that stays put."

/* Addresses always agree between the runs. So an input that agrees, though it has changed in the
 * eager run alone, is a table of them. */
static struct fit fit_stale_table(const struct scene *scene)
{
    const struct pair *pair = &scene->pair;
    const struct op *node = scene->earlier_count ? scene->earlier[0] : NULL;

    for (uint32_t r = 0; node && is_unexplained(scene) && r < region_count(pair->eager); r++) {
        const struct sighting *now = &pair->eager->seen[r];
        int own = pair->counterpart[r];

        if (own == NO_REGION || now->writer == NO_OP || node->site != pair->replay->site ||
            has_bit(pair->eager->site->writes, r))
            continue;
        const struct op *partner = eager_partner(scene->runs, node);
        const struct op *writer = &scene->runs.eager->ops[now->writer];
        const struct region *then = eager_region_for(scene->runs, node, op_region(node, own));

        if (then && writer > partner && writer->partner == NO_OP && now->before &&
            now->before != partner->seen[region_index(partner, then)].before &&
            node->seen[own].before == pair->replay->seen[own].before)
            return (struct fit){
                STRENGTH_WEAK,
                must_format("It is given a table of addresses. The eager run has changed that, by "
                            "%s in step %" PRIu64 ", and here it still has the old ones.",
                            op_phrase(scene->runs.eager, writer).text, writer->step),
                .origin = writer,
                .origin_is_eager = true,
                .advice = "Refresh the table before the replay, or keep the data where it points.",
            };
    }
    return NO_FIT;
}

struct fit fit_stale_pointer(const struct scene *scene, const struct lead *lead)
{
    if (!lead)
        return fit_stale_table(scene);
    if (writes_at_frozen_offset(scene, lead))
        return (struct fit){
            lead->strength,
            .evidence = must_format("%s that %s wrote over. In the eager run that goes to another "
                                    "place of the buffer, and the node keeps the one that it was "
                                    "captured with.",
                                    reads_phrase(lead).text,
                                    event_phrase(scene->runs, lead->write.op).text),
            .advice = MOVING_POINTER_FIX,
        };
    if (!went_elsewhere(lead))
        return NO_FIT;
    const struct op *copy = lead->write.op;

    /* The program fills a lasting buffer and copies from that, so it is the copy that is missing.
     */
    if (copy && op_kind(copy) == OP_COPY && copy->partner == NO_OP && region_count(copy) > 1 &&
        op_region(copy, 1)->owner == lead->twin.region->owner &&
        owner_is_buffer(scene->runs.replay, lead->twin.region))
        return POSSIBLE_FIT;
    return (struct fit){
        lead->strength,
        must_format("%s %s. The bytes that the eager run read were written here too, by %s, but "
                    "to another address.",
                    reads_phrase(lead).text, last_written_phrase(scene, lead).text,
                    op_phrase(scene->runs.replay, lead->twin.op).text),
        .origin = lead->twin.op,
        .advice = moves_within_one_buffer(scene, lead) ? MOVING_POINTER_FIX : NULL,
    };
}
