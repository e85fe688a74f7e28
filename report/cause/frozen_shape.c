/* report/cause/frozen_shape.c: this step's sizes or kernels do not fit the graph that ran. */
#include <stdlib.h>

#include "report/cause/rules.h"

/* Takes over `sentence`. */
static struct fit misfit(const struct scene *scene, enum strength strength, char *sentence)
{
    char *evidence = must_format("%s %s.", sentence, graph_phrase(scene).text);

    free(sentence);
    return (struct fit){strength, .evidence = evidence};
}

/* The eager operations that an earlier launch of this graph stood for; empty if there is none. */
static struct stretch earlier_span(const struct scene *scene)
{
    const struct run *run = scene->runs.replay;
    const struct op *node = relaunch_of(run, &run->ops[scene->launch->ops.begin], -1);

    return node ? partners_span(run, launch_of(run, node)) : (struct stretch){0};
}

/* Whether the kernel that the graph lacks is one that the eager run did without before. */
static bool is_new_in_this_step(const struct scene *scene, const struct lead *lead)
{
    const struct run *run = scene->runs.eager;
    const struct op *kernel = lead->eager_write.op;
    struct stretch earlier = earlier_span(scene);
    struct stretch now = scene->eager_span;

    if (!is_missing_write(lead) || op_kind(kernel) != OP_KERNEL || !earlier.end)
        return false;
    if (lacks_first_stage(scene, lead))
        return true;
    now.end = (uint32_t)larger(now.end, op_id(run, kernel));
    return lead->in_step &&
           (lead->read.region->captured || (lead->write.op && in_graph(lead->write.op))) &&
           count_alike(run, now, run, kernel) > count_alike(run, earlier, run, kernel);
}

static struct fit fit_other_path(const struct scene *scene, const struct lead *lead)
{
    struct runs runs = scene->runs;
    const struct op *eager = lead->eager_write.op;
    const struct op *node = lead->write.op;

    if (is_new_in_this_step(scene, lead)) {
        struct fit fit = misfit(scene, lead->strength,
                                must_format("In this step the eager run takes a path with %s, "
                                            "which the step before and the graph do not have.",
                                            op_phrase(runs.eager, eager).text));

        fit.origin = eager;
        fit.origin_is_eager = true;
        return fit;
    }
    if (!node || !in_graph(node) || node->partner != NO_OP || op_kind(node) == OP_UPLOAD ||
        is_missing_write(lead) || launch_of(runs.replay, node) != scene->launch)
        return NO_FIT;
    const struct op *before = relaunch_of(runs.replay, node, -1);

    if (before && before->partner == NO_OP)
        return POSSIBLE_FIT;
    return misfit(scene, lead->strength,
                  must_format("The graph runs %s, which this step of the eager run does not.",
                              op_phrase(runs.replay, node).text));
}

static struct fit fit_other_kernel(const struct scene *scene)
{
    struct runs runs = scene->runs;
    const struct op *before = scene->earlier_count ? scene->earlier[0] : NULL;

    /* A library picks another kernel for another size, to the same effect. */
    if (scene->padding.subject ||
        (before && !same_operation(runs, eager_partner(runs, before), before)))
        return POSSIBLE_FIT;
    return misfit(scene, before ? STRENGTH_LIKELY : STRENGTH_WEAK,
                  must_format("In this step the eager run launches %s in its place.",
                              op_phrase(runs.eager, scene->pair.eager).text));
}

struct fit fit_frozen_shape(const struct scene *scene, const struct lead *lead)
{
    const struct scalars *scalars = &scene->scalars;
    struct size_gap gap = scene->shortfall;

    if (!scene->eager_span.end)
        return NO_FIT;
    if (lead)
        return fit_other_path(scene, lead);
    if (gap.subject)
        return misfit(scene,
                      scalars->best.strength == STRENGTH_SURE && !scene->finding->comparison.missing
                          ? STRENGTH_LIKELY
                          : STRENGTH_SURE,
                      must_format("In the eager run %s %" PRIu64 " %s, and in the graph %" PRIu64
                                  ".",
                                  gap.subject, gap.eager, gap.unit, gap.replay));
    if (scene->finding->comparison.missing)
        return misfit(scene, STRENGTH_SURE,
                      must_format("The replay lacks %" PRIu64 " of the eager run's elements.",
                                  scene->finding->comparison.missing));
    if (scalars->stops_short)
        return misfit(scene, STRENGTH_SURE,
                      must_format("The node stops short of the eager run's last elements, by a "
                                  "count among its arguments."));
    if (in_graph(scene->pair.replay) && !scene->pair.same_kernel)
        return fit_other_kernel(scene);
    /* One number is a scalar; a size brings strides and counts of blocks with it. */
    if (scalars->new_integers > 2 && !scalars->best.is_float && !scene->padding.subject)
        return misfit(scene, STRENGTH_LIKELY,
                      must_format("Its sizes have changed in the eager run: %" PRIu32
                                  " integer arguments differ from the node's.",
                                  scalars->new_integers));
    return scalars->new_integers && !scalars->best.is_float ? POSSIBLE_FIT : NO_FIT;
}
