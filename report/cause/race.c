/* report/cause/race.c: the right write exists, but nothing orders it with the read. */
#include "report/cause/rules.h"

static bool run_apart(const struct run *run, const struct op *a, const struct op *b)
{
    if (a->launch == b->launch)
        return a != b && run->graphs[a->site->graph - 1].concurrent;
    return launch_of(run, a)->stream != launch_of(run, b)->stream;
}

static bool ran_together(const struct run *run, const struct op *a, const struct op *b)
{
    struct span first = launch_of(run, a)->clock;
    struct span second = launch_of(run, b)->clock;

    return run_apart(run, a, b) && spans_overlap(first.begin, first.end, second.begin, second.end);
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
    if (lead->write.op && lead->writer.contested && !lead->read.region->shared)
        return ran_together(run, lead->write.op, lead->read.op) ||
                       (twin && ran_together(run, lead->write.op, twin))
                   ? (struct fit){weaker(lead->strength, STRENGTH_LIKELY),
                                  .evidence = must_format(
                                      "%s that %s wrote while other work used the same bytes.",
                                      reads_phrase(lead).text,
                                      event_phrase(scene->runs, lead->write.op).text)}
                   : POSSIBLE_FIT;
    return NO_FIT;
}
