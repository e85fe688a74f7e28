/* report/cause/race.c: the right write exists, but nothing orders it with the read. */
#include "report/cause/rules.h"

static bool run_apart(const struct run *run, const struct op *a, const struct op *b)
{
    if (a->launch == b->launch)
        return a != b && run->graphs[a->site->graph - 1].concurrent;
    return launch_of(run, a)->stream != launch_of(run, b)->stream;
}

/* Rounding can hide a wrong element from its writer's comparison, so it counts only in a graph. */
static bool was_right(const struct scene *scene, const struct op *writer, const struct op *reader)
{
    enum agreement agreement = scene->readings[writer - scene->runs.replay->ops].agreement;

    return agreement != NOT_COMPARED &&
           agreement <= (writer->launch == reader->launch ? ROUNDING : WITHIN_TOLERANCE);
}

/* Its inputs were right when it was probed, and need not have stayed so. */
static struct fit fit_disturbed(const struct scene *scene)
{
    const struct op *op = scene->pair.replay;

    for (uint32_t r = 0; r < region_count(op); r++)
        if (op->seen[r].contested && has_bit(op->site->steady, r) && !op_region(op, r)->shared)
            return (struct fit){
                STRENGTH_LIKELY,
                .evidence = must_format("Its memory changed while it ran, and other work that has "
                                        "the same bytes is not ordered with it."),
            };
    return NO_FIT;
}

struct fit fit_race(const struct scene *scene, const struct lead *lead)
{
    const struct run *run = scene->runs.replay;

    if (!lead)
        return fit_disturbed(scene);
    const struct op *twin = lead->twin.op;

    if (lead->delivered && twin >= lead->write.op && run_apart(run, twin, lead->read.op) &&
        was_right(scene, twin, lead->read.op))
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
