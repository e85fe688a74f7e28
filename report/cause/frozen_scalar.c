/* report/cause/frozen_scalar.c: a by-value argument is not this step's. */
#include "report/cause/rules.h"

struct fit fit_frozen_scalar(const struct scene *scene, const struct lead *lead)
{
    const struct op *node = scene->pair.replay;
    enum strength strength = scene->scalars.best.strength;

    /* A pointer that moves within one buffer is an offset that the host adds. */
    if (lead)
        return (went_elsewhere(lead) && moves_within_one_buffer(scene, lead)) ||
                       writes_at_frozen_offset(scene, lead)
                   ? POSSIBLE_FIT
                   : NO_FIT;
    if (in_graph(node) && op_kind(node) == OP_MEMSET && scene->pair.same_kernel)
        return (struct fit){
            STRENGTH_LIKELY,
            .evidence = must_format("The node sets the value that it was captured with, and the "
                                    "eager run another."),
        };
    if (strength <= STRENGTH_POSSIBLE)
        return NO_FIT;
    return (struct fit){
        strength,
        .evidence = must_format("%s, which keeps the value that it had at capture.",
                                scalar_phrase(scene).text),
    };
}
