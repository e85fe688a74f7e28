/* report/cause/pool_overlap.c: a replay wrote over a result before it was read. */
#include "report/cause/rules.h"

struct fit fit_pool_overlap(const struct scene *scene, const struct lead *lead)
{
    if (!lead || !was_overwritten(lead) || !in_graph(lead->write.op) ||
        lead->write.op->launch == lead->twin.op->launch || lead->write.op->partner == NO_OP)
        return NO_FIT;
    if (writes_at_frozen_offset(scene, lead))
        return POSSIBLE_FIT;
    /* Outside a pool, a node that writes into another buffer has lost its own. */
    bool in_pool =
        lead->write.region->captured ||
        (!has_changed_hands(lead) &&
         (in_graph(lead->twin.op) || owner_is_buffer(scene->runs.replay, lead->read.region)));

    if (!in_pool)
        return has_changed_hands(lead) ? NO_FIT : POSSIBLE_FIT;
    return (struct fit){
        lead->strength,
        .evidence =
            must_format("%s that held the right result, from %s. Before it was read, %s "
                        "wrote over it.",
                        reads_phrase(lead).text, event_phrase(scene->runs, lead->twin.op).text,
                        event_phrase(scene->runs, lead->write.op).text),
    };
}
