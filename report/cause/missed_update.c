/* report/cause/missed_update.c: a buffer or a node was not refreshed for this launch. */
#include "report/cause/rules.h"

/* The program sets this graph's nodes anew, so it meant this one to follow too. */
static struct fit fit_forgotten_node(const struct scene *scene)
{
    const struct run *run = scene->runs.replay;
    const struct graph *graph = scene_graph(scene);

    if (scene->scalars.best.strength < STRENGTH_WEAK)
        return NO_FIT;
    for (const struct graph *earlier = run->graphs; earlier < graph; earlier++)
        if (earlier->id == graph->id)
            return (struct fit){
                scene->scalars.best.strength,
                .evidence = must_format("%s. The program updates this graph, but did not give "
                                        "this node the value for this launch.",
                                        scalar_phrase(scene).text),
                .advice = "Update every node that takes the value, before every launch; or pass "
                          "it in device memory.",
            };
    return NO_FIT;
}

struct fit fit_missed_update(const struct scene *scene, const struct lead *lead)
{
    if (!lead)
        return fit_forgotten_node(scene);
    if (!scene->launch || (!is_missing_write(lead) && !went_elsewhere(lead)))
        return NO_FIT;
    /* What a node writes is not the host's to refresh. */
    if (lead->read.region->captured || (lead->write.op && in_graph(lead->write.op)))
        return is_missing_write(lead) && !lead->in_step ? POSSIBLE_FIT : NO_FIT;
    return (struct fit){
        lead->strength,
        .evidence = must_format(
            "%s %s. The eager run has written it since, by %s in step %" PRIu64 ", and %s.",
            reads_phrase(lead).text, last_written_phrase(scene, lead).text,
            op_phrase(scene->runs.eager, lead->eager_write.op).text, lead->eager_write.op->step,
            lead->twin.op ? "here those bytes were never copied in" : "this run has no such write"),
    };
}
