/* report/cause/stale_pointer.c: the right bytes are at another address. */
#include "report/cause/rules.h"

struct fit fit_stale_pointer(const struct scene *scene, const struct lead *lead)
{
    if (!lead || !went_elsewhere(lead))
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
    };
}
