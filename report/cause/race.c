/* report/cause/race.c: the right write exists, but nothing orders it with the read. */
#include "report/cause/rules.h"

static bool run_apart(const struct run *run, const struct op *a, const struct op *b)
{
    if (a->launch == b->launch)
        return a != b && run->graphs[a->site->graph - 1].concurrent;
    return launch_of(run, a)->stream != launch_of(run, b)->stream;
}

struct fit fit_race(const struct scene *scene, const struct lead *lead)
{
    const struct run *run = scene->runs.replay;

    if (!lead)
        return scene->finding->uncertain ? POSSIBLE_FIT : NO_FIT;
    const struct op *twin = lead->twin.op;

    if (lead->delivered && twin >= lead->write.op && run_apart(run, twin, lead->read.op) &&
        scene->readings[twin - run->ops].agreement != DIFFERENT)
        return (struct fit){
            lead->strength,
            must_format("%s that %s writes %s. The right bytes were not there yet.",
                        reads_phrase(lead).text, op_phrase(run, twin).text,
                        twin->launch == lead->read.op->launch ? "in another branch of the graph"
                                                              : "on another stream"),
            .origin = twin,
        };
    if (!lead->write.op || !lead->writer.contested || lead->read.region->shared)
        return NO_FIT;
    if (went_elsewhere(lead))
        return POSSIBLE_FIT;
    return (struct fit){
        lead->strength,
        .evidence =
            must_format("%s that %s wrote, while other work ran on the same bytes.",
                        reads_phrase(lead).text, event_phrase(scene->runs, lead->write.op).text),
    };
}
