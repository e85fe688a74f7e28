/* report/cause/stale_host_source.c: a copy node took other bytes from the host. */
#include "report/cause/rules.h"

/* An upload that was compared is itself the victim, if it is wrong. At the digest level a long one
 * is not compared with a node. */
static bool went_unjudged(const struct scene *scene, const struct lead *lead)
{
    const struct op *copy = lead->write.op;

    return copy->partner == NO_OP ||
           (copy == lead->partner.op &&
            scene->readings[copy - scene->runs.replay->ops].agreement == NOT_COMPARED);
}

struct fit fit_stale_host_source(const struct scene *scene, const struct lead *lead)
{
    const struct op *copy = lead ? lead->write.op : scene->pair.replay;

    if (!copy || op_kind(copy) != OP_UPLOAD || !in_graph(copy) ||
        (lead ? !went_unjudged(scene, lead) : !scene->finding->comparison.wrong))
        return NO_FIT;
    const struct op *before = relaunch_of(scene->runs.replay, copy, -1);
    bool repeats = before && before->fingerprint == copy->fingerprint;

    return (struct fit){
        lead ? lead->strength : STRENGTH_SURE,
        .evidence = must_format(
            "A copy node reads the host address that it was captured with, when the graph runs. "
            "That memory held %s, and not what the eager run uploaded.",
            repeats ? "the same bytes as in the launch before" : "other bytes"),
    };
}
